/* Everything that depends on the internals of glibc on x86-64: chiefly thread control blocks,
 * which give each fiber its own errno, thread-local storage and pthread_self(). */
#ifndef HANGAR_SIM_CORE_GLIBC_H
#define HANGAR_SIM_CORE_GLIBC_H

#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdio.h>

/* Stops the run if the C library is not laid out as expected. */
void sim_glibc_init(void);

/* Builds a control block below `*stack_top` and lowers that past it. Its address is a pthread_t. */
void *sim_tcb_create(char **stack_top, void *owner);
size_t sim_tcb_bytes(void);
void sim_tcb_destroy(void *tcb);
void *sim_tcb_owner(const void *tcb);

/* Returns the block that was in use. The caller must keep no thread-local address across it. */
void *sim_tcb_switch(void *tcb);

/* Runs the calling thread's C++ thread_local destructors. */
void sim_glibc_destroy_thread_locals(void);

/* What libc's initialisers leave in the objects that the simulator then operates. */
struct sim_glibc_barrier {
    unsigned arrived, round, count;
};
int sim_glibc_mutex_type(const pthread_mutex_t *mutex);
clockid_t sim_glibc_condition_clock(const pthread_cond_t *condition);
int *sim_glibc_semaphore_value(sem_t *semaphore);

/* A word that libc leaves at zero, for counting readers. */
unsigned *sim_glibc_rwlock_spare(pthread_rwlock_t *lock);

/* Makes fileno() answer for a stream from fopencookie(). */
void sim_glibc_set_fileno(FILE *stream, int fd);

/* How much of the start of a FILE holds its flags and buffer pointers. */
size_t sim_glibc_stream_state_bytes(void);

#endif
