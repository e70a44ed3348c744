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
    CALL_MPI_INIT = CALL_FIRST_MPI,
    CALL_MPI_INIT_THREAD,
    CALL_MPI_FINALIZE,
    CALL_MPI_ABORT,
    CALL_MPI_INITIALIZED,
    CALL_MPI_FINALIZED,
    CALL_MPI_QUERY_THREAD,
    CALL_MPI_IS_THREAD_MAIN,
    CALL_MPI_GET_VERSION,
    CALL_MPI_GET_PROCESSOR_NAME,
    CALL_MPI_WTIME,
    CALL_MPI_WTICK,
    CALL_MPI_ERROR_CLASS,
    CALL_MPI_ERROR_STRING,
    CALL_MPI_TYPE_SIZE,
    CALL_MPI_GET_COUNT,
    CALL_MPI_SEND,
    CALL_MPI_SSEND,
    CALL_MPI_ISEND,
    CALL_MPI_ISSEND,
    CALL_MPI_RECV,
    CALL_MPI_IRECV,
    CALL_MPI_SENDRECV,
    CALL_MPI_PROBE,
    CALL_MPI_IPROBE,
    CALL_MPI_WAIT,
    CALL_MPI_WAITALL,
    CALL_MPI_WAITANY,
    CALL_MPI_TEST,
    CALL_MPI_TESTANY,
    CALL_MPI_REQUEST_FREE,
    CALL_MPI_COMM_RANK,
    CALL_MPI_COMM_SIZE,
    CALL_MPI_COMM_DUP,
    CALL_MPI_COMM_SPLIT,
    CALL_MPI_COMM_CREATE_GROUP,
    CALL_MPI_COMM_FREE,
    CALL_MPI_COMM_SET_ERRHANDLER,
    CALL_MPI_COMM_GROUP,
    CALL_MPI_GROUP_INCL,
    CALL_MPI_GROUP_SIZE,
    CALL_MPI_GROUP_RANK,
    CALL_MPI_GROUP_FREE,
    CALL_MPI_BARRIER,
    CALL_MPI_IBARRIER,
    CALL_MPI_BCAST,
    CALL_MPI_IBCAST,
    CALL_MPI_GATHER,
    CALL_MPI_GATHERV,
    CALL_MPI_SCATTER,
    CALL_MPI_SCATTERV,
    CALL_MPI_ALLGATHER,
    CALL_MPI_ALLGATHERV,
    CALL_MPI_ALLTOALL,
    CALL_MPI_ALLTOALLV,
    CALL_MPI_REDUCE,
    CALL_MPI_ALLREDUCE,
    CALL_MPI_REDUCE_SCATTER,
    CALL_MPI_SCAN,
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

/* An MPI call's first argument says what was special about its pointers. docs/mpi.md lists the
 * rest. An array is recorded as its length and then its elements. */
enum call_pointers {
    CALL_IN_PLACE = 1,     /* Shifted left by the buffer's place. */
    CALL_SAME_BUFFERS = 4, /* Both buffers were at one address. */
    CALL_NULL_POINTER = 8, /* Shifted left by the pointer's number: see call_pointer_name(). */
};

/* How arguments name communicators, groups and requests. A negative name is -1 minus the bits of a
 * handle that named nothing. A request made by the calling thread is named by its age, where 1 is
 * the newest. */
enum call_object {
    CALL_OBJECT_NULL = 0,
    CALL_COMM_WORLD = 1,
    CALL_COMM_SELF = 2,
    CALL_GROUP_EMPTY = 1,
    CALL_ORDINAL_BITS = 40,
};

/* The `ordinal`th object of its kind that `thread` has made, from 0. */
static inline int64_t call_object_name(uint32_t thread, uint64_t ordinal)
{
    return (int64_t)(((uint64_t)thread + 1) << CALL_ORDINAL_BITS | ordinal);
}

/* -1 for a predefined object or an age. */
static inline int64_t call_object_thread(int64_t name)
{
    return (name >> CALL_ORDINAL_BITS) - 1;
}

static inline uint64_t call_object_ordinal(int64_t name)
{
    return (uint64_t)name & (((uint64_t)1 << CALL_ORDINAL_BITS) - 1);
}

/* Such as "MPI_Send"; NULL for a number that names no call. */
const char *call_name(enum call_kind kind);

/* The name of a pointer parameter other than a buffer, or NULL past the last. The name is not
 * terminated: `length` is set. */
const char *call_pointer_name(enum call_kind kind, size_t number, int *length);

/* Datatypes, reduction operations and error handlers are recorded as their values in the MPICH
 * ABI. Gives the name of one, such as "MPI_INT", or NULL. */
const char *call_constant_name(int64_t value);

/* Whether an MPI call has the arguments and places that its kind records, each within range. */
bool call_is_well_formed_mpi(const struct call *call);

/* Writes a call as a user would read it: "MPI_Send(comm=MPI_COMM_WORLD, count=4, ...)". */
void call_format(const struct call *call, char *text, size_t capacity);

#endif
