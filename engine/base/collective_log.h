/* Each member's account of its collectives on one communicator. Diagnosis lays them side by side
 * once the job has stopped, so nothing crosses the wire and ranks share no cache line.
 *
 * A log keeps its first and its latest entries, and a running hash of all. */
#ifndef HANGAR_BASE_COLLECTIVE_LOG_H
#define HANGAR_BASE_COLLECTIVE_LOG_H

#include "engine/base/board.h"

enum {
    COLLECTIVE_LOG_HALF = 64,
    COLLECTIVE_UNKNOWN = -1
};

/* What all members must agree on. Each is COLLECTIVE_UNKNOWN where they need not. */
struct collective_terms {
    int64_t bytes; /* That each member gives or takes. */
    int32_t root;
    int32_t op; /* A predefined reduction, as its handle. */
};

struct collective_entry {
    uint64_t history; /* A hash of the calls and terms up to and with this one. */
    struct collective_terms terms;
    uint32_t call, site, thread;
};

struct collective_log {
    board_ref next;
    uint64_t key;        /* Of the context and the members. */
    uint32_t generation; /* How many communicators have had that key before. */
    uint32_t capacity;
    ATOMIC(board_ref) entries;
    ATOMIC(uint64_t) count;
    ATOMIC(bool) freed;
    char name[32]; /* As in board_comm. */
};

static inline size_t collective_log_slot(uint64_t ordinal)
{
    return ordinal < COLLECTIVE_LOG_HALF ? ordinal
                                         : COLLECTIVE_LOG_HALF + ordinal % COLLECTIVE_LOG_HALF;
}

/* `world_ranks` may be NULL for 0 to size - 1. Gives NULL once the rank has made too many
 * communicators; the others accept that. */
struct collective_log *collective_log_open(uint16_t context, const int32_t *world_ranks,
                                           int32_t size, const char *name);
void collective_log_close(struct collective_log *log);

/* Adds the calling thread's current call. */
void collective_log_add(struct collective_log *log, struct collective_terms terms);

#endif
