#include "engine/coll/choose.h"
#include "engine/coll/schedule.h"

static void signal_and_wait(struct coll_schedule *schedule, int32_t to, int32_t from)
{
    struct coll_buffer nothing = {NULL, 0, &coll_byte};
    schedule_exchange(schedule, nothing, to, nothing, from);
}

void coll_barrier(struct coll_schedule *schedule)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    switch (choose_barrier(size)) {
    case BARRIER_TWO_PROC:
    case BARRIER_RECURSIVE_DOUBLING:
        for (int32_t bit = 1; bit < size; bit *= 2) {
            signal_and_wait(schedule, rank ^ bit, rank ^ bit);
        }
        break;
    case BARRIER_BRUCK:
        for (int32_t distance = 1; distance < size; distance *= 2) {
            signal_and_wait(schedule, rank_after(schedule, rank, distance),
                            rank_after(schedule, rank, -distance));
        }
        break;
    }
}
