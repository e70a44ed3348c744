#include "engine/base/memory.h"
#include "engine/coll/choose.h"
#include "engine/coll/schedule.h"

/* The doubling needs a power of two, so each of the first `pairs` even ranks leaves its part to the
 * rank after it. Returns the buffer that holds the result. */
static struct coll_buffer double_among_rest(struct coll_schedule *schedule,
                                            struct coll_buffer partial, int32_t pairs)
{
    int32_t rank = schedule->team.rank, seats = schedule->team.size - pairs;
    int32_t seat = rank < 2 * pairs ? rank / 2 : rank - pairs;
    struct coll_buffer other = schedule_scratch(schedule, partial.count, partial.type);
    if (rank < 2 * pairs) {
        schedule_recv(schedule, other, rank - 1);
        schedule_wait(schedule);
        schedule_combine(schedule, other, partial);
    }
    for (int32_t bit = 1; bit < seats; bit *= 2) {
        int32_t peer_seat = seat ^ bit;
        int32_t peer = peer_seat < pairs ? 2 * peer_seat + 1 : peer_seat + pairs;
        schedule_exchange(schedule, partial, peer, other, peer);
        if (peer > rank) {
            struct coll_buffer higher = other;
            other = partial;
            partial = higher;
        }
        schedule_combine(schedule, other, partial);
    }
    return partial;
}

static void recursive_doubling(struct coll_schedule *schedule, struct coll_buffer data)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    int32_t pairs = size - (1 << (31 - __builtin_clz((unsigned)size)));
    if (rank < 2 * pairs && rank % 2 == 0) {
        schedule_send(schedule, data, rank + 1);
        schedule_wait(schedule);
        schedule_recv(schedule, data, rank + 1);
    } else {
        schedule_copy(schedule, double_among_rest(schedule, data, pairs), data);
        if (rank < 2 * pairs) {
            schedule_send(schedule, data, rank - 1);
        }
    }
    schedule_wait(schedule);
}

/* Part `index` of `parts` near-equal ones; the longer come first. */
static struct coll_buffer share(struct coll_buffer data, size_t parts, size_t index)
{
    size_t length = data.count / parts, longer = data.count % parts;
    return buffer_slice(data, (ptrdiff_t)(index * length + min_size(index, longer)),
                        length + (index < longer));
}

static struct coll_buffer ring_block(const struct coll_schedule *schedule, struct coll_buffer data,
                                     int32_t distance)
{
    return share(data, (size_t)schedule->team.size,
                 (size_t)rank_after(schedule, schedule->team.rank, distance));
}

/* Each block goes round once to be reduced, a segment at a time, and once more to be shared. */
static void ring(struct coll_schedule *schedule, struct coll_buffer data, size_t segment_bytes)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    int32_t next = rank_after(schedule, rank, 1), previous = rank_after(schedule, rank, -1);
    struct coll_buffer longest = share(data, (size_t)size, 0);
    size_t phases = segment_bytes > 0 ? (buffer_bytes(longest) - 1) / segment_bytes + 1 : 1;
    struct coll_buffer scratch =
        schedule_scratch(schedule, share(longest, phases, 0).count, data.type);
    for (size_t phase = 0; phase < phases; phase++) {
        for (int32_t round = 0; round < size - 1; round++) {
            struct coll_buffer send = share(ring_block(schedule, data, -round), phases, phase);
            struct coll_buffer own = share(ring_block(schedule, data, -round - 1), phases, phase);
            struct coll_buffer arrival = buffer_slice(scratch, 0, own.count);
            schedule_exchange(schedule, send, next, arrival, previous);
            schedule_combine(schedule, arrival, own);
        }
    }
    for (int32_t round = 0; round < size - 1; round++) {
        schedule_exchange(schedule, ring_block(schedule, data, 1 - round), next,
                          ring_block(schedule, data, -round), previous);
    }
}

void coll_allreduce(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                    struct coll_op op)
{
    if (input.count == 0) {
        return;
    }
    schedule->op = op;
    struct coll_buffer data = {result, input.count, input.type};
    struct allreduce_choice choice =
        choose_allreduce(schedule->team.size, buffer_bytes(input), input.count, op.commutative);
    switch (choice.algorithm) {
    case ALLREDUCE_NONOVERLAPPING:
        coll_reduce(schedule, input, result, op, 0);
        coll_bcast(schedule, data, 0);
        break;
    case ALLREDUCE_RECURSIVE_DOUBLING:
        schedule_copy(schedule, input, data);
        recursive_doubling(schedule, data);
        break;
    case ALLREDUCE_RING:
    case ALLREDUCE_SEGMENTED_RING:
        schedule_copy(schedule, input, data);
        ring(schedule, data, choice.segment_bytes);
        break;
    }
}
