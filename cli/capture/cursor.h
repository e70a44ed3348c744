/* Reads the entries of one thread's log, a chunk or a window at a time. */
#ifndef HANGAR_CLI_CAPTURE_CURSOR_H
#define HANGAR_CLI_CAPTURE_CURSOR_H

#include "cli/capture/logs.h"
#include "traces/stream.h"

struct log_cursor {
    int fd;
    const struct capture_head *head;
    uint64_t chunk_position; /* In the file: of the next chunk. */
    uint8_t *piece;
    uint64_t piece_end; /* Among the log's offsets. */
    bool piece_follows_gap;
    struct stream_reader reader;
    struct hangar_error error;
    size_t capacity;

    /* The current entry. */
    uint64_t offset, end_offset, type;
    bool follows_gap; /* It is one of the latest, and cannot be replayed. */
    int64_t *values;
    size_t count;
};

/* Reads as far as `log`'s head says. The thread may go on writing meanwhile. */
void log_cursor_open(struct log_cursor *cursor, const struct capture_logs *logs,
                     const struct thread_log *log);
void log_cursor_close(struct log_cursor *cursor);

/* Passes over retracted calls. False at the end, or at an entry that no recorder writes. */
bool log_cursor_next(struct log_cursor *cursor);

#endif
