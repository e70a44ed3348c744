#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/coll/choose.h"
#include "engine/coll/schedule.h"

/* The block that this rank has for each rank. In place, these are copies taken before any arrives.
 * The caller frees the array. */
static struct coll_buffer *outgoing_blocks(struct coll_schedule *schedule, struct coll_blocks send,
                                           struct coll_blocks recv)
{
    struct coll_buffer *blocks = memory_zeroed((size_t)schedule->team.size, sizeof *blocks);
    for (int32_t peer = 0; peer < schedule->team.size; peer++) {
        if (send.type != NULL) {
            blocks[peer] = blocks_at(send, peer);
        } else {
            struct coll_buffer block = blocks_at(recv, peer);
            blocks[peer] = schedule_scratch(schedule, buffer_bytes(block), &coll_byte);
            schedule_copy(schedule, block, blocks[peer]);
        }
    }
    return blocks;
}

/* Straight to each rank, with `window` pairs of messages to a round; 0 is all at once. */
static void direct(struct coll_schedule *schedule, struct coll_blocks send, struct coll_blocks recv,
                   int64_t window)
{
    int32_t rank = schedule->team.rank;
    struct coll_buffer *outgoing = outgoing_blocks(schedule, send, recv);
    schedule_copy(schedule, outgoing[rank], blocks_at(recv, rank));
    for (int32_t distance = 1; distance < schedule->team.size; distance++) {
        int32_t to = rank_after(schedule, rank, distance);
        int32_t from = rank_after(schedule, rank, -distance);
        schedule_recv(schedule, blocks_at(recv, from), from);
        schedule_send(schedule, outgoing[to], to);
        if (window > 0 && distance % window == 0) {
            schedule_wait(schedule);
        }
    }
    schedule_wait(schedule);
    free(outgoing);
}

/* Copies the blocks whose index has `bit` set between `held` and the adjacent blocks of `moving`.
 * Returns how many there are. */
static int32_t copy_moving_blocks(struct coll_schedule *schedule, struct coll_blocks held,
                                  struct coll_blocks moving, int32_t bit, bool leaving)
{
    int32_t size = schedule->team.size, total = 0;
    for (int32_t first = bit; first < size; first += 2 * bit) {
        int32_t count = min_rank(bit, size - first);
        struct coll_buffer home = blocks_range(held, first, count);
        struct coll_buffer away = blocks_range(moving, total, count);
        schedule_copy(schedule, leaving ? home : away, leaving ? away : home);
        total += count;
    }
    return total;
}

/* Block i of `held` has i places to go, and covers them one bit of i to a round. */
static void bruck(struct coll_schedule *schedule, struct coll_blocks send, struct coll_blocks recv,
                  size_t block_bytes)
{
    int32_t rank = schedule->team.rank, size = schedule->team.size;
    struct coll_blocks held = schedule_scratch_blocks(schedule, size, block_bytes);
    struct coll_blocks leaving = schedule_scratch_blocks(schedule, size / 2, block_bytes);
    struct coll_blocks arriving = schedule_scratch_blocks(schedule, size / 2, block_bytes);
    schedule_copy(schedule, blocks_range(send, rank, size - rank),
                  blocks_range(held, 0, size - rank));
    schedule_copy(schedule, blocks_range(send, 0, rank), blocks_range(held, size - rank, rank));
    for (int32_t bit = 1; bit < size; bit *= 2) {
        int32_t count = copy_moving_blocks(schedule, held, leaving, bit, true);
        schedule_exchange(schedule, blocks_range(leaving, 0, count),
                          rank_after(schedule, rank, bit), blocks_range(arriving, 0, count),
                          rank_after(schedule, rank, -bit));
        copy_moving_blocks(schedule, held, arriving, bit, false);
    }
    for (int32_t i = 0; i < size; i++) {
        schedule_copy(schedule, blocks_at(held, i),
                      blocks_at(recv, rank_after(schedule, rank, -i)));
    }
}

void coll_alltoall(struct coll_schedule *schedule, struct coll_blocks send, struct coll_blocks recv)
{
    struct coll_blocks source = send.type != NULL ? send : recv;
    size_t block_bytes = buffer_bytes(blocks_at(source, 0));
    if (block_bytes == 0) {
        return;
    }
    switch (choose_alltoall(schedule->team.size, block_bytes)) {
    case ALLTOALL_MODIFIED_BRUCK:
        bruck(schedule, source, recv, block_bytes);
        break;
    case ALLTOALL_LINEAR:
        direct(schedule, send, recv, 0);
        break;
    case ALLTOALL_LINEAR_SYNC:
        direct(schedule, send, recv, choose_params()->alltoall_max_requests);
        break;
    case ALLTOALL_PAIRWISE:
        direct(schedule, send, recv, 1);
        break;
    case ALLTOALL_TWO_PROC:
        if (schedule_require_pair(schedule)) {
            direct(schedule, send, recv, 1);
        }
        break;
    }
}

void coll_alltoallv(struct coll_schedule *schedule, struct coll_blocks send,
                    struct coll_blocks recv)
{
    direct(schedule, send, recv, 1);
}
