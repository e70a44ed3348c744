#include "replay/gate/log_writer.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

enum {
    FULL_RING_PAUSE_NS = 200000,
    PREFETCH_BYTES = 256
};

struct call_body {
    uint8_t *bytes;
    size_t length, capacity;
};

struct log_writer {
    struct record_history histories[STREAM_COUNT];
    struct call_body body, last_body;
    bool last_call_found_nothing;
    uint64_t repeats, misses, nothing_found;
    int64_t returned_ns;
    uint64_t gap_carry_ns;
};

struct log_writer *log_writer_create(void)
{
    struct log_writer *writer = memory_zeroed(1, sizeof(*writer));
    writer->returned_ns = -1;
    return writer;
}

void log_writer_destroy(struct log_writer *writer)
{
    if (writer != NULL) {
        free(writer->body.bytes);
        free(writer->last_body.bytes);
        free(writer);
    }
}

/* An exact replay that is itself recorded stops where its digest does. */
static struct log_writer *writer_of(const struct gate_thread *self)
{
    const struct board *board = self->board;
    return board->job.forcing == JOB_EXACT && board->open ? NULL : self->writer;
}

SLOW_PATH static void append_in_pieces(struct gate_thread *self, enum stream stream,
                                       const uint8_t *bytes, size_t count)
{
    struct board *board = self->rank->board;
    struct board_ring *ring = &self->record->rings[stream];
    size_t capacity = board->job.ring_bytes;
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    while (count > 0) {
        size_t at = written & (capacity - 1);
        size_t room = capacity - (written - ring->drained);
        size_t piece = min_size(count, min_size(room, capacity - at));
        if (piece == 0) {
            world_pause_real_ns(FULL_RING_PAUSE_NS);
            continue;
        }
        memcpy((char *)board + ring->bytes + at, bytes, piece);
        bytes += piece;
        count -= piece;
        written += piece;
        atomic_store_explicit(&ring->written, written, memory_order_release);
    }
}

/* Where the stream goes on, if that many bytes fit there in one piece; or NULL. */
static inline uint8_t *room_for(const struct gate_thread *self, enum stream stream, size_t count)
{
    const struct board_ring *ring = &self->record->rings[stream];
    size_t capacity = self->board->job.ring_bytes;
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    size_t at = written & (capacity - 1);
    /* The launcher has read these lines since they were last written. */
    __builtin_prefetch((uint8_t *)self->board + ring->bytes + at + PREFETCH_BYTES, 1);
    bool fits = at + count <= capacity && written + count - ring->drained <= capacity;
    return fits ? (uint8_t *)self->board + ring->bytes + at : NULL;
}

static inline void advance(const struct gate_thread *self, enum stream stream, size_t count)
{
    _Atomic(uint64_t) *written = &self->record->rings[stream].written;
    uint64_t before = atomic_load_explicit(written, memory_order_relaxed);
    atomic_store_explicit(written, before + count, memory_order_release);
}

static void append(struct gate_thread *self, enum stream stream, const uint8_t *bytes, size_t count)
{
    uint8_t *room = room_for(self, stream, count);
    if (room == NULL) {
        append_in_pieces(self, stream, bytes, count);
        return;
    }
    memcpy(room, bytes, count);
    advance(self, stream, count);
}

/* A record that is written, in the ring itself if there is room, and is not yet in the stream. */
struct draft {
    uint8_t *in_ring;
    size_t count;
    uint8_t aside[RECORD_MAX_BYTES];
};

static inline void draft_write(struct gate_thread *self, enum stream stream,
                               const struct record *record, struct draft *draft)
{
    draft->in_ring = room_for(self, stream, RECORD_MAX_BYTES);
    draft->count = record_write(&self->writer->histories[stream], record,
                                draft->in_ring != NULL ? draft->in_ring : draft->aside);
}

static inline void draft_append(struct gate_thread *self, enum stream stream,
                                const struct draft *draft)
{
    if (draft->in_ring != NULL) {
        advance(self, stream, draft->count);
    } else {
        append_in_pieces(self, stream, draft->aside, draft->count);
    }
}

