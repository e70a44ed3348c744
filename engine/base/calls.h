/* The calls that a trace can hold. The numbers are part of the trace format: only append. */
#ifndef HANGAR_BASE_CALLS_H
#define HANGAR_BASE_CALLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum call_kind {
    CALL_NONE,
    CALL_EXIT,
    CALL_THREAD_CREATE,
    CALL_THREAD_JOIN,
    CALL_THREAD_EXIT,
    CALL_MUTEX_LOCK,
    CALL_MUTEX_UNLOCK,
    CALL_RWLOCK_LOCK,
    CALL_RWLOCK_UNLOCK,
    CALL_COND_WAIT,
    CALL_COND_SIGNAL,
    CALL_COND_BROADCAST,
    CALL_SEM_WAIT,
    CALL_SEM_POST,
    CALL_BARRIER_WAIT,
    CALL_SLEEP,
    CALL_CLOCK,
    CALL_RANDOM,

    CALL_FIRST_MPI = 32,
};

enum {
    CALL_MAX_PLACES = 2
};

/* Where a buffer or a synchronisation object was. Places differ from run to run, so a replay does
 * not compare them. */
struct call_place {
    uint64_t region, offset; /* Region 0 is the null pointer. */
    uint8_t memory_kind;     /* 0 is host memory. */
};

struct call {
    enum call_kind kind;
    uint32_t site;
    uint64_t gap_ns; /* Spent outside recorded calls just before this one. */
    const int64_t *arguments;
    size_t argument_count;
    struct call_place places[CALL_MAX_PLACES];
    size_t place_count;
};

/* Such as "MPI_Send"; NULL for a number that names no call. */
const char *call_name(enum call_kind kind);

/* Writes a call as a user would read it: "MPI_Send(count=4, datatype=MPI_INT, dest=1, ...)". */
void call_format(const struct call *call, char *text, size_t capacity);

#endif
