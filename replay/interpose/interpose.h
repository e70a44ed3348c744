/* The program's own POSIX calls pass the gate too, or a replay would deadlock on its mutexes. Those
 * that the engine and its libraries make go straight on to the next definition: libc's or sim's. */
#ifndef HANGAR_INTERPOSE_INTERPOSE_H
#define HANGAR_INTERPOSE_INTERPOSE_H

#include <dlfcn.h>

#include "replay/gate/state.h"

#define INTERPOSED __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

/* The definition that ours hides. */
#define NEXT(function) \
    __extension__({ \
        static _Atomic(void *) cached; \
        (__typeof__(&function))next_definition(&cached, #function); \
    })

static inline void *next_definition(_Atomic(void *) *cached, const char *name)
{
    void *definition = atomic_load_explicit(cached, memory_order_relaxed);
    if (definition == NULL) {
        definition = dlsym(RTLD_NEXT, name);
        atomic_store_explicit(cached, definition, memory_order_relaxed);
    }
    return definition;
}

/* The calling thread, if the call is the program's own; otherwise NULL. */
static inline struct gate_thread *program_thread(void)
{
    struct gate_thread *self = gate_self;
    return self != NULL && self->depth == 0 ? self : NULL;
}

/* The `blocking` argument of a recorded call. */
enum blocking {
    BLOCKING_NEVER,
    BLOCKING_ALWAYS,
    BLOCKING_UNTIL
};

struct patience {
    enum blocking blocking;
    clockid_t clock;
    const struct timespec *deadline; /* As the program gave it. */
};

/* Counts a sleep or timed wait, by which the watcher knows a heartbeat. */
void interpose_count_sleep(struct gate_thread *self);

/* Whether a cancellation is due. A call that sees one makes ECANCELED its outcome. */
bool interpose_cancelled(struct gate_thread *self);

/* Ends a call that is a cancellation point, and the thread too if `result` is ECANCELED. */
int interpose_end_cancellable(struct gate_thread *self, int result);

#endif
