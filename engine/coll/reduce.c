/* Reduce, reduce-scatter and scan. Each combines in rank order unless the operation commutes. */
#include "engine/coll/schedule.h"

/* Up a binomial tree whose subtrees are runs of ranks counted from `top`. At `top`, returns the
 * buffer that holds the result. */
static struct coll_buffer reduce_to(struct coll_schedule *schedule, struct coll_buffer input,
                                    int32_t top)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    int32_t node = rank_after(schedule, rank, -top), span = binomial_span(node, size);
    struct coll_buffer partial = input, spare = {0};
    for (int32_t distance = 1; distance < min_rank(span, size - node); distance *= 2) {
        struct coll_buffer child =
            spare.type != NULL ? spare : schedule_scratch(schedule, input.count, input.type);
        schedule_recv(schedule, child, rank_after(schedule, rank, distance));
        schedule_wait(schedule);
        schedule_combine(schedule, partial, child);
        if (distance > 1) {
            spare = partial;
        }
        partial = child;
    }
    if (rank != top) {
        schedule_send(schedule, partial, rank_after(schedule, rank, -span));
        schedule_wait(schedule);
    }
    return partial;
}

void coll_reduce(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                 struct coll_op op, int32_t root)
{
    if (buffer_bytes(input) == 0) {
        return;
    }
    schedule->op = op;
    int32_t rank = schedule->team.rank, top = op.commutative ? root : 0;
    struct coll_buffer total = reduce_to(schedule, input, top);
    struct coll_buffer output = {result, input.count, input.type};
    if (rank == top && rank == root) {
        schedule_copy(schedule, total, output);
    } else if (rank == top) {
        schedule_send(schedule, total, root);
    } else if (rank == root) {
        schedule_recv(schedule, output, top);
    }
    schedule_wait(schedule);
}

void schedule_share_out(struct coll_schedule *schedule, struct coll_buffer total, void *result,
                        const int *counts)
{
    int32_t rank = schedule->team.rank;
    struct coll_buffer output = {result, (size_t)counts[rank], total.type};
    if (rank == 0) {
        ptrdiff_t first = counts[0];
        for (int32_t peer = 1; peer < schedule->team.size; first += counts[peer++]) {
            if (counts[peer] > 0) {
                schedule_send(schedule, buffer_slice(total, first, (size_t)counts[peer]), peer);
            }
        }
        schedule_copy(schedule, buffer_slice(total, 0, output.count), output);
    } else if (output.count > 0) {
        schedule_recv(schedule, output, 0);
    }
    schedule_wait(schedule);
}

void coll_reduce_scatter(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                         const int *counts, struct coll_op op)
{
    if (buffer_bytes(input) > 0) {
        schedule->op = op;
        schedule_share_out(schedule, reduce_to(schedule, input, 0), result, counts);
    }
}

/* Each round doubles the run of ranks, ending at its own, that `inclusive` covers. `exclusive`
 * covers the same without its own, and may be empty. */
static void scan(struct coll_schedule *schedule, struct coll_buffer inclusive,
                 struct coll_buffer exclusive)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    struct coll_buffer lower =
        schedule_scratch(schedule, rank > 0 ? inclusive.count : 0, inclusive.type);
    for (int32_t distance = 1; distance < size; distance *= 2) {
        if (rank >= distance) {
            schedule_recv(schedule, lower, rank - distance);
        }
        if (rank + distance < size) {
            schedule_send(schedule, inclusive, rank + distance);
        }
        schedule_wait(schedule);
        if (rank >= distance && exclusive.count > 0) {
            (distance == 1 ? schedule_copy : schedule_combine)(schedule, lower, exclusive);
        }
        if (rank >= distance) {
            schedule_combine(schedule, lower, inclusive);
        }
    }
}

void coll_scan(struct coll_schedule *schedule, struct coll_buffer input, void *result,
               struct coll_op op)
{
    if (buffer_bytes(input) > 0) {
        struct coll_buffer output = {result, input.count, input.type};
        schedule->op = op;
        schedule_copy(schedule, input, output);
        scan(schedule, output, (struct coll_buffer){0});
    }
}

void coll_exscan(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                 struct coll_op op)
{
    if (buffer_bytes(input) > 0) {
        struct coll_buffer inclusive = schedule_scratch(schedule, input.count, input.type);
        schedule->op = op;
        schedule_copy(schedule, input, inclusive);
        scan(schedule, inclusive, (struct coll_buffer){result, input.count, input.type});
    }
}
