#include "traces/format.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    CHAIN_OFFSET = 32
};

uint64_t trace_checksum(const void *bytes, size_t length)
{
    return XXH64(bytes, length, 0);
}

uint64_t trace_preamble_encode(uint8_t preamble[TRACE_PREAMBLE_BYTES], uint32_t version)
{
    static const uint8_t magic[] = TRACE_MAGIC;
    memcpy(preamble, magic, TRACE_MAGIC_BYTES);
    trace_store(preamble + TRACE_MAGIC_BYTES, 4, version);
    return trace_checksum(preamble, TRACE_PREAMBLE_BYTES);
}

uint64_t trace_section_chain(const uint8_t head[TRACE_HEAD_BYTES], uint64_t previous_chain)
{
    return XXH64(head, CHAIN_OFFSET, previous_chain);
}

void trace_section_encode(struct trace_section *section, uint64_t previous_chain,
                          uint8_t head[TRACE_HEAD_BYTES])
{
    trace_store(head, 2, section->kind);
    trace_store(head + 2, 2, section->flags);
    trace_store(head + 4, 4, section->rank);
    trace_store(head + 8, 4, section->thread);
    trace_store(head + 12, 4, section->stream);
    trace_store(head + 16, 4, section->stored_bytes);
    trace_store(head + 20, 4, section->raw_bytes);
    trace_store(head + 24, 8, section->payload_checksum);
    section->chain = trace_section_chain(head, previous_chain);
    trace_store(head + CHAIN_OFFSET, 8, section->chain);
}

struct trace_section trace_section_decode(const uint8_t head[TRACE_HEAD_BYTES])
{
    return (struct trace_section){
        .kind = (uint16_t)trace_load(head, 2),
        .flags = (uint16_t)trace_load(head + 2, 2),
        .rank = (uint32_t)trace_load(head + 4, 4),
        .thread = (uint32_t)trace_load(head + 8, 4),
        .stream = (uint32_t)trace_load(head + 12, 4),
        .stored_bytes = (uint32_t)trace_load(head + 16, 4),
        .raw_bytes = (uint32_t)trace_load(head + 20, 4),
        .payload_checksum = trace_load(head + 24, 8),
        .chain = trace_load(head + CHAIN_OFFSET, 8),
    };
}

enum hangar_status trace_read_at(int fd, uint64_t offset, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(fd, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (got == 0) {
            return HANGAR_ERR_TRUNCATED;
        }
        if (got < 0 && errno != EINTR) {
            return HANGAR_ERR_SYSTEM;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return HANGAR_OK;
}