static void append_record(struct gate_thread *self, enum stream stream, const struct record *record)
{
    struct draft draft;
    draft_write(self, stream, record, &draft);
    draft_append(self, stream, &draft);
}

SLOW_PATH static void append_counts(struct gate_thread *self, struct log_writer *writer)
{
    if (writer->repeats > 0) {
        uint8_t bytes[CALL_TAIL_MAX_BYTES];
        append(self, STREAM_CALLS, bytes, call_write_repeats(writer->repeats, bytes));
    }
    if (writer->misses > 0) {
        append_record(self, STREAM_SCHEDULE,
                      &(struct record){SCHEDULE_MISSES, {(int64_t)writer->misses}});
    }
    if (writer->nothing_found > 0) {
        append_record(self, STREAM_OUTCOMES,
                      &(struct record){OUTCOME_NOTHING_FOUND, {(int64_t)writer->nothing_found}});
    }
    writer->repeats = writer->misses = writer->nothing_found = 0;
}

static inline void flush_counts(struct gate_thread *self, struct log_writer *writer)
{
    if ((writer->repeats | writer->misses | writer->nothing_found) != 0) {
        append_counts(self, writer);
    }
}

static void encode_body(struct call_body *body, const struct call *call)
{
    size_t needed = call_body_max_bytes(call) + CALL_TAIL_MAX_BYTES;
    if (body->capacity < needed) {
        body->capacity = 2 * needed;
        body->bytes = memory_resize(body->bytes, body->capacity, 1);
    }
    body->length = call_write_body(call, body->bytes);
}

void log_call(struct gate_thread *self, struct call *call)
{
    struct log_writer *writer = writer_of(self);
    if (writer == NULL) {
        return;
    }
    encode_body(&writer->body, call);
    struct call_body body = writer->body;
    bool repeated = writer->last_call_found_nothing && body.length == writer->last_body.length &&
                    memcmp(body.bytes, writer->last_body.bytes, body.length) == 0;
    writer->last_call_found_nothing = false;
    if (repeated) {
        writer->repeats++;
        return;
    }
    flush_counts(self, writer);
    if (!self->rank->board->job.played && writer->returned_ns >= 0) {
        call->gap_ns = call_round_gap((uint64_t)(world_compute_clock_ns() - writer->returned_ns),
                                      &writer->gap_carry_ns);
    }
    append(self, STREAM_CALLS, body.bytes,
           body.length + call_write_gap(call->gap_ns, body.bytes + body.length));
    writer->body = writer->last_body;
    writer->last_body = body;
}

void log_call_returned(struct gate_thread *self)
{
    self->writer->returned_ns = world_compute_clock_ns();
}

void log_record(struct gate_thread *self, enum stream stream, const struct record *record)
{
    struct log_writer *writer = writer_of(self);
    if (writer != NULL) {
        flush_counts(self, writer);
        append_record(self, stream, record);
    }
}

void log_nothing_found(struct gate_thread *self)
{
    if (self->writer != NULL) {
        self->writer->nothing_found++;
        self->writer->last_call_found_nothing = true;
    }
}

void log_miss(struct gate_thread *self)
{
    if (self->writer != NULL) {
        self->writer->misses++;
    }
}

void log_fact(struct gate_thread *self, const struct record *fact, uint64_t digest)
{
    struct board_thread *record = self->record;
    struct log_writer *writer = writer_of(self);
    if (writer == NULL) {
        log_publish_digest(self, digest);
        return;
    }
    flush_counts(self, writer);
    struct draft draft;
    draft_write(self, STREAM_SCHEDULE, fact, &draft);
    /* In this order, board_digest() is right wherever the process is killed. */
    uint64_t position = record->rings[STREAM_SCHEDULE].written + draft.count;
    atomic_store_explicit(&record->digest_before, self->digest, memory_order_release);
    atomic_store_explicit(&record->digest_position, position, memory_order_release);
    log_publish_digest(self, digest);
    draft_append(self, STREAM_SCHEDULE, &draft);
}
