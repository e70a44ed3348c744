/* The latest calls of every thread, in bounded memory, for a trace that outgrows its cap. */
#ifndef HANGAR_TRACES_LATEST_H
#define HANGAR_TRACES_LATEST_H

#include <stddef.h>
#include <stdint.h>

#include "engine/base/map.h"

/* The end of a calls stream. It begins with a call, and may stop inside one. */
struct latest_window {
    struct latest_window *next;
    uint32_t rank, thread;
    uint8_t *bytes;
    size_t length, capacity;
};

/* Set `budget_bytes`, which the threads share, and zero the rest. */
struct latest_calls {
    size_t budget_bytes;
    struct latest_window *windows;
    struct map by_thread;
};

void latest_add(struct latest_calls *latest, uint32_t rank, uint32_t thread, const void *bytes,
                size_t length);
void latest_replace(struct latest_calls *latest, uint32_t rank, uint32_t thread, const void *bytes,
                    size_t length);

/* Drops the oldest calls until the window fits its share, but never its last whole call. */
void latest_trim(const struct latest_calls *latest, struct latest_window *window);

void latest_free(struct latest_calls *latest);

#endif
