#include "cli/launch/recorder.h"

#include <stdlib.h>
#include <string.h>

#include "cli/support/layout.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"
#include "engine/base/sites.h"
#include "replay/diagnosis/diagnosis.h"
#include "traces/staged_file.h"

enum {
    LARGEST_RING_BYTES = 1 << 20,
    SMALLEST_RING_BYTES = 16 << 10,
    STREAM_BUDGET_BYTES = 64 << 20, /* For one ring of every rank. */
    BLOCKS_PER_RING = 8,
    BLOCKS_PER_CAP = 16, /* Of each rank, so that the start of every one is kept. */
    SMALLEST_BLOCK_BYTES = 256,
    LONG_RUN_CHECKPOINTS = 60,
};

struct trace_writer *recorder_open(const struct options *options, const struct trace_header *header,
                                   struct hangar_error *error)
{
    struct trace_keeping keeping = {.lasting = true, .max_bytes = options->max_trace_bytes};
    struct trace_writer *writer =
        trace_writer_open_keeping(options->record_path, header, keeping, error);
    const char *interim = writer != NULL ? trace_writer_interim_path(writer) : NULL;
    if (interim != NULL && strcmp(strrchr(interim, '.'), STAGED_FILE_SUFFIX) != 0) {
        report_notice("%s" STAGED_FILE_SUFFIX " holds another recording, so this one is %s until "
                      "the job ends",
                      options->record_path, interim);
    }
    return writer;
}

enum hangar_status recorder_finish(struct trace_writer *writer, const json_t *sites,
                                   const json_t *result, struct hangar_error *error)
{
    bool cut = trace_writer_is_cut(writer);
    enum hangar_status status = trace_writer_finish(writer, sites, result, error);
    if (status == HANGAR_OK && cut) {
        report_notice("the trace reached --max-size, so it keeps the start of the run, the latest "
                      "calls and the report; a replay plays only the start");
    }
    return status;
}

uint32_t recorder_ring_bytes(uint32_t rank_count)
{
    uint32_t bytes = LARGEST_RING_BYTES;
    while (bytes > SMALLEST_RING_BYTES && (uint64_t)bytes * rank_count > STREAM_BUDGET_BYTES) {
        bytes /= 2;
    }
    return bytes;
}

/* Bytes wait in the ring until they make a block, so the launcher keeps nothing per thread. */
struct drain {
    struct board *board;
    struct trace_writer *writer;
    size_t least_bytes, most_bytes; /* Of a block. */
};

static size_t waiting_bytes(const struct drain *drain, const struct board_ring *ring)
{
    return min_size(ring->written - ring->drained, drain->board->job.ring_bytes);
}

static void take(const struct drain *drain, uint32_t rank, struct board_thread *thread,
                 enum stream stream, size_t length)
{
    if (length == 0) {
        return;
    }
    struct board_ring *ring = &thread->rings[stream];
    const char *bytes = board_at(drain->board, ring->bytes);
    size_t capacity = drain->board->job.ring_bytes;
    size_t start = ring->drained % capacity;
    size_t before_wrap = min_size(length, capacity - start);
    char *block = memory_alloc(length);
    memcpy(block, bytes + start, before_wrap);
    memcpy(block + before_wrap, bytes, length - before_wrap);
    ring->drained += length;
    trace_writer_add_block(drain->writer, rank, thread->id, stream, block, length);
    free(block);
}

static size_t due_bytes(const struct drain *drain, const struct board_ring *ring)
{
    size_t waiting = waiting_bytes(drain, ring);
    return waiting >= drain->least_bytes ? min_size(waiting, drain->most_bytes) : 0;
}

/* Outcomes go ahead of their calls, so that the file can be replayed wherever it stops. */
static void drain_thread(const struct drain *drain, uint32_t rank, struct board_thread *thread)
{
    const struct board_ring *rings = thread->rings;
    size_t calls = due_bytes(drain, &rings[STREAM_CALLS]);
    take(drain, rank, thread, STREAM_OUTCOMES,
         (calls > 0 ? waiting_bytes : due_bytes)(drain, &rings[STREAM_OUTCOMES]));
    take(drain, rank, thread, STREAM_CALLS, calls);
    take(drain, rank, thread, STREAM_SCHEDULE, due_bytes(drain, &rings[STREAM_SCHEDULE]));
}

static void drain_job(const struct drain *drain)
{
    struct board *board = drain->board;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
            drain_thread(drain, rank, thread);
        }
    }
}

static size_t fullest_bytes(const struct drain *drain)
{
    struct board *board = drain->board;
    size_t fullest = 0;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
            for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
                fullest = max_size(fullest, waiting_bytes(drain, &thread->rings[stream]));
            }
        }
    }
    return fullest;
}

bool recorder_is_behind(struct board *board)
{
    return fullest_bytes(&(struct drain){.board = board}) >= board->job.ring_bytes / 2;
}

/* Until a cap is reached every thread gives a little in turn, so that each has its start kept. */
static void drain_evenly(struct drain drain)
{
    uint64_t share = trace_writer_max_bytes(drain.writer) / drain.board->job.rank_count;
    drain.most_bytes = max_size(share / BLOCKS_PER_CAP, SMALLEST_BLOCK_BYTES);
    size_t fullest = fullest_bytes(&drain);
    if (fullest < min_size(drain.least_bytes, drain.most_bytes)) {
        return;
    }
    drain.least_bytes = 1;
    for (size_t done = 0; done < fullest && !trace_writer_is_cut(drain.writer);
         done += drain.most_bytes) {
        drain_job(&drain);
    }
}

static void checkpoint(const struct board *board, struct trace_writer *writer)
{
    json_t *sites = NULL;
    if (site_count(board) >= trace_writer_site_count(writer)) {
        struct path libraries = layout_path("lib/hangar");
        sites = diagnosis_sites(
            &(struct diagnosis_input){.board = board, .library_folder = libraries.text});
    }
    if (trace_writer_checkpoint(writer, sites) == LONG_RUN_CHECKPOINTS) {
        report_notice("until the job ends the recording is %s, which outlives a kill",
                      trace_writer_interim_path(writer));
    }
    json_decref(sites);
}

void recorder_drain(struct board *board, struct trace_writer *writer, bool all)
{
    struct drain drain = {board, writer, all ? 1 : board->job.ring_bytes / BLOCKS_PER_RING,
                          board->job.ring_bytes};
    if (trace_writer_max_bytes(writer) != 0 && !trace_writer_is_cut(writer)) {
        drain_evenly(drain);
    }
    if (trace_writer_max_bytes(writer) == 0 || trace_writer_is_cut(writer)) {
        drain_job(&drain);
    }
    if (all && !board->frozen && trace_writer_interim_path(writer) != NULL) {
        checkpoint(board, writer);
    }
}
