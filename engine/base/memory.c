#include "engine/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void (*observe)(void *block, size_t bytes);
static int exit_status;

void memory_observe(void (*observer)(void *block, size_t bytes))
{
    observe = observer;
}

void memory_exit_when_out(int status)
{
    exit_status = status;
}

static void *checked(void *memory, size_t count, size_t item_bytes)
{
    if (memory == NULL) {
        fprintf(stderr, "hangar: out of memory (%zu items of %zu bytes)\n", count, item_bytes);
        if (exit_status != 0) {
            _exit(exit_status);
        }
        abort();
    }
    if (observe != NULL) {
        observe(memory, count * item_bytes);
    }
    return memory;
}

void *memory_alloc(size_t bytes)
{
    return checked(malloc(max_size(bytes, 1)), 1, bytes);
}

void *memory_zeroed(size_t count, size_t item_bytes)
{
    return checked(calloc(max_size(count, 1), max_size(item_bytes, 1)), count, item_bytes);
}

void *memory_resize(void *old, size_t count, size_t item_bytes)
{
    if (observe != NULL) {
        observe(old, 0);
    }
    return checked(reallocarray(old, max_size(count, 1), max_size(item_bytes, 1)), count,
                   item_bytes);
}

void *memory_copy(const void *source, size_t bytes)
{
    void *copy = memory_alloc(bytes);
    return bytes == 0 ? copy : memcpy(copy, source, bytes);
}

char *memory_copy_text(const char *text)
{
    return memory_copy(text, strlen(text) + 1);
}
