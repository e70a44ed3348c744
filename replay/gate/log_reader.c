#include "replay/gate/log_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/gate/park.h"

struct log_reader {
    struct stream_reader streams[STREAM_COUNT];
    bool more[STREAM_COUNT];
    bool unfinished; /* Still counted in logs_unfinished. */
    struct call_reader calls;
    struct record records[STREAM_COUNT];
    struct record_history histories[STREAM_COUNT];
    struct hangar_error error;
};

static void open_stream(struct stream_reader *reader, const struct board *board,
                        const struct board_log *log, enum stream stream, struct hangar_error *error)
{
    stream_reader_init(reader, board->job.trace_fd, board_at(board, log->blocks[stream]),
                       log->block_counts[stream], error);
}

static void check_stream(const struct stream_reader *reader)
{
    if (reader->failed) {
        gate_fail(FAILURE_BAD_TRACE, 2, "%s", reader->error->text);
    }
}

static bool is_count(enum stream stream, const struct record *record)
{
    return record->kind == (stream == STREAM_OUTCOMES ? OUTCOME_NOTHING_FOUND : SCHEDULE_MISSES);
}

/* Wildcard matches stand wherever they happened, and are not steps of the thread. */
static bool read_step(struct log_reader *reader, enum stream stream)
{
    struct record *record = &reader->records[stream];
    uint32_t kinds = stream == STREAM_OUTCOMES ? OUTCOME_RECORD_COUNT : SCHEDULE_RECORD_COUNT;
    do {
        if (!record_read(&reader->histories[stream], &reader->streams[stream], kinds, record)) {
            return false;
        }
    } while (stream == STREAM_OUTCOMES && record->kind == OUTCOME_WILDCARD);
    return !is_count(stream, record) || record->fields[0] > 0 ||
           stream_reject(&reader->streams[stream], "a count of nothing");
}

static void advance(struct log_reader *reader, enum stream stream)
{
    reader->more[stream] = stream == STREAM_CALLS
                               ? call_read(&reader->calls, &reader->streams[stream])
                               : read_step(reader, stream);
    check_stream(&reader->streams[stream]);
}

static void note_if_finished(struct gate_thread *self)
{
    struct log_reader *reader = self->reader;
    if (!reader->unfinished || reader->more[STREAM_CALLS] || reader->more[STREAM_OUTCOMES] ||
        reader->more[STREAM_SCHEDULE]) {
        return;
    }
    reader->unfinished = false;
    self->rank->board->logs_unfinished--;
    if (--self->rank->record->logs_unfinished == 0) {
        gate_wake_awaiting(self->rank, self->rank->record);
    }
}

void log_reader_open(struct gate_thread *self)
{
    const struct board *board = self->rank->board;
    struct log_reader *reader = memory_zeroed(1, sizeof(*reader));
    self->reader = reader;
    board_for_each (const struct board_log, log, board, self->rank->record->logs) {
        if (log->thread != self->record->id) {
            continue;
        }
        reader->unfinished = true;
        enum stream last = board->job.forcing == JOB_EXACT ? STREAM_SCHEDULE : STREAM_OUTCOMES;
        for (enum stream stream = STREAM_CALLS; stream <= last; stream++) {
            open_stream(&reader->streams[stream], board, log, stream, &reader->error);
            advance(reader, stream);
        }
        note_if_finished(self);
        return;
    }
}

void log_reader_close(struct gate_thread *self)
{
    struct log_reader *reader = self->reader;
    if (reader != NULL) {
        for (size_t stream = 0; stream < STREAM_COUNT; stream++) {
            stream_reader_fini(&reader->streams[stream]);
        }
        free(reader->calls.arguments);
        free(reader);
        self->reader = NULL;
    }
}

enum {
    PAGE_MATCHES = 32
};

/* A long run has millions of matches, and their names are consecutive. */
struct match_page {
    uint32_t known; /* A bit for each. */
    int32_t matches[PAGE_MATCHES][2];
};

static void note_match(struct gate_rank *rank, uint64_t name, int32_t source, int32_t tag)
{
    struct match_page *page = map_get(&rank->wildcards, name / PAGE_MATCHES);
    if (page == NULL) {
        page = memory_zeroed(1, sizeof(*page));
        map_put(&rank->wildcards, name / PAGE_MATCHES, page);
    }
    page->known |= UINT32_C(1) << (name % PAGE_MATCHES);
    page->matches[name % PAGE_MATCHES][0] = source;
    page->matches[name % PAGE_MATCHES][1] = tag;
}

const int32_t *log_reader_wildcard(const struct gate_rank *rank, uint64_t name)
{
    const struct match_page *page = map_get(&rank->wildcards, name / PAGE_MATCHES);
    bool known = page != NULL && (page->known >> (name % PAGE_MATCHES) & 1) != 0;
    return known ? page->matches[name % PAGE_MATCHES] : NULL;
}

