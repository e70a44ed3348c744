#include "engine/base/memory.h"
#include "engine/coll/choose.h"
#include "engine/coll/schedule.h"

/* Doubling and halving need a power of two, so each of the first `pairs` even ranks leaves its part
 * to the rank after it. The ranks that remain each have a seat. */
struct seating {
    int32_t seat, seats, pairs;
};

static int32_t rank_in_seat(struct seating seating, int32_t seat)
{
    return seat < seating.pairs ? 2 * seat + 1 : seat + seating.pairs;
}

/* Leaves the result in `data`. `other` is scratch of the same size. */
typedef void seated_algorithm(struct coll_schedule *schedule, struct seating seating,
                              struct coll_buffer data, struct coll_buffer other);

static void run_seated(struct coll_schedule *schedule, struct coll_buffer data,
                       seated_algorithm *algorithm)
{
    int32_t rank = schedule->team.rank, seats = highest_bit(schedule->team.size);
    int32_t pairs = schedule->team.size - seats;
    bool paired = rank < 2 * pairs;
    if (paired && rank % 2 == 0) {
        schedule_send(schedule, data, rank + 1);
        schedule_wait(schedule);
        schedule_recv(schedule, data, rank + 1);
        schedule_wait(schedule);
        return;
    }
    struct coll_buffer other = schedule_scratch(schedule, data.count, data.type);
    if (paired) {
        schedule_recv(schedule, other, rank - 1);
        schedule_wait(schedule);
        schedule_combine(schedule, other, data);
    }
    algorithm(schedule, (struct seating){paired ? rank / 2 : rank - pairs, seats, pairs}, data,
              other);
    if (paired) {
        schedule_send(schedule, data, rank - 1);
        schedule_wait(schedule);
    }
}

static void recursive_doubling(struct coll_schedule *schedule, struct seating seating,
                               struct coll_buffer data, struct coll_buffer other)
{
    struct coll_buffer partial = data;
    for (int32_t bit = 1; bit < seating.seats; bit *= 2) {
        int32_t peer = rank_in_seat(seating, seating.seat ^ bit);
        schedule_exchange(schedule, partial, peer, other, peer);
        if (peer > schedule->team.rank) {
            struct coll_buffer higher = other;
            other = partial;
            partial = higher;
        }
        schedule_combine(schedule, other, partial);
    }
    schedule_copy(schedule, partial, data);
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
    phases = min_size(phases, longest.count);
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

/* Rabenseifner's: each round halves the part that a seat reduces, and the parts then double back.
 */
static void halve_and_double(struct coll_schedule *schedule, struct seating seating,
                             struct coll_buffer data, struct coll_buffer other)
{
    struct {
        struct coll_buffer kept, given;
        int32_t peer;
    } rounds[32];
    int round = 0;
    for (; 1 << round < seating.seats; round++) {
        size_t half = seating.seat >> round & 1;
        rounds[round].given = share(data, 2, 1 - half);
        rounds[round].kept = data = share(data, 2, half);
        int32_t peer = rounds[round].peer = rank_in_seat(seating, seating.seat ^ 1 << round);
        struct coll_buffer arrival = buffer_slice(other, 0, data.count);
        schedule_exchange(schedule, rounds[round].given, peer, arrival, peer);
        schedule_combine(schedule, arrival, data);
    }
    while (round-- > 0) {
        int32_t peer = rounds[round].peer;
        schedule_exchange(schedule, rounds[round].kept, peer, rounds[round].given, peer);
    }
}

/* Rank 0 takes in every part, from the last rank down, and sends the result to each. */
static void basic_linear(struct coll_schedule *schedule, struct coll_buffer data)
{
    int32_t last = schedule->team.size - 1;
    if (schedule->team.rank > 0) {
        schedule_send(schedule, data, 0);
        schedule_wait(schedule);
        schedule_recv(schedule, data, 0);
    } else if (last > 0) {
        struct coll_buffer total = schedule_scratch(schedule, data.count, data.type);
        struct coll_buffer part = schedule_scratch(schedule, data.count, data.type);
        for (int32_t peer = last; peer > 0; peer--) {
            schedule_recv(schedule, peer == last ? total : part, peer);
            schedule_wait(schedule);
            if (peer < last) {
                schedule_combine(schedule, part, total);
            }
        }
        schedule_combine(schedule, data, total);
        schedule_copy(schedule, total, data);
        for (int32_t peer = 1; peer <= last; peer++) {
            schedule_send(schedule, data, peer);
        }
    }
    schedule_wait(schedule);
}

void coll_allreduce(struct coll_schedule *schedule, struct coll_buffer input, void *result,
                    struct coll_op op)
{
    if (buffer_bytes(input) == 0) {
        return;
    }
    schedule->op = op;
    struct coll_buffer data = {result, input.count, input.type};
    struct allreduce_choice choice =
        choose_allreduce(schedule->team.size, buffer_bytes(input), input.count, op.commutative);
    if (choice.algorithm == ALLREDUCE_NONOVERLAPPING) {
        coll_reduce(schedule, input, result, op, 0);
        coll_bcast(schedule, data, 0);
        return;
    }
    schedule_copy(schedule, input, data);
    if (choice.algorithm == ALLREDUCE_BASIC_LINEAR) {
        basic_linear(schedule, data);
    } else if (choice.algorithm == ALLREDUCE_RECURSIVE_DOUBLING) {
        run_seated(schedule, data, recursive_doubling);
    } else if (choice.algorithm == ALLREDUCE_RABENSEIFNER) {
        run_seated(schedule, data, halve_and_double);
    } else {
        ring(schedule, data, choice.segment_bytes);
    }
}
