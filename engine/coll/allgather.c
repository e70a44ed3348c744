#include "engine/coll/choose.h"
#include "engine/coll/schedule.h"

/* Each round doubles the run of blocks, starting at its own, that a rank holds. */
static void bruck(struct coll_schedule *schedule, struct coll_buffer send, struct coll_blocks recv)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    struct coll_buffer own = blocks_at(recv, rank);
    struct coll_blocks held = schedule_scratch_blocks(schedule, size, buffer_bytes(own));
    schedule_copy(schedule, send.type != NULL ? send : own, blocks_at(held, 0));
    for (int32_t distance = 1; distance < size; distance *= 2) {
        int32_t count = min_rank(distance, size - distance);
        schedule_exchange(
            schedule, blocks_range(held, 0, count), rank_after(schedule, rank, -distance),
            blocks_range(held, distance, count), rank_after(schedule, rank, distance));
    }
    schedule_copy(schedule, blocks_range(held, 0, size - rank),
                  blocks_range(recv, rank, size - rank));
    schedule_copy(schedule, blocks_range(held, size - rank, rank), blocks_range(recv, 0, rank));
}

/* A ring. */
void coll_allgatherv(struct coll_schedule *schedule, struct coll_buffer send,
                     struct coll_blocks recv)
{
    int32_t rank = schedule->team.rank;
    if (send.type != NULL) {
        schedule_copy(schedule, send, blocks_at(recv, rank));
    }
    for (int32_t round = 0; round < schedule->team.size - 1; round++) {
        schedule_exchange(schedule, blocks_at(recv, rank_after(schedule, rank, -round)),
                          rank_after(schedule, rank, 1),
                          blocks_at(recv, rank_after(schedule, rank, -round - 1)),
                          rank_after(schedule, rank, -1));
    }
}

void coll_allgather(struct coll_schedule *schedule, struct coll_buffer send,
                    struct coll_blocks recv)
{
    size_t block_bytes = buffer_bytes(blocks_at(recv, 0));
    if (block_bytes == 0 && (send.type == NULL || buffer_bytes(send) == 0)) {
        return;
    }
    if (choose_allgather_bruck(block_bytes)) {
        bruck(schedule, send, recv);
    } else {
        coll_allgatherv(schedule, send, recv);
    }
}
