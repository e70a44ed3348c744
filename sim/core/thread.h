/* Simulated threads: fibers, each with its own stack and thread control block. */
#ifndef HANGAR_SIM_CORE_THREAD_H
#define HANGAR_SIM_CORE_THREAD_H

#include "engine/base/list.h"
#include "sim/core/process.h"
#include "sim/core/stack.h"
#include "sim/core/timer.h"

enum sim_thread_state {
    SIM_THREAD_RUNNING,
    SIM_THREAD_READY,
    SIM_THREAD_WAITING,
    SIM_THREAD_POLLING, /* Backing off from a loop that finds nothing. */
    SIM_THREAD_WAKING,  /* Woken, and ready once a seeded delay has passed. */
    SIM_THREAD_ENDED,
};

/* What a wait does when its thread is interrupted. */
enum sim_on_interruption {
    SIM_INTERRUPTION_RUNS,  /* It is a cancellation point. */
    SIM_INTERRUPTION_WAKES, /* The caller has something to put right first. */
    SIM_INTERRUPTION_WAITS,
};

/* What a thread waits in. `describe`, if given, writes what follows the call's name. */
struct sim_wait {
    const char *call;
    void (*describe)(const void *subject, char *text, size_t capacity);
    const void *subject;
};

/* Undoes what a waiting thread has linked or holds, should its process end first. */
struct sim_cleanup {
    void (*run)(struct sim_cleanup *cleanup);
    struct sim_cleanup *outer;
};

struct sim_thread {
    struct sim_process *process;
    struct list process_node;
    int tid;
    enum sim_thread_state state;
    size_t ready_index;
    int64_t priority; /* 0 until the policy needs one. */

    void *tcb;
    struct sim_stack stack;
    void *fiber;   /* Where it goes on, while suspended. */
    void *resumer; /* Where it returns to, while running. */
    void (*body)(void *argument);
    void *argument;
    void (*visit)(void *argument); /* Set for the length of a visit. */
    void *visit_argument;

    struct sim_wait wait;
    enum sim_on_interruption on_interruption;
    struct list wait_node;
    const void *wait_address;
    uint32_t wait_bits;
    struct sim_timer timer;
    bool timed_out;
    struct sim_cleanup *cleanup;

    uint32_t calls_since_wait;
    uint32_t fruitless_calls;
    uint64_t polling_since_ns; /* SIM_NEVER when it is not polling. */
    struct sim_wait poll;      /* While it is, the latest call that it repeats in order to wait. */

    void (*interruption)(void); /* Due to run at the next chance. It does not return. */
    bool is_interruptible_anywhere;

    uint64_t blocked_signals;
    _Alignas(max_align_t) char extension[]; /* For the layer that made the thread. */
};

/* The calling thread; NULL outside the simulation. */
extern _Thread_local struct sim_thread *sim_self __attribute__((tls_model("initial-exec")));

void sim_threads_init(void);

/* The thread starts out waiting. `body` must end it or its process, and never return. */
struct sim_thread *sim_thread_create(struct sim_process *process, size_t stack_bytes,
                                     size_t extension_bytes, void (*body)(void *), void *argument);

/* Frees a thread that has been stopped. Not to be called on its own stack. */
void sim_thread_destroy(struct sim_thread *thread);

/* Runs a thread until it suspends or leaves. */
void sim_thread_resume(struct sim_thread *thread);
void sim_thread_suspend(void);

/* Abandons the calling thread's stack for good, then runs `last_rites` outside it. */
_Noreturn void sim_thread_leave(void (*last_rites)(void *), void *argument);

/* Runs `function` outside the simulation: as the real thread, with the real standard streams. */
void sim_call_outside(void (*function)(void *), void *argument);

static inline void sim_cleanup_push(struct sim_cleanup *cleanup)
{
    cleanup->outer = sim_self->cleanup;
    sim_self->cleanup = cleanup;
}

/* Runs the innermost cleanup and forgets it. */
static inline void sim_cleanup_pop(struct sim_thread *thread)
{
    struct sim_cleanup *cleanup = thread->cleanup;
    thread->cleanup = cleanup->outer;
    cleanup->run(cleanup);
}

#endif
