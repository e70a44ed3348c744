#include "cli/launch/recorder.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

enum {
    LARGEST_RING_BYTES = 1 << 20,
    SMALLEST_RING_BYTES = 16 << 10,
    STREAM_BUDGET_BYTES = 64 << 20, /* For one ring of every rank. */
    BLOCKS_PER_RING = 8,
};

uint32_t recorder_ring_bytes(uint32_t rank_count)
{
    uint32_t bytes = LARGEST_RING_BYTES;
    while (bytes > SMALLEST_RING_BYTES && (uint64_t)bytes * rank_count > STREAM_BUDGET_BYTES) {
        bytes /= 2;
    }
    return bytes;
}

/* Bytes wait in the ring until they make a block, so the launcher keeps nothing per thread. */
static void drain_thread(struct board *board, struct trace_writer *writer, uint32_t rank,
                         struct board_thread *thread, size_t least_bytes)
{
    size_t capacity = board->job.ring_bytes;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct board_ring *ring = &thread->rings[stream];
        size_t length = min_size(ring->written - ring->drained, capacity);
        if (length < least_bytes) {
            continue;
        }
        const char *bytes = (const char *)board + ring->bytes;
        size_t start = ring->drained % capacity;
        size_t before_wrap = min_size(length, capacity - start);
        char *block = memory_alloc(length);
        memcpy(block, bytes + start, before_wrap);
        memcpy(block + before_wrap, bytes, length - before_wrap);
        ring->drained += length;
        trace_writer_add_block(writer, rank, thread->id, stream, block, length);
        free(block);
    }
}

void recorder_drain(struct board *board, struct trace_writer *writer, bool all)
{
    size_t least_bytes = all ? 1 : board->job.ring_bytes / BLOCKS_PER_RING;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
            drain_thread(board, writer, rank, thread, least_bytes);
        }
    }
}
