/* Collectives between the two groups of an inter-communicator. Blocks go straight to their ranks.
 * What a whole group shares passes through its rank 0. */
#include "engine/coll/schedule.h"

static int32_t remote(const struct coll_schedule *schedule, int32_t rank)
{
    return schedule->team.size + rank;
}

static void swap_at_leaders(struct coll_schedule *schedule, struct coll_buffer send,
                            struct coll_buffer recv)
{
    if (schedule->team.rank == 0) {
        schedule_exchange(schedule, send, remote(schedule, 0), recv, remote(schedule, 0));
    }
}

static void barrier(struct coll_schedule *schedule)
{
    struct coll_buffer nothing = {NULL, 0, &coll_byte};
    coll_barrier(schedule);
    swap_at_leaders(schedule, nothing, nothing);
    coll_barrier(schedule);
}

static void bcast(struct coll_schedule *schedule, struct coll_buffer buffer, int32_t root)
{
    if (root == COLL_ROOT_BESIDE || buffer_bytes(buffer) == 0) {
        return;
    }
    if (root == COLL_ROOT_HERE) {
        schedule_send(schedule, buffer, remote(schedule, 0));
        return;
    }
    if (schedule->team.rank == 0) {
        schedule_recv(schedule, buffer, remote(schedule, root));
        schedule_wait(schedule);
    }
    coll_bcast(schedule, buffer, 0);
}

static void gather(struct coll_schedule *schedule, struct coll_buffer send, struct coll_blocks recv,
                   int32_t root)
{
    if (root >= 0) {
        schedule_send(schedule, send, remote(schedule, root));
    }
    for (int32_t peer = 0; root == COLL_ROOT_HERE && peer < schedule->team.remote_size; peer++) {
        schedule_recv(schedule, blocks_at(recv, peer), remote(schedule, peer));
    }
}

static void scatter(struct coll_schedule *schedule, struct coll_blocks send,
                    struct coll_buffer recv, int32_t root)
{
    if (root >= 0) {
        schedule_recv(schedule, recv, remote(schedule, root));
    }
    for (int32_t peer = 0; root == COLL_ROOT_HERE && peer < schedule->team.remote_size; peer++) {
        schedule_send(schedule, blocks_at(send, peer), remote(schedule, peer));
    }
}

static void allgather(struct coll_schedule *schedule, struct coll_buffer send,
                      struct coll_blocks recv)
{
    gather(schedule, send, recv, COLL_ROOT_HERE);
    for (int32_t peer = 0; peer < schedule->team.remote_size; peer++) {
        schedule_send(schedule, send, remote(schedule, peer));
    }
}

static void alltoall(struct coll_schedule *schedule, struct coll_blocks send,
                     struct coll_blocks recv)
{
    gather(schedule, (struct coll_buffer){0}, recv, COLL_ROOT_HERE);
    scatter(schedule, send, (struct coll_buffer){0}, COLL_ROOT_HERE);
}

/* ---- Reductions: each group gets the result of the other's inputs. ---- */

static struct coll_buffer scratch_at_leader(struct coll_schedule *schedule, struct coll_buffer like)
{
    return schedule_scratch(schedule, schedule->team.rank == 0 ? like.count : 0, like.type);
}

static struct coll_buffer reduce_to_leader(struct coll_schedule *schedule, struct coll_buffer input,
                                           struct coll_op op)
{
    struct coll_buffer total = scratch_at_leader(schedule, input);
    coll_reduce(schedule, input, total.base, op, 0);
    return total;
}

static void reduce(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                   struct coll_op op, int32_t root)
{
    if (root == COLL_ROOT_HERE) {
        schedule_recv(schedule, (struct coll_buffer){result, input.count, input.type},
                      remote(schedule, 0));
    } else if (root >= 0) {
        struct coll_buffer total = reduce_to_leader(schedule, input, op);
        if (schedule->team.rank == 0) {
            schedule_send(schedule, total, remote(schedule, root));
        }
    }
}

static void allreduce(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                      struct coll_op op)
{
    struct coll_buffer output = {result, input.count, input.type};
    swap_at_leaders(schedule, reduce_to_leader(schedule, input, op), output);
    coll_bcast(schedule, output, 0);
}

static void reduce_scatter(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                           const int *counts, struct coll_op op)
{
    struct coll_buffer theirs = scratch_at_leader(schedule, input);
    swap_at_leaders(schedule, reduce_to_leader(schedule, input, op), theirs);
    schedule_share_out(schedule, theirs, result, counts);
}

const struct coll_operations *coll_operations_of(const struct coll_team *team)
{
    static const struct coll_operations within = {
        coll_barrier,  coll_bcast,     coll_gather,        coll_gatherv,  coll_scatter,
        coll_scatterv, coll_allgather, coll_allgatherv,    coll_alltoall, coll_alltoallv,
        coll_reduce,   coll_allreduce, coll_reduce_scatter};
    static const struct coll_operations between = {
        barrier,   bcast,    gather,   gather, scatter,   scatter,       allgather,
        allgather, alltoall, alltoall, reduce, allreduce, reduce_scatter};
    return team->remote_size > 0 ? &between : &within;
}
