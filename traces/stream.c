#include "traces/stream.h"

#include <stdlib.h>

#include "engine/base/memory.h"
#include "traces/block.h"

void stream_reader_init(struct stream_reader *reader, int fd, const struct board_block *blocks,
                        size_t block_count, struct hangar_error *error)
{
    *reader = (struct stream_reader){
        .fd = fd, .blocks = blocks, .block_count = block_count, .error = error};
}

void stream_reader_fini(struct stream_reader *reader)
{
    free(reader->block);
    reader->block = NULL;
    reader->next = reader->end = NULL;
    reader->block_count = 0;
}

bool stream_reject(struct stream_reader *reader, const char *what)
{
    hangar_error_set(reader->error, HANGAR_ERR_INVALID, "a stream holds %s", what);
    reader->failed = true;
    stream_reader_fini(reader);
    return false;
}

static bool refill(struct stream_reader *reader)
{
    while (reader->next == reader->end) {
        if (reader->block_count == 0) {
            stream_reader_fini(reader);
            return false;
        }
        const struct board_block *block = reader->blocks++;
        reader->block_count--;
        reader->block = memory_resize(reader->block, block->raw_bytes, 1);
        if (trace_block_read(reader->fd, block, reader->block, reader->error) != HANGAR_OK) {
            reader->failed = true;
            stream_reader_fini(reader);
            return false;
        }
        reader->next = reader->block;
        reader->end = reader->block + block->raw_bytes;
    }
    return true;
}

bool stream_read_number(struct stream_reader *reader, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (reader->next == reader->end && !refill(reader)) {
            return false;
        }
        uint8_t byte = *reader->next++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return stream_reject(reader, "a number of more than 64 bits");
}
