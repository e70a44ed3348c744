/* The layout of a trace file, shared by its writer and readers. See docs/trace-format.md. */
#ifndef HANGAR_TRACES_FORMAT_H
#define HANGAR_TRACES_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/base/status.h"

#define TRACE_MAGIC "\x89HANGAR\n"
#define TRACE_UNFINISHED_MAGIC "\x89hangar\n" /* Stands in for it until the end is written. */

enum {
    TRACE_FORMAT_VERSION = 1,
    TRACE_MAGIC_BYTES = 8,
    TRACE_PREAMBLE_BYTES = 12, /* The magic, then the version. */
    TRACE_HEAD_BYTES = 40,     /* Before each section's payload. */
    TRACE_LINE_RUN_BYTES = 8,

    TRACE_MAX_RANKS = 1 << 20,
    TRACE_MAX_BLOCK_BYTES = 4 << 20, /* Of a stream or the line order, decompressed. */
    TRACE_MAX_JSON_BYTES = 128 << 20,
    TRACE_MAX_JSON_DEPTH = 32,
    TRACE_MAX_JSON_VALUES = 1 << 24,
    TRACE_MAX_PARAMETERS = 4096,
    TRACE_MAX_STORED_BYTES = 256 << 20,
};

/* How much of a size cap goes to the latest calls. As much again is left for the report. */
static inline uint64_t trace_latest_bytes(uint64_t max_bytes)
{
    const uint64_t most = TRACE_MAX_BLOCK_BYTES;
    return max_bytes / 4 < most ? max_bytes / 4 : most;
}

enum trace_section_kind {
    SECTION_HEADER = 1,
    SECTION_BLOCK,
    SECTION_LINE_ORDER,
    SECTION_SITES,
    SECTION_RESULT,
    SECTION_END,
    SECTION_INTERIM_SITES,
    SECTION_CUT,
    SECTION_LATEST_CALLS,
};

enum {
    SECTION_SKIPPABLE = 1 /* A flag: a reader that does not know the kind may pass over it. */
};

struct trace_section {
    uint16_t kind, flags;
    uint32_t rank, thread, stream; /* Of a block; otherwise 0. */
    uint32_t stored_bytes, raw_bytes;
    uint64_t payload_checksum;
    uint64_t chain; /* Checksum of the fields above and, through its seed, of all before them. */
};

/* Consecutive lines of standard output that came from one rank. */
struct trace_line_run {
    uint32_t rank, lines;
};

/* Writes the start of a file, and returns the chain that its first section follows. */
uint64_t trace_preamble_encode(uint8_t preamble[TRACE_PREAMBLE_BYTES], uint32_t version);

/* Fills in section->chain too. */
void trace_section_encode(struct trace_section *section, uint64_t previous_chain,
                          uint8_t head[TRACE_HEAD_BYTES]);
struct trace_section trace_section_decode(const uint8_t head[TRACE_HEAD_BYTES]);
uint64_t trace_section_chain(const uint8_t head[TRACE_HEAD_BYTES], uint64_t previous_chain);

uint64_t trace_checksum(const void *bytes, size_t length);

/* HANGAR_ERR_TRUNCATED if the file ends first; HANGAR_ERR_SYSTEM leaves errno set. */
enum hangar_status trace_read_at(int fd, uint64_t offset, void *bytes, size_t length);

/* Every number in the file is little-endian. */
static inline uint64_t trace_load(const uint8_t *bytes, size_t width)
{
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++) {
        value |= (uint64_t)bytes[i] << (8 * i);
    }
    return value;
}

static inline void trace_store(uint8_t *bytes, size_t width, uint64_t value)
{
    for (size_t i = 0; i < width; i++) {
        bytes[i] = (uint8_t)(value >> (8 * i));
    }
}

#endif