void log_reader_load_wildcards(struct gate_rank *rank)
{
    board_for_each (const struct board_log, log, rank->board, rank->record->logs) {
        struct hangar_error error;
        struct stream_reader reader;
        struct record_history history = {0};
        struct record record;
        open_stream(&reader, rank->board, log, STREAM_OUTCOMES, &error);
        while (record_read(&history, &reader, OUTCOME_RECORD_COUNT, &record)) {
            if (record.kind == OUTCOME_WILDCARD) {
                uint64_t name =
                    wildcard_name((uint64_t)record.fields[0], (uint64_t)record.fields[1]);
                note_match(rank, name, (int32_t)record.fields[2], (int32_t)record.fields[3]);
            }
        }
        check_stream(&reader);
    }
}

void log_await_open(struct gate_thread *self)
{
    self->record->at_gate = true;
    while (park_prepare(self), !self->rank->board->open) {
        park_describe(self, WAIT_LOG_END);
        park_sleep(self, NULL);
    }
    park_finish(self);
}

static void describe_outcome(const struct record *record, char *text, size_t capacity)
{
    static const char *const names[OUTCOME_RECORD_COUNT] = {
        [OUTCOME_NOTHING_FOUND] = "a test or probe found nothing",
        [OUTCOME_CLOCK] = "read a clock",
        [OUTCOME_RANDOM] = "drew a random number",
        [OUTCOME_SYNC] = "synchronised with the program's other threads",
        [OUTCOME_SLEEP] = "slept",
    };
    if (record->kind == OUTCOME_FOUND) {
        snprintf(text, capacity, "found index=%" PRId64 " source=%" PRId64 " tag=%" PRId64,
                 record->fields[0], record->fields[1], record->fields[2]);
    } else {
        snprintf(text, capacity, "%s", names[record->kind]);
    }
}

static void describe_step(const struct record *record, char *text, size_t capacity)
{
    static const char *const names[SCHEDULE_FIRST_FACT] = {
        [SCHEDULE_MISSES] = "polled and found nothing",
        [SCHEDULE_HIT] = "polled and found something",
        [SCHEDULE_LOCK] = "took a lock of the engine",
        [SCHEDULE_WOKEN] = "ended a wait",
        [SCHEDULE_CHOICE] = "made a choice in a transport",
    };
    if (record->kind >= SCHEDULE_FIRST_FACT) {
        fact_format(record->kind - SCHEDULE_FIRST_FACT, record->fields, text, capacity);
    } else if (record->kind == SCHEDULE_EVENT) {
        snprintf(text, capacity, "handled an event from peer %" PRId64, record->fields[2]);
    } else {
        snprintf(text, capacity, "%s", names[record->kind]);
    }
}

void log_mismatch(enum stream stream, const struct record *recorded, const char *step)
{
    char text[BOARD_TEXT_BYTES];
    (stream == STREAM_OUTCOMES ? describe_outcome : describe_step)(recorded, text, sizeof(text));
    gate_diverge(stream == STREAM_OUTCOMES ? "an outcome differs" : "the engine took another step",
                 text, step);
}

/* The stream that the step needs is used up, yet the recorded thread went on. */
static _Noreturn void diverge_past_end(const struct log_reader *reader, const char *step)
{
    if (reader->more[STREAM_CALLS]) {
        char text[BOARD_TEXT_BYTES];
        call_format(&reader->calls.call, text, sizeof(text));
        gate_diverge("the thread took a step that was not recorded", text, step);
    }
    enum stream stream = reader->more[STREAM_SCHEDULE] ? STREAM_SCHEDULE : STREAM_OUTCOMES;
    log_mismatch(stream, &reader->records[stream], step);
}

enum expectation {
    EXPECT_NOTHING,
    EXPECT_RECORD,
    EXPECT_MISSING
};

static enum expectation expect(struct gate_thread *self, enum stream stream)
{
    const struct board *board = self->rank->board;
    gate_stop_if_frozen(self);
    if (board->open || (stream == STREAM_SCHEDULE && board->job.forcing != JOB_EXACT)) {
        return EXPECT_NOTHING;
    }
    if (self->reader->more[stream]) {
        return EXPECT_RECORD;
    }
    if (self->reader->unfinished) {
        return EXPECT_MISSING;
    }
    log_await_open(self);
    return EXPECT_NOTHING;
}

const struct record *log_expect(struct gate_thread *self, enum stream stream, const char *step)
{
    enum expectation expectation = expect(self, stream);
    if (expectation == EXPECT_MISSING) {
        diverge_past_end(self->reader, step);
    }
    return expectation == EXPECT_RECORD ? &self->reader->records[stream] : NULL;
}

const struct call *log_expect_call(struct gate_thread *self, const struct call *seen)
{
    enum expectation expectation = expect(self, STREAM_CALLS);
    if (expectation == EXPECT_MISSING) {
        char text[BOARD_TEXT_BYTES];
        call_format(seen, text, sizeof(text));
        diverge_past_end(self->reader, text);
    }
    return expectation == EXPECT_RECORD ? &self->reader->calls.call : NULL;
}

const struct call *log_next_call(struct gate_thread *self)
{
    return self->reader->more[STREAM_CALLS] ? &self->reader->calls.call : NULL;
}

void log_consume(struct gate_thread *self, enum stream stream)
{
    struct log_reader *reader = self->reader;
    struct record *record = &reader->records[stream];
    if (stream != STREAM_CALLS && is_count(stream, record) && --record->fields[0] > 0) {
        return;
    }
    advance(reader, stream);
    note_if_finished(self);
}
