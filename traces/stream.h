/* Reads one thread's stream from a trace file, a block at a time. */
#ifndef HANGAR_TRACES_STREAM_H
#define HANGAR_TRACES_STREAM_H

#include "engine/base/board.h"

struct stream_reader {
    int fd;
    const struct board_block *blocks; /* Those not read yet. */
    size_t block_count;
    uint8_t *block;
    const uint8_t *next, *end;
    struct hangar_error *error;
    bool failed; /* `error` says why; the stream then reads as ended. */
};

void stream_reader_init(struct stream_reader *reader, int fd, const struct board_block *blocks,
                        size_t block_count, struct hangar_error *error);
void stream_reader_fini(struct stream_reader *reader);

/* False at the end of the stream. A number may span blocks. */
bool stream_read_number(struct stream_reader *reader, uint64_t *number);

/* Marks the stream as malformed, and returns false. */
bool stream_reject(struct stream_reader *reader, const char *what);

#endif
