/* What the race checker must be told and cannot see: the steps that order one thread after another.
 * replay/races implements this, and only the checked library contains it. */
#ifndef HANGAR_BASE_RACES_H
#define HANGAR_BASE_RACES_H

#include <stddef.h>

enum race_step {
    RACE_RELEASE,    /* What the thread has done comes before each later acquire of the object. */
    RACE_ACQUIRE,    /* Note it after the real step, and a release before. */
    RACE_GIVE,       /* The same for an object that changes hands once: an event, or a waiter. */
    RACE_TAKE,       /* Orders nothing if the object was not given. */
    RACE_ON_RETURN,  /* Releases a field, as a store would, when the MPI call returns. */
    RACE_RETURNED,   /* Acquires what has been so released, without a load. */
    RACE_THREAD_END, /* The thread's last release. */
    RACE_CALL,       /* The program has begun an MPI call. No object. */
    RACE_TURN,       /* No edge, and no object: a replay repeats the order of these. */
};

__attribute__((weak, visibility("hidden"))) void races_observe(enum race_step step,
                                                               const void *object);

static inline void races_note(enum race_step step, const void *object)
{
    if (races_observe != NULL) {
        races_observe(step, object);
    }
}

#endif
