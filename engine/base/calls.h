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
    CALL_MPI_CALLBACK_RETURN,
    CALL_MPI_UNSUPPORTED,
    CALL_MPI_COMM_CREATE_ERRHANDLER,
    CALL_MPI_ERRHANDLER_FREE,
    CALL_MPI_COMM_GET_ERRHANDLER,
    CALL_MPI_COMM_CALL_ERRHANDLER,
    CALL_MPI_INFO_CREATE,
    CALL_MPI_INFO_FREE,
    CALL_MPI_INFO_DUP,
    CALL_MPI_INFO_SET,
    CALL_MPI_INFO_DELETE,
    CALL_MPI_INFO_GET,
    CALL_MPI_INFO_GET_VALUELEN,
    CALL_MPI_INFO_GET_NKEYS,
    CALL_MPI_INFO_GET_NTHKEY,
    CALL_MPI_ALLOC_MEM,
    CALL_MPI_FREE_MEM,
    CALL_MPIX_MEMCPY,
    CALL_MPI_TYPE_COMMIT,
    CALL_MPI_TYPE_FREE,
    CALL_MPI_TYPE_CONTIGUOUS,
    CALL_MPI_TYPE_VECTOR,
    CALL_MPI_TYPE_CREATE_HVECTOR,
    CALL_MPI_TYPE_DUP,
    CALL_MPI_TYPE_CREATE_RESIZED,
    CALL_MPI_TYPE_INDEXED,
    CALL_MPI_TYPE_CREATE_HINDEXED,
    CALL_MPI_TYPE_CREATE_INDEXED_BLOCK,
    CALL_MPI_TYPE_CREATE_HINDEXED_BLOCK,
    CALL_MPI_TYPE_CREATE_STRUCT,
    CALL_MPI_TYPE_CREATE_SUBARRAY,
    CALL_MPI_TYPE_SIZE_X,
    CALL_MPI_TYPE_GET_EXTENT,
    CALL_MPI_TYPE_GET_TRUE_EXTENT,
    CALL_MPI_TYPE_EXTENT,
    CALL_MPI_TYPE_LB,
    CALL_MPI_TYPE_UB,
    CALL_MPI_GET_ADDRESS,
    CALL_MPI_TYPE_GET_ENVELOPE,
    CALL_MPI_TYPE_GET_CONTENTS,
    CALL_MPI_PACK,
    CALL_MPI_UNPACK,
    CALL_MPI_PACK_SIZE,
    CALL_MPI_COMM_SET_NAME,
    CALL_MPI_COMM_GET_NAME,
    CALL_MPI_TYPE_SET_NAME,
    CALL_MPI_TYPE_GET_NAME,
    CALL_MPI_BSEND,
    CALL_MPI_RSEND,
    CALL_MPI_SENDRECV_REPLACE,
    CALL_MPI_IBSEND,
    CALL_MPI_IRSEND,
    CALL_MPI_SEND_INIT,
    CALL_MPI_SSEND_INIT,
    CALL_MPI_BSEND_INIT,
    CALL_MPI_RSEND_INIT,
    CALL_MPI_RECV_INIT,
    CALL_MPI_MPROBE,
    CALL_MPI_IMPROBE,
    CALL_MPI_MRECV,
    CALL_MPI_IMRECV,
    CALL_MPI_BUFFER_ATTACH,
    CALL_MPI_BUFFER_DETACH,
    CALL_MPI_CANCEL,
    CALL_MPI_START,
    CALL_MPI_STARTALL,
    CALL_MPI_TESTALL,
    CALL_MPI_WAITSOME,
    CALL_MPI_TESTSOME,
    CALL_MPI_REQUEST_GET_STATUS,
    CALL_MPI_GREQUEST_START,
    CALL_MPI_GREQUEST_COMPLETE,
    CALL_MPI_GET_ELEMENTS,
    CALL_MPI_GET_ELEMENTS_X,
    CALL_MPI_STATUS_SET_ELEMENTS,
    CALL_MPI_STATUS_SET_ELEMENTS_X,
    CALL_MPI_STATUS_SET_CANCELLED,
    CALL_MPI_TEST_CANCELLED,
    CALL_MPI_COMM_IDUP,
    CALL_MPI_COMM_COMPARE,
    CALL_MPI_COMM_SPLIT_TYPE,
    CALL_MPI_COMM_CREATE,
    CALL_MPI_GROUP_COMPARE,
    CALL_MPI_GROUP_TRANSLATE_RANKS,
    CALL_MPI_GROUP_EXCL,
    CALL_MPI_GROUP_RANGE_INCL,
    CALL_MPI_GROUP_RANGE_EXCL,
    CALL_MPI_GROUP_UNION,
    CALL_MPI_GROUP_INTERSECTION,
    CALL_MPI_GROUP_DIFFERENCE,
    CALL_MPI_INTERCOMM_CREATE,
    CALL_MPI_COMM_TEST_INTER,
    CALL_MPI_COMM_REMOTE_SIZE,
    CALL_MPI_COMM_REMOTE_GROUP,
    CALL_MPI_INTERCOMM_MERGE,
    CALL_MPI_COMM_CREATE_KEYVAL,
    CALL_MPI_COMM_FREE_KEYVAL,
    CALL_MPI_COMM_SET_ATTR,
    CALL_MPI_COMM_DELETE_ATTR,
    CALL_MPI_COMM_GET_ATTR,
    CALL_MPI_TOPO_TEST,
    CALL_MPI_DIST_GRAPH_CREATE_ADJACENT,
    CALL_MPI_DIST_GRAPH_NEIGHBORS_COUNT,
    CALL_MPI_DIST_GRAPH_NEIGHBORS,
    CALL_MPI_CART_CREATE,
    CALL_MPI_CART_SUB,
    CALL_MPI_CARTDIM_GET,
    CALL_MPI_CART_GET,
    CALL_MPI_CART_COORDS,
    CALL_MPI_CART_RANK,
    CALL_MPI_CART_SHIFT,
    CALL_MPI_DIMS_CREATE,
    CALL_MPI_IGATHER,
    CALL_MPI_IGATHERV,
    CALL_MPI_ISCATTER,
    CALL_MPI_ISCATTERV,
    CALL_MPI_IALLGATHER,
    CALL_MPI_IALLGATHERV,
    CALL_MPI_IALLTOALL,
    CALL_MPI_IALLTOALLV,
    CALL_MPI_ALLTOALLW,
    CALL_MPI_IALLTOALLW,
    CALL_MPI_NEIGHBOR_ALLGATHER,
    CALL_MPI_INEIGHBOR_ALLGATHER,
    CALL_MPI_NEIGHBOR_ALLGATHERV,
    CALL_MPI_INEIGHBOR_ALLGATHERV,
    CALL_MPI_NEIGHBOR_ALLTOALL,
    CALL_MPI_INEIGHBOR_ALLTOALL,
    CALL_MPI_NEIGHBOR_ALLTOALLV,
    CALL_MPI_INEIGHBOR_ALLTOALLV,
    CALL_MPI_NEIGHBOR_ALLTOALLW,
    CALL_MPI_INEIGHBOR_ALLTOALLW,
    CALL_MPI_IREDUCE,
    CALL_MPI_IALLREDUCE,
    CALL_MPI_IREDUCE_SCATTER,
    CALL_MPI_REDUCE_SCATTER_BLOCK,
    CALL_MPI_IREDUCE_SCATTER_BLOCK,
    CALL_MPI_ISCAN,
    CALL_MPI_EXSCAN,
    CALL_MPI_IEXSCAN,
    CALL_MPI_REDUCE_LOCAL,
    CALL_MPI_OP_CREATE,
    CALL_MPI_OP_FREE,
    CALL_MPI_OP_COMMUTATIVE,
    CALL_KIND_COUNT
};

