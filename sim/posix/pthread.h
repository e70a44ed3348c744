/* POSIX threads over fibers. A pthread_t is the address of a thread's control block, so libc's own
 * pthread_self() and pthread_equal() serve. */
#ifndef HANGAR_SIM_POSIX_PTHREAD_H
#define HANGAR_SIM_POSIX_PTHREAD_H

#include "sim/core/thread.h"

/* What this layer keeps in a thread's extension. */
struct sim_pthread {
    void *(*start)(void *);
    void *argument;
    void *result;
    bool is_detached;
    bool is_cancelled, refuses_cancellation, is_exiting;
    uint64_t faults_in_progress; /* One bit for each signal. */
    struct sim_cleanup forget_values;
    struct sim_key_value *values;
    size_t value_count, value_capacity;
    char name[16];
};

static inline struct sim_pthread *sim_pthread_of(struct sim_thread *thread)
{
    return (struct sim_pthread *)thread->extension;
}

/* The thread waits until it is woken. */
struct sim_thread *sim_pthread_create(struct sim_process *process, size_t stack_bytes,
                                      void *(*start)(void *), void *argument);

/* To be called when one of the three flags that decide cancellation has changed. */
void sim_cancellation_update(struct sim_thread *thread);

/* Runs the destructors of the calling thread's keys. */
void sim_keys_destruct(void);

#endif
