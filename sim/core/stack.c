#include "sim/core/stack.h"

#include <sys/mman.h>

#include "sim/core/base.h"

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

#define GUARD_BYTES (64 * SIM_KIB)
#define BATCH_BYTES (10 * SIM_DEFAULT_STACK_BYTES)

/* Before Linux 6.13 each guard splits a mapping, and a process may have only 65,530 of those. */
#define MAX_PROTECTED_STACKS 16384

static size_t mapped_count;
static struct sim_stack spare[64]; /* Kept for the next threads. */
static size_t spare_count;

/* Each mapping leaves room for some later stacks, which saves a short run many system calls. */
static char *take_space(size_t bytes)
{
    static char *space;
    static size_t space_bytes;
    if (bytes > BATCH_BYTES / 4) {
        return sim_map(bytes);
    }
    if (space_bytes < bytes) {
        space_bytes = sim_round_down(BATCH_BYTES, bytes);
        space = sim_map(space_bytes);
    }
    space_bytes -= bytes;
    return space + space_bytes;
}

struct sim_stack sim_stack_create(size_t bytes)
{
    bytes = sim_round_up(bytes, SIM_PAGE_BYTES);
    if (spare_count > 0 && spare[spare_count - 1].bytes == bytes) {
        return spare[--spare_count];
    }
    char *guard = take_space(GUARD_BYTES + bytes);
    if (SIM_REAL(madvise)(guard, GUARD_BYTES, MADV_GUARD_INSTALL) != 0 &&
        mapped_count < MAX_PROTECTED_STACKS) {
        mprotect(guard, GUARD_BYTES, PROT_NONE);
    }
    mapped_count++;
    return (struct sim_stack){guard + GUARD_BYTES, bytes};
}

void sim_stack_destroy(struct sim_stack stack)
{
    if (spare_count < SIM_COUNT(spare)) {
        spare[spare_count++] = stack;
    } else if (SIM_REAL(munmap)(stack.bottom - GUARD_BYTES, GUARD_BYTES + stack.bytes) == 0) {
        mapped_count--;
    } else {
        /* Punching the hole would take one mapping too many. */
        SIM_REAL(madvise)(stack.bottom, stack.bytes, MADV_DONTNEED);
    }
}
