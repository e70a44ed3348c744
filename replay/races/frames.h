/* Each thread's stack of instrumented functions. An access keeps its whole stack as one pointer,
 * since by the time that it proves to be half of a race there is nothing left to unwind. */
#ifndef HANGAR_RACES_FRAMES_H
#define HANGAR_RACES_FRAMES_H

#include <stdbool.h>

/* Never changed or freed. */
struct frame {
    const struct frame *caller;
    const void *return_address;
};

/* Each is true for the outermost function. Safe in a signal handler. */
bool frames_push(const void *return_address);
bool frames_pop(void);

/* The calling thread's innermost frame, or NULL. */
const struct frame *frames_current(void);

/* Frees what the calling thread keeps to find its frames again. */
void frames_forget(void);

#endif
