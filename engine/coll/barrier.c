#include "engine/coll/choose.h"
#include "engine/coll/schedule.h"

static const struct coll_buffer nothing = {NULL, 0, &coll_byte};

static void notify(struct coll_schedule *schedule, int32_t to)
{
    schedule_send(schedule, nothing, to);
    schedule_wait(schedule);
}

static void await(struct coll_schedule *schedule, int32_t from)
{
    schedule_recv(schedule, nothing, from);
    schedule_wait(schedule);
}

static void linear(struct coll_schedule *schedule, int32_t rank, int32_t size)
{
    if (rank > 0) {
        notify(schedule, 0);
        await(schedule, 0);
        return;
    }
    for (int32_t peer = 1; peer < size; peer++) {
        schedule_recv(schedule, nothing, peer);
    }
    schedule_wait(schedule);
    for (int32_t peer = 1; peer < size; peer++) {
        notify(schedule, peer);
    }
}

/* A token goes round once to see that all have come, and once more to say so. */
static void double_ring(struct coll_schedule *schedule, int32_t rank, int32_t size)
{
    for (int lap = 0; lap < 2; lap++) {
        if (rank > 0) {
            await(schedule, rank - 1);
        }
        notify(schedule, rank_after(schedule, rank, 1));
        if (rank == 0) {
            await(schedule, size - 1);
        }
    }
}

/* Each rank past the largest power of two is stood in for by the rank that far below it. */
static void recursive_doubling(struct coll_schedule *schedule, int32_t rank, int32_t size)
{
    int32_t seats = highest_bit(size);
    if (rank >= seats) {
        schedule_exchange(schedule, nothing, rank - seats, nothing, rank - seats);
        return;
    }
    if (rank + seats < size) {
        await(schedule, rank + seats);
    }
    for (int32_t bit = 1; bit < seats; bit *= 2) {
        schedule_exchange(schedule, nothing, rank ^ bit, nothing, rank ^ bit);
    }
    if (rank + seats < size) {
        notify(schedule, rank + seats);
    }
}

static void bruck(struct coll_schedule *schedule, int32_t rank, int32_t size)
{
    for (int32_t distance = 1; distance < size; distance *= 2) {
        schedule_exchange(schedule, nothing, rank_after(schedule, rank, distance), nothing,
                          rank_after(schedule, rank, -distance));
    }
}

/* Up a binomial tree and down again. */
static void tree(struct coll_schedule *schedule, int32_t rank, int32_t size)
{
    int32_t span = binomial_span(rank, size), reach = min_rank(span, size - rank);
    for (int32_t distance = 1; distance < reach; distance *= 2) {
        await(schedule, rank + distance);
    }
    if (rank > 0) {
        notify(schedule, rank - span);
        await(schedule, rank - span);
    }
    for (int32_t distance = 1; distance < reach; distance *= 2) {
        notify(schedule, rank + distance);
    }
}

static void two_proc(struct coll_schedule *schedule, int32_t rank, int32_t size)
{
    if (schedule_require_pair(schedule)) {
        recursive_doubling(schedule, rank, size);
    }
}

void coll_barrier(struct coll_schedule *schedule)
{
    static void (*const algorithms[])(struct coll_schedule *, int32_t, int32_t) = {
        [BARRIER_LINEAR] = linear,
        [BARRIER_DOUBLE_RING] = double_ring,
        [BARRIER_RECURSIVE_DOUBLING] = recursive_doubling,
        [BARRIER_BRUCK] = bruck,
        [BARRIER_TWO_PROC] = two_proc,
        [BARRIER_TREE] = tree,
    };
    int32_t size = schedule->team.size;
    if (size > 1) {
        algorithms[choose_barrier(size)](schedule, schedule->team.rank, size);
    }
}

void coll_synchronise(struct coll_schedule *schedule)
{
    if (schedule->team.size > 1) {
        bruck(schedule, schedule->team.rank, schedule->team.size);
    }
}
