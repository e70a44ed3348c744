#include "traces/records.h"

#include <assert.h>

#include "engine/base/memory.h"

static_assert((int)OUTCOME_RECORD_COUNT <= (int)SCHEDULE_RECORD_COUNT, "one history serves both");

enum {
    GAP_MAX_EXPONENT = 48
};

static uint8_t *write_number(uint8_t *next, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        *next++ = (uint8_t)(number | 0x80);
    }
    *next = (uint8_t)number;
    return next + 1;
}

static uint64_t fold_sign(uint64_t value)
{
    return value << 1 ^ (0 - (value >> 63));
}

static uint64_t unfold_sign(uint64_t number)
{
    return number >> 1 ^ (0 - (number & 1));
}

size_t record_write(struct record_history *history, const struct record *record,
                    uint8_t bytes[RECORD_MAX_BYTES])
{
    int64_t *last = history->fields[record->kind];
    uint8_t *next = bytes + 2;
    uint8_t changed = 0;
    for (size_t i = 0; i < RECORD_FIELDS; i++) {
        if (record->fields[i] != last[i]) {
            changed |= 1u << i;
            next = write_number(next, fold_sign((uint64_t)record->fields[i] - (uint64_t)last[i]));
            last[i] = record->fields[i];
        }
    }
    bytes[0] = (uint8_t)record->kind;
    bytes[1] = changed;
    return (size_t)(next - bytes);
}

bool record_read(struct record_history *history, struct stream_reader *reader, uint32_t kind_count,
                 struct record *record)
{
    uint64_t kind = 0;
    uint64_t changed = 0;
    if (!stream_read_number(reader, &kind) || !stream_read_number(reader, &changed)) {
        return false;
    }
    if (kind >= kind_count || changed >> RECORD_FIELDS != 0) {
        return stream_reject(reader, "a record of an unknown kind");
    }
    record->kind = (uint32_t)kind;
    int64_t *last = history->fields[kind];
    for (size_t i = 0; i < RECORD_FIELDS; i++) {
        uint64_t difference = 0;
        if ((changed >> i & 1) != 0 && !stream_read_number(reader, &difference)) {
            return false;
        }
        last[i] = (int64_t)((uint64_t)last[i] + unfold_sign(difference));
        record->fields[i] = last[i];
    }
    return true;
}

size_t call_body_max_bytes(const struct call *call)
{
    return 10 * (4 + call->argument_count + 3 * call->place_count);
}

size_t call_write_body(const struct call *call, uint8_t *bytes)
{
    uint8_t *next = write_number(bytes, call->kind);
    next = write_number(next, call->site);
    next = write_number(next, call->argument_count);
    for (size_t i = 0; i < call->argument_count; i++) {
        next = write_number(next, fold_sign((uint64_t)call->arguments[i]));
    }
    next = write_number(next, call->place_count);
    for (size_t i = 0; i < call->place_count; i++) {
        next = write_number(next, call->places[i].region);
        next = write_number(next, call->places[i].offset);
        next = write_number(next, call->places[i].memory_kind);
    }
    return (size_t)(next - bytes);
}

static uint64_t encode_gap(uint64_t gap_ns)
{
    uint64_t units = gap_ns / GAP_UNIT_NS;
    uint64_t exponent = 0;
    for (; units >> (GAP_MANTISSA_BITS + 1) != 0 && exponent < GAP_MAX_EXPONENT; units >>= 1) {
        exponent++;
    }
    return (exponent << GAP_MANTISSA_BITS) + units;
}

size_t call_write_gap(uint64_t gap_ns, uint8_t bytes[CALL_TAIL_MAX_BYTES])
{
    return (size_t)(write_number(bytes, encode_gap(gap_ns)) - bytes);
}

static uint64_t decode_gap(uint64_t code)
{
    uint64_t high = min_size(code >> GAP_MANTISSA_BITS, GAP_MAX_EXPONENT + 1);
    uint64_t exponent = high > 0 ? high - 1 : 0;
    return ((code - (exponent << GAP_MANTISSA_BITS)) << exponent) * GAP_UNIT_NS;
}

uint64_t call_round_gap(uint64_t gap_ns, uint64_t *carry_ns)
{
    uint64_t most_added_ns = (gap_ns >> GAP_MANTISSA_BITS) + GAP_UNIT_NS;
    uint64_t rounded_ns = decode_gap(encode_gap(gap_ns + min_size(*carry_ns, most_added_ns)));
    *carry_ns += gap_ns - rounded_ns;
    return rounded_ns;
}

size_t call_write_repeats(uint64_t count, uint8_t bytes[CALL_TAIL_MAX_BYTES])
{
    return (size_t)(write_number(write_number(bytes, CALL_NONE), count) - bytes);
}

static bool read_arguments(struct call_reader *calls, struct stream_reader *reader)
{
    uint64_t count = 0;
    if (!stream_read_number(reader, &count)) {
        return false;
    }
    if (count > CALL_MAX_ARGUMENTS) {
        return stream_reject(reader, "a call with too many arguments");
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t number = 0;
        if (!stream_read_number(reader, &number)) {
            return false;
        }
        if (i == calls->capacity) {
            calls->capacity = max_size(16, 2 * i);
            calls->arguments = memory_resize(calls->arguments, calls->capacity, sizeof(int64_t));
        }
        calls->arguments[i] = (int64_t)unfold_sign(number);
    }
    calls->call.arguments = calls->arguments;
    calls->call.argument_count = count;
    return true;
}

static bool read_places(struct call *call, struct stream_reader *reader)
{
    uint64_t count = 0;
    if (!stream_read_number(reader, &count)) {
        return false;
    }
    if (count > CALL_MAX_PLACES) {
        return stream_reject(reader, "a call with too many buffers");
    }
    for (call->place_count = 0; call->place_count < count; call->place_count++) {
        struct call_place *place = &call->places[call->place_count];
        uint64_t memory_kind = 0;
        if (!stream_read_number(reader, &place->region) ||
            !stream_read_number(reader, &place->offset) ||
            !stream_read_number(reader, &memory_kind)) {
            return false;
        }
        place->memory_kind = (uint8_t)memory_kind;
    }
    return true;
}

static bool read_repeats(struct call_reader *calls, struct stream_reader *reader)
{
    if (!stream_read_number(reader, &calls->repeats)) {
        return false;
    }
    if (calls->repeats == 0 || calls->call.kind == CALL_NONE) {
        return stream_reject(reader, "a repeat of nothing");
    }
    calls->repeats--;
    calls->call.gap_ns = 0;
    return true;
}

bool call_read(struct call_reader *calls, struct stream_reader *reader)
{
    if (calls->repeats > 0) {
        calls->repeats--;
        return true;
    }
    uint64_t kind = 0;
    if (!stream_read_number(reader, &kind)) {
        return false;
    }
    if (kind == CALL_NONE) {
        return read_repeats(calls, reader);
    }
    if (kind > UINT16_MAX || call_name((enum call_kind)kind) == NULL) {
        return stream_reject(reader, "a call that this version does not know");
    }
    uint64_t site = 0;
    uint64_t gap = 0;
    if (!stream_read_number(reader, &site) || !read_arguments(calls, reader) ||
        !read_places(&calls->call, reader) || !stream_read_number(reader, &gap)) {
        return false;
    }
    calls->call.kind = (enum call_kind)kind;
    calls->call.site = (uint32_t)site;
    calls->call.gap_ns = decode_gap(gap);
    return true;
}
