/* The simulator, as seen by the code that drives it. It knows nothing of MPI.
 *
 * The simulator is linked with a driver into one library that is preloaded into an unmodified
 * program. In place of the program's main() it calls sim_driver_configure(), then runs
 * sim_driver_main() as a simulated process on the first host. Each process that the driver spawns
 * runs the program's constructors, main() and exit handlers with its own globals, thread-local
 * storage, descriptors, environment and output. */
#ifndef HANGAR_SIM_SIM_H
#define HANGAR_SIM_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

#define SIM_NEVER UINT64_MAX

struct sim_process;
struct sim_thread;

/* How the seed orders threads. All zeroes picks at random among those that can run. */
struct sim_schedule {
    /* A process runs its thread of the highest priority. At `priority_changes` of its first
     * `priority_steps` calls at which another could run, the caller drops to the lowest. */
    bool by_priority;
    uint32_t priority_changes, priority_steps;
    /* At one call in `pause_period`, unless that is 0, the caller loses its processor. */
    uint32_t pause_period;
    uint64_t pause_max_ns;
};

struct sim_config {
    uint64_t seed;
    struct sim_schedule schedule;
    const char *platform_path; /* What --platform takes; NULL for a star that joins `hosts`. */
    const char *const *hosts;  /* If the platform lists its hosts, each must be one of them. */
    size_t host_count;
    /* NULL-terminated sonames whose globals are per process wherever they are installed. The
     * program's and those of libraries outside the system's folders always are. */
    const char *const *private_libraries;
    bool every_packet_is_a_flow; /* Small packets share bandwidth too, at a cost in speed. */
    /* Processor time that a thread may use without making a call before a notice says so.
     * 0 for the default. */
    uint64_t watchdog_ns;
    /* Optional. Runs outside the simulation when the libraries and the platform are loaded. It may
     * call sim_fork(), and may still set the seed and the schedule. */
    void (*before_run)(struct sim_config *config);
};

/* ---- Supplied by the driver. All but sim_driver_main run outside the simulation: their calls
 * reach the real kernel, take no virtual time and never switch threads. ---- */

void sim_driver_configure(struct sim_config *config);

/* The real process exits with the value returned, whatever is still running. */
int sim_driver_main(void);

/* A process wrote to its standard output (1) or error (2). Lines may come in pieces. */
void sim_driver_output(void *context, int fd, const char *bytes, size_t length);

/* The simulation cannot go on: a bad platform, or a call that it does not support. `context` is
 * that of the process at fault, or NULL. */
_Noreturn void sim_driver_refuse(void *context, const char *message);

/* A sanitizer has reported a mistake in that process, or outside all if NULL, and is about to end
 * the real one. */
void sim_driver_blame(void *context);

/* ---- For the driver. ---- */

/* A real fork(), for sim_config.before_run. */
int sim_fork(void);

/* From now on the virtual time is also kept there, for another real process to read. */
void sim_mirror_clock(volatile uint64_t *mirror_ns);

/* The ID of the real process, which getpid() hides. */
int sim_real_pid(void);

struct sim_spawn_options {
    size_t host; /* Index into sim_config.hosts. */
    char *const *argv;
    char *const *env; /* NULL-terminated NAME=value, added to the real environment. */
    void *context;
};

/* Copies the options. The process first runs when the caller next waits. */
struct sim_process *sim_spawn(const struct sim_spawn_options *options);

/* Ends a process as an uncaught signal would: no handler runs and its descriptors close. */
void sim_kill(struct sim_process *process, int signal);

/* A descriptor of the driver's that is readable while sim_reap() has something to give. */
int sim_reap_fd(void);

/* Takes one ended process, with its status as waitpid() gives it. False when there is none. */
bool sim_reap(void **context, int *wait_status);

/* Waits until no thread but the caller can run at this instant, and returns the earliest time at
 * which one might: the next timer or packet that is not the caller's own, or SIM_NEVER. */
uint64_t sim_next_activity_ns(void);

/* From now on, a thread that has polled for so long in a call such as ibv_poll_cq() does not count
 * as activity, although it goes on polling. SIM_NEVER, as at first, makes it always count. */
void sim_set_poll_patience(uint64_t patience_ns);
bool sim_thread_polls(const struct sim_thread *thread);

/* Whether each of its threads waits, sleeps or polls, or has ended. */
bool sim_process_is_waiting(struct sim_process *process);

/* The threads of a process, oldest first. Pass NULL for the first; NULL follows the last. */
struct sim_thread *sim_next_thread(struct sim_process *process, struct sim_thread *previous);

/* Names the call that a thread waits or polls in, such as "accept on port 7471". False if none. */
bool sim_describe_wait(const struct sim_thread *thread, char *text, size_t capacity);

/* Runs `visit` on another thread's stack, with its globals and thread-local storage in place, as
 * a signal handler would, then comes back. The thread goes on waiting. `visit` must not wait. */
void sim_visit_thread(struct sim_thread *thread, void (*visit)(void *), void *argument);

/* From now on a real `signal` runs `visit` in the simulated thread that it interrupts, if any. */
void sim_visit_on_signal(int signal, void (*visit)(void));

/* ---- For any code in the simulation. ---- */

uint64_t sim_now_ns(void);

/* The calling process's spawn context; NULL in the driver and outside the simulation. */
void *sim_context(void);

/* Lets virtual time pass for the calling thread, as computation would. */
void sim_spend_ns(uint64_t ns);

/* Lets the seed run another thread here, as it may at any simulated call. */
void sim_switch_point(void);

/* The processor time that the whole simulation has really used. */
int64_t sim_real_processor_ns(void);

/* Sleeps in real time, with no effect on the simulation. */
void sim_pause_real_ns(uint64_t ns);

#pragma GCC visibility pop

#endif
