/* Checksums and compression would stop nearly every blind change at the door. This opens one
 * section, changes it and seals the file again, so a finding is a trace that any command takes. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "engine/base/memory.h"
#include "tests/fuzz/fuzz.h"
#include "traces/format.h"

enum {
    MOST_RAW_BYTES = 1 << 17,
    MOST_SECTIONS = 512,
    GROWTH_BYTES = 64,
};

static size_t draw(unsigned *seed, size_t choices)
{
    return (size_t)rand_r(seed) % choices;
}

static json_t *draw_value(unsigned *seed)
{
    static const char *const values[] = {
        "0",
        "1",
        "-1",
        "2",
        "65536",
        "2147483648",
        "9223372036854775807",
        "1e300",
        "null",
        "true",
        "[]",
        "{}",
        "[[]]",
        "[{}]",
        "-9223372036854775808",
        "\"\"",
        "\"%n%s\\u001b[2J\\u009b*/\\\\\"",
        "\"../..\"",
        "\"hang\"",
        "\"0\"",
    };
    return json_loads(values[draw(seed, ARRAY_LENGTH(values))], JSON_DECODE_ANY, NULL);
}

static void mutate_json(json_t *parent, unsigned *seed)
{
    size_t count = json_array_size(parent) + json_object_size(parent);
    size_t index = draw(seed, count);
    void *member = json_object_iter(parent);
    for (size_t i = 0; member != NULL && i < index; i++) {
        member = json_object_iter_next(parent, member);
    }
    json_t *child = member != NULL ? json_object_iter_value(member) : json_array_get(parent, index);
    if (json_array_size(child) + json_object_size(child) > 0 && draw(seed, 8) != 0) {
        mutate_json(child, seed);
    } else if (member != NULL) {
        json_object_iter_set_new(parent, member, draw_value(seed));
    } else if (draw(seed, 2) == 0) {
        json_array_append(parent, child);
    } else {
        json_array_set_new(parent, index, draw_value(seed));
    }
}

static size_t mutate_payload(uint8_t *raw, size_t length, unsigned *seed)
{
    json_t *json = json_loadb((const char *)raw, length, 0, NULL);
    size_t room = min_size(length + GROWTH_BYTES, MOST_RAW_BYTES);
    if (json_array_size(json) + json_object_size(json) > 0 && draw(seed, 4) != 0) {
        mutate_json(json, seed);
        length = min_size(json_dumpb(json, (char *)raw, room, JSON_COMPACT), room);
    } else {
        length = LLVMFuzzerMutate(raw, length, room);
    }
    json_decref(json);
    return length;
}

/* Where each whole section begins. */
static size_t find_sections(const uint8_t *bytes, size_t length, size_t *offsets)
{
    size_t count = 0;
    for (size_t offset = TRACE_PREAMBLE_BYTES;
         count < MOST_SECTIONS && offset + TRACE_HEAD_BYTES <= length;) {
        offsets[count] = offset;
        offset += TRACE_HEAD_BYTES + (size_t)trace_section_decode(bytes + offset).stored_bytes;
        count += offset <= length;
    }
    return count;
}

static void seal(uint8_t *bytes, size_t length)
{
    size_t offsets[MOST_SECTIONS];
    size_t count = find_sections(bytes, length, offsets);
    uint64_t chain = trace_checksum(bytes, TRACE_PREAMBLE_BYTES);
    for (size_t i = 0; i < count; i++) {
        uint8_t *head = bytes + offsets[i];
        struct trace_section section = trace_section_decode(head);
        section.payload_checksum = trace_checksum(head + TRACE_HEAD_BYTES, section.stored_bytes);
        trace_section_encode(&section, chain, head);
        chain = section.chain;
    }
}

/* `length` and `capacity` count from the section's head. Returns the new length. */
static size_t mutate_section(uint8_t *head, size_t length, size_t capacity, unsigned *seed)
{
    static uint8_t raw[MOST_RAW_BYTES];
    static uint8_t stored[ZSTD_COMPRESSBOUND(MOST_RAW_BYTES)];
    struct trace_section section = trace_section_decode(head);
    uint8_t *payload = head + TRACE_HEAD_BYTES;
    size_t raw_bytes = ZSTD_decompress(raw, sizeof(raw), payload, section.stored_bytes);
    raw_bytes = mutate_payload(raw, ZSTD_isError(raw_bytes) ? 0 : raw_bytes, seed);
    size_t stored_bytes = ZSTD_compress(stored, sizeof(stored), raw, raw_bytes, 1);
    size_t rest = length - TRACE_HEAD_BYTES - section.stored_bytes;
    if (TRACE_HEAD_BYTES + stored_bytes + rest > capacity) {
        return length;
    }
    memmove(payload + stored_bytes, payload + section.stored_bytes, rest);
    memcpy(payload, stored, stored_bytes);
    section.stored_bytes = (uint32_t)stored_bytes;
    section.raw_bytes = (uint32_t)raw_bytes;
    trace_section_encode(&section, 0, head);
    return TRACE_HEAD_BYTES + stored_bytes + rest;
}

size_t fuzz_mutate_trace(uint8_t *bytes, size_t length, size_t capacity, unsigned seed)
{
    size_t offsets[MOST_SECTIONS];
    size_t count = find_sections(bytes, length, offsets);
    if (count == 0) {
        return LLVMFuzzerMutate(bytes, length, capacity);
    }
    size_t offset = offsets[draw(&seed, count)];
    if (draw(&seed, 10) == 0) {
        LLVMFuzzerMutate(bytes + offset, TRACE_HEAD_BYTES, TRACE_HEAD_BYTES);
    } else {
        length = offset + mutate_section(bytes + offset, length - offset, capacity - offset, &seed);
    }
    seal(bytes, length);
    return length;
}
