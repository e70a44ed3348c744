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
    const int32_t *comm_ranks; /* Each member's rank in `comm`; NULL when all of `comm` is here. */
};

struct coll_type {
    size_t packed_bytes, extent_bytes;
    size_t grain_bytes; /* Divides every basic element, so matching signatures agree on it. */
    const struct pml_layout *layout; /* NULL when contiguous. */
};

struct coll_buffer {
    void *base;
    size_t count;
    const struct coll_type *type; /* NULL stands for MPI_IN_PLACE. */
};

/* One block for each rank: `counts` at `displacements`, or else `count` each and adjacent. */
struct coll_blocks {
    void *base;
    const struct coll_type *type; /* NULL stands for MPI_IN_PLACE. */
    size_t count;
    const int *counts, *displacements;
};

struct coll_op {
    /* right[i] = left[i] op right[i], where `left` comes from the lower ranks. */
    void (*combine)(const struct coll_op *op, const void *left, void *right, size_t count);
    int code; /* For `combine`. */
    bool commutative;
};

/* ---- Schedules. ---- */

struct coll_schedule;

struct coll_schedule *coll_schedule_create(const struct coll_team *team, int32_t tag);
struct pml_request *coll_schedule_start(struct coll_schedule *schedule, bool background);

/* Once its request has completed: releases the request and frees the schedule. */
void coll_schedule_finish(struct coll_schedule *schedule, struct pml_status *status);

/* Starts it, waits, and finishes it. */
void coll_schedule_run(struct coll_schedule *schedule, struct pml_status *status);

/* For a schedule that will never move again. */
void coll_schedule_free(struct coll_schedule *schedule);

/* ---- The operations. What only the root uses is ignored elsewhere. ---- */

void coll_barrier(struct coll_schedule *schedule);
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

#endif
