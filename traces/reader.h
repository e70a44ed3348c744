/* Opens a trace, which may come from anybody. */
#ifndef HANGAR_TRACES_READER_H
#define HANGAR_TRACES_READER_H

#include "engine/base/board.h"
#include "traces/format.h"
#include "traces/header.h"

struct trace_entry {
    uint32_t rank, thread, stream;
    struct board_block block;
};

struct trace_index {
    struct trace_entry *entries;
    size_t count, capacity;
};

struct trace {
    int fd; /* Close-on-exec; for trace_block_read(). */
    struct trace_header header;
    json_t *sites, *result;
    struct trace_index blocks; /* By rank, thread, stream, then place in the stream. */
    struct trace_index line_order;
    struct trace_index latest_calls; /* Of a cut trace, by rank and thread: one block for each. */
    bool cut;                        /* The blocks hold only the start of the run. */
    bool unfinished;                 /* The recording was killed, ran out of disk, or goes on. */
};

/* Its streams stop at no common moment, and before the ending that its result describes. */
static inline bool trace_is_partial(const struct trace *trace)
{
    return trace->cut || trace->unfinished;
}

/* Verifies every checksum, in bounded memory. On failure there is nothing to close, and the status
 * tells the cause: HANGAR_ERR_INVALID for a file that is no trace, HANGAR_ERR_TRUNCATED,
 * HANGAR_ERR_PROTOCOL for a corrupt one, HANGAR_ERR_NOT_FOUND for a format that this version does
 * not know, or HANGAR_ERR_SYSTEM. */
enum hangar_status trace_open(struct trace *trace, const char *path, struct hangar_error *error);
void trace_close(struct trace *trace);

/* Lists every recorded thread and its blocks on the board of a replay. */
void trace_publish_logs(const struct trace *trace, struct board *board);

/* Reads the order of the lines of standard output. Set `trace` and zero the rest. */
struct trace_line_cursor {
    const struct trace *trace;
    size_t next_section, offset, length;
    uint8_t *raw;
};

/* False past the last run, or where the order cannot be read. */
bool trace_line_cursor_next(struct trace_line_cursor *cursor, struct trace_line_run *run);
void trace_line_cursor_close(struct trace_line_cursor *cursor);

#endif
