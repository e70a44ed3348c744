/* Collectives. Each function appends this rank's part of an algorithm to a schedule, which then
 * runs as one PML request: a blocking call waits for it, and a non-blocking one hands it out.
 * Arguments have been checked. Arrays are read at once; buffers must last until the schedule ends.
 */
#ifndef HANGAR_COLL_COLL_H
#define HANGAR_COLL_COLL_H

#include "engine/pml/pml.h"

/* The ranks that take part. */
struct coll_team {
    struct pml_comm *comm;
    int32_t rank, size;
    const int32_t *comm_ranks; /* Each member's rank in `comm`; NULL when they start at `first`. */
    int32_t first;
    int32_t remote_first, remote_size; /* The other group of an inter-communicator. */
};

/* In place of a root's rank, in the group that holds the root of an inter-communicator's operation.
 */
enum {
    COLL_ROOT_HERE = -3,
    COLL_ROOT_BESIDE = -1
};

/* Bytes, counted from a buffer's address. */
struct coll_span {
    ptrdiff_t first, end;
};

struct coll_type {
    size_t packed_bytes;
    ptrdiff_t extent_bytes;
    size_t grain_bytes; /* Divides every basic element, so matching signatures agree on it. */
    const struct pml_layout *layout; /* NULL when contiguous. */
    ptrdiff_t true_lb;               /* Where its data starts. */
    struct coll_span span;           /* Covers one element's data and its bounds. */
};

extern const struct coll_type coll_byte;

struct coll_buffer {
    void *base;
    size_t count;
    const struct coll_type *type; /* NULL stands for MPI_IN_PLACE. */
};

/* One block for each rank: those of `list`, or `counts` at `displacements`, or else `count` each
 * and adjacent. */
struct coll_blocks {
    void *base;
    const struct coll_type *type; /* NULL stands for MPI_IN_PLACE. */
    size_t count;
    const int *counts, *displacements;
    const struct coll_buffer *list;
};

struct coll_op {
    /* right[i] = left[i] op right[i], where `left` comes from the lower ranks. */
    void (*combine)(const struct coll_op *op, const void *left, void *right, size_t count);
    int code; /* For `combine`, as are the next two. */
    void (*function)(void);
    ptrdiff_t extent_bytes;
    bool commutative;
};

/* A negative rank is an edge that leads nowhere. */
struct coll_neighbours {
    int32_t source_count, destination_count;
    const int *sources, *destinations;
    bool grid; /* The edges come in pairs: down and up each dimension. */
};

/* ---- On one rank. ---- */

static inline size_t buffer_bytes(struct coll_buffer buffer)
{
    return buffer.count * buffer.type->packed_bytes;
}

struct coll_span coll_span_of(const struct coll_type *type, size_t count);

/* In host memory. The caller frees *memory. */
struct coll_buffer coll_buffer_create(size_t count, const struct coll_type *type, void **memory);

/* Copies as much as fits, and returns how many bytes that is. */
size_t coll_copy(struct coll_buffer from, struct coll_buffer to);

/* The result replaces `right`. */
void coll_combine(const struct coll_op *op, struct coll_buffer left, struct coll_buffer right);

/* ---- Schedules. ---- */

struct coll_schedule;

struct coll_schedule *coll_schedule_create(const struct coll_team *team, int32_t tag);
struct pml_request *coll_schedule_start(struct coll_schedule *schedule, bool background);

/* Calls `next` when all before it has completed. It may append more, or return an error that the
 * schedule then ends with. It runs as a pml_batch_advance does. */
typedef enum hangar_status coll_continuation(struct coll_schedule *schedule, void *argument);
void coll_schedule_then(struct coll_schedule *schedule, coll_continuation *next, void *argument);

/* Memory that lasts as long as the schedule. */
void *coll_schedule_memory(struct coll_schedule *schedule, size_t bytes);

/* Once its request has completed: releases the request and frees the schedule. The error is
 * HANGAR_ERR_INVALID if a forced algorithm cannot serve the team. */
void coll_schedule_finish(struct coll_schedule *schedule, struct pml_status *status);

/* Starts it, waits, and finishes it. */
void coll_schedule_run(struct coll_schedule *schedule, struct pml_status *status);

/* For a schedule that will never move again. */
void coll_schedule_free(struct coll_schedule *schedule);

/* ---- The operations. What only the root uses is ignored elsewhere. ---- */

void coll_barrier(struct coll_schedule *schedule);
/* A barrier to put before another collective in its schedule, whatever algorithm is forced. */
void coll_synchronise(struct coll_schedule *schedule);
void coll_bcast(struct coll_schedule *schedule, struct coll_buffer buffer, int32_t root);

void coll_gather(struct coll_schedule *schedule, struct coll_buffer send, struct coll_blocks recv,
                 int32_t root);
void coll_gatherv(struct coll_schedule *schedule, struct coll_buffer send, struct coll_blocks recv,
                  int32_t root);
void coll_scatter(struct coll_schedule *schedule, struct coll_blocks send, struct coll_buffer recv,
                  int32_t root);
void coll_scatterv(struct coll_schedule *schedule, struct coll_blocks send, struct coll_buffer recv,
                   int32_t root);

void coll_allgather(struct coll_schedule *schedule, struct coll_buffer send,
                    struct coll_blocks recv);
void coll_allgatherv(struct coll_schedule *schedule, struct coll_buffer send,
                     struct coll_blocks recv);
void coll_alltoall(struct coll_schedule *schedule, struct coll_blocks send,
                   struct coll_blocks recv);
void coll_alltoallv(struct coll_schedule *schedule, struct coll_blocks send,
                    struct coll_blocks recv);

/* For reductions, MPI_IN_PLACE is `input` at the address `result`. */
void coll_reduce(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                 struct coll_op op, int32_t root);
void coll_allreduce(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                    struct coll_op op);
void coll_reduce_scatter(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                         const int *counts, struct coll_op op);
void coll_scan(struct coll_schedule *schedule, struct coll_buffer input, void *result,
               struct coll_op op);
void coll_exscan(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                 struct coll_op op);

/* With `same_to_all`, the first block of `send` goes to every destination. */
void coll_neighbours(struct coll_schedule *schedule, const struct coll_neighbours *neighbours,
                     struct coll_blocks send, bool same_to_all, struct coll_blocks recv);

/* The operations that an inter-communicator has too, each in the form that suits a team. */
struct coll_operations {
    __typeof__(coll_barrier) *barrier;
    __typeof__(coll_bcast) *bcast;
    __typeof__(coll_gather) *gather, *gatherv;
    __typeof__(coll_scatter) *scatter, *scatterv;
    __typeof__(coll_allgather) *allgather, *allgatherv;
    __typeof__(coll_alltoall) *alltoall, *alltoallv;
    __typeof__(coll_reduce) *reduce;
    __typeof__(coll_allreduce) *allreduce;
    __typeof__(coll_reduce_scatter) *reduce_scatter;
};

const struct coll_operations *coll_operations_of(const struct coll_team *team);

#endif
