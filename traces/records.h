/* The records inside the three streams, written and read side by side. docs/trace-streams.md
 * specifies them. A stream that stops inside a record ends before that record. */
#ifndef HANGAR_TRACES_RECORDS_H
#define HANGAR_TRACES_RECORDS_H

#include "engine/base/calls.h"
#include "engine/base/facts.h"
#include "traces/stream.h"

/* ---- Outcomes and schedule: a kind and some integers. ---- */

/* Part of the trace format: only append. */
enum outcome_record {
    OUTCOME_NOTHING_FOUND, /* count of tests or probes in a row */
    OUTCOME_FOUND,         /* index, source, tag */
    OUTCOME_WILDCARD,      /* posting thread, its ordinal, source, tag */
    OUTCOME_CLOCK,         /* nanoseconds */
    OUTCOME_RANDOM,        /* value */
    OUTCOME_SYNC,          /* turns that other threads took since this one's last, result */
    OUTCOME_SLEEP,         /* nanoseconds asked for, result */
    OUTCOME_RECORD_COUNT
};

/* These belong to the protocol revision. */
enum schedule_record {
    SCHEDULE_MISSES, /* count of polls and glances in a row that found nothing */
    SCHEDULE_HIT,
    SCHEDULE_LOCK,  /* turns that other threads took since this one's last */
    SCHEDULE_EVENT, /* turns likewise, source, peer, channel, kind */
    SCHEDULE_WOKEN,
    SCHEDULE_CHOICE, /* enum choice_kind, value */
    SCHEDULE_FIRST_FACT,
    SCHEDULE_RECORD_COUNT = SCHEDULE_FIRST_FACT + FACT_KIND_COUNT
};

enum {
    RECORD_FIELDS = FACT_MAX_FIELDS,
    RECORD_MAX_BYTES = 2 + 10 * RECORD_FIELDS
};

struct record {
    uint32_t kind;
    int64_t fields[RECORD_FIELDS];
};

/* A record stores how it differs from the last of its kind. All zeroes at a stream's start. */
struct record_history {
    int64_t fields[SCHEDULE_RECORD_COUNT][RECORD_FIELDS];
};

size_t record_write(struct record_history *history, const struct record *record,
                    uint8_t bytes[RECORD_MAX_BYTES]);
bool record_read(struct record_history *history, struct stream_reader *reader, uint32_t kind_count,
                 struct record *record);

/* ---- Calls. ---- */

enum {
    CALL_MAX_ARGUMENTS = 1 << 24,
    CALL_TAIL_MAX_BYTES = 11
};

/* A gap keeps five significant bits of its units, so that regular runs compress. */
enum {
    GAP_UNIT_NS = 256,
    GAP_MANTISSA_BITS = 4
};

struct call_reader {
    struct call call;
    int64_t *arguments;
    size_t capacity;
    uint64_t repeats;
};

/* A call is its body and then its gap. Two calls with equal bodies are the same call. */
size_t call_body_max_bytes(const struct call *call);
size_t call_write_body(const struct call *call, uint8_t *bytes);
size_t call_write_gap(uint64_t gap_ns, uint8_t bytes[CALL_TAIL_MAX_BYTES]);

/* The gap to write for one that was measured. What the coding drops is kept in `*carry_ns` and
 * added to later gaps, a little to each, so that a thread's gaps add up to its real time. */
uint64_t call_round_gap(uint64_t gap_ns, uint64_t *carry_ns);

/* Stands for `count` more of the call before it. */
size_t call_write_repeats(uint64_t count, uint8_t bytes[CALL_TAIL_MAX_BYTES]);

/* Reads into calls->call, giving repeats one by one. */
bool call_read(struct call_reader *calls, struct stream_reader *reader);

#endif