enum {
    CALL_MAX_PLACES = 2,
    CALL_MAX_PARAMETERS = 12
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
    CALL_UNRETURNED_SEND =
        1 << 20, /* Only a capture sets it. Its sends are played as synchronous. */
};

/* How arguments name communicators, groups, requests, messages and allocations. A negative name is
 * -1 minus the bits of a handle that named nothing. A request or message made by the calling thread
 * is named by its age, where 1 is the newest. Other handles have a name if the program made them,
 * and otherwise their own value. */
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

/* Predefined datatypes, operations, error handlers and keys are recorded as their values in the
 * MPICH ABI. Gives the name of one, such as "MPI_INT", or NULL. */
const char *call_constant_name(int64_t value);

enum call_meaning {
    CALL_MEANS_INT,
    CALL_MEANS_WIDE, /* MPI_Aint or MPI_Count. */
    CALL_MEANS_TEXT, /* An array of characters, not terminated. */
    CALL_MEANS_COMM,
    CALL_MEANS_GROUP,
    CALL_MEANS_REQUEST,
    CALL_MEANS_MESSAGE,
    CALL_MEANS_MEMORY,
    CALL_MEANS_DATATYPE, /* From here on, a name or a value. */
    CALL_MEANS_OP,
    CALL_MEANS_ERRHANDLER,
    CALL_MEANS_INFO,
    CALL_MEANS_KEYVAL,
};

struct call_argument {
    const char *name; /* Not terminated. */
    int name_length;
    enum call_meaning meaning;
    bool array;
    const int64_t *values; /* Among the call's own. */
    size_t count;          /* 1 unless it is an array. */
};

/* Divides an MPI call's values among its parameters, after the flags. Returns how many parameters
 * there are, or -1 if the values do not fit them or are out of range. */
int call_split_mpi(const struct call *call, struct call_argument arguments[CALL_MAX_PARAMETERS]);

/* The number of buffers that an MPI call of this kind has. */
size_t call_buffer_count(enum call_kind kind);

/* Whether an MPI call has the arguments and places that its kind records, each within range. */
bool call_is_well_formed_mpi(const struct call *call);

/* Writes a call as a user would read it: "MPI_Send(comm=MPI_COMM_WORLD, count=4, ...)". */
void call_format(const struct call *call, char *text, size_t capacity);

#endif
