#include "traces/block.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "engine/base/memory.h"
#include "traces/format.h"

/* The checksum is verified again, since the file may have changed after it was opened. */
static bool unpack(const uint8_t *stored, const struct board_block *block, void *raw)
{
    const uint8_t *payload = stored + TRACE_HEAD_BYTES;
    uint64_t checksum = trace_section_decode(stored).payload_checksum;
    return trace_checksum(payload, block->stored_bytes) == checksum &&
           ZSTD_decompress(raw, block->raw_bytes, payload, block->stored_bytes) == block->raw_bytes;
}

enum hangar_status trace_block_read(int fd, const struct board_block *block, void *raw,
                                    struct hangar_error *error)
{
    size_t length = TRACE_HEAD_BYTES + (size_t)block->stored_bytes;
    uint8_t *stored = memory_alloc(length);
    enum hangar_status status = trace_read_at(fd, block->file_offset, stored, length);
    if (status == HANGAR_ERR_SYSTEM) {
        hangar_error_set(error, status, "cannot read the trace: %s", strerror(errno));
    } else if (status != HANGAR_OK || !unpack(stored, block, raw)) {
        status = hangar_error_set(error, HANGAR_ERR_PROTOCOL,
                                  "the section at byte %" PRIu64 " cannot be decompressed",
                                  block->file_offset);
    }
    free(stored);
    return status;
}
