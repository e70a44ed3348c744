#include "traces/latest.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/calls.h"
#include "engine/base/memory.h"
#include "traces/format.h"

enum {
    NUMBERS_PER_PLACE = 3
};

struct skipper {
    const uint8_t *next, *end;
    bool ran_out;
};

/* Passes over `count` numbers, and gives the last. */
static uint64_t skip_numbers(struct skipper *skipper, uint64_t count)
{
    uint64_t number = 0;
    for (unsigned shift = 0; count > 0 && skipper->next < skipper->end;) {
        uint8_t byte = *skipper->next++;
        number = (shift > 0 ? number : 0) | (uint64_t)(byte & 0x7f) << shift % 64;
        shift = byte < 0x80 ? 0 : shift + 7;
        count -= byte < 0x80;
    }
    skipper->ran_out |= count > 0;
    return number;
}

/* Passes over a call and its repeats. False if the bytes stop inside the call. */
static bool skip_call(struct skipper *skipper)
{
    skip_numbers(skipper, skip_numbers(skipper, 3)); /* Kind, site, count; then the arguments. */
    skip_numbers(skipper, NUMBERS_PER_PLACE * skip_numbers(skipper, 1) + 1);
    bool whole = !skipper->ran_out;
    while (skipper->next < skipper->end && *skipper->next == CALL_NONE) {
        skip_numbers(skipper, 2);
    }
    return whole;
}

static size_t share_bytes(const struct latest_calls *latest)
{
    return min_size(latest->budget_bytes / latest->by_thread.count, TRACE_MAX_BLOCK_BYTES);
}

void latest_trim(const struct latest_calls *latest, struct latest_window *window)
{
    struct skipper skipper = {.next = window->bytes, .end = window->bytes + window->length};
    const uint8_t *kept = window->bytes;
    size_t share = share_bytes(latest);
    for (const uint8_t *start = kept; (size_t)(skipper.end - kept) > share && skip_call(&skipper);
         start = skipper.next) {
        kept = start;
    }
    window->length = (size_t)(skipper.end - kept);
    memmove(window->bytes, kept, window->length);
    window->capacity = min_size(window->capacity, max_size(window->length, 4 * share));
    window->bytes = memory_resize(window->bytes, window->capacity, 1);
}

static struct latest_window *window_of(struct latest_calls *latest, uint32_t rank, uint32_t thread)
{
    uint64_t key = (uint64_t)rank << 32 | thread;
    struct latest_window *window = map_get(&latest->by_thread, key);
    if (window == NULL) {
        window = memory_zeroed(1, sizeof(*window));
        *window = (struct latest_window){latest->windows, .rank = rank, .thread = thread};
        latest->windows = window;
        map_put(&latest->by_thread, key, window);
    }
    return window;
}

void latest_add(struct latest_calls *latest, uint32_t rank, uint32_t thread, const void *bytes,
                size_t length)
{
    struct latest_window *window = window_of(latest, rank, thread);
    size_t needed = window->length + length;
    if (needed > window->capacity) {
        window->capacity = needed + needed / 2;
        window->bytes = memory_resize(window->bytes, window->capacity, 1);
    }
    memcpy(window->bytes + window->length, bytes, length);
    window->length = needed;
    if (window->length > 2 * share_bytes(latest)) {
        latest_trim(latest, window);
    }
}

void latest_replace(struct latest_calls *latest, uint32_t rank, uint32_t thread, const void *bytes,
                    size_t length)
{
    window_of(latest, rank, thread)->length = 0;
    latest_add(latest, rank, thread, bytes, length);
}

void latest_free(struct latest_calls *latest)
{
    while (latest->windows != NULL) {
        struct latest_window *window = latest->windows;
        latest->windows = window->next;
        free(window->bytes);
        free(window);
    }
    map_clear(&latest->by_thread);
}
