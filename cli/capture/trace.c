#include "cli/capture/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/text.h"
#include "traces/records.h"
#include "traces/writer.h"

enum {
    BLOCK_BYTES = 1 << 20,
    REGION_BITS = 24,
    THREAD_MULTIPLE = 3,
    SEMAPHORE_BYTES = 32,
    PLAIN_WAIT = 1,
    HEADER_BYTES = 64, /* An eager limit includes the message's header. */
    LEAST_GUESSED_LIMIT = 64 << 10,
    MOST_GUESSED_LIMIT = 4 << 20,
};

/* ---- The header. ---- */

bool capture_knows_limits(const struct capture_logs *logs)
{
    const uint64_t *limits = logs->threads[0].head.eager_limits;
    return limits[CAPTURE_SELF] != 0 &&
           (logs->rank_count == 1 || limits[CAPTURE_VADER] != 0 || limits[CAPTURE_TCP] != 0);
}

/* Where the library's limit is not known, any of its sends may have been buffered. */
static uint64_t guess_limit(const struct capture_logs *logs)
{
    uint64_t limit = LEAST_GUESSED_LIMIT;
    for (size_t i = 0; i < logs->count; i++) {
        limit = max_size(limit, logs->threads[i].head.largest_send_bytes + HEADER_BYTES);
    }
    return min_size(limit, MOST_GUESSED_LIMIT);
}

static json_t *describe_parameters(const struct capture_logs *logs)
{
    json_t *parameters = json_object();
    struct text btls = {0};
    for (enum capture_btl btl = 0; btl < CAPTURE_BTLS; btl++) {
        uint64_t limit = capture_knows_limits(logs) ? logs->threads[0].head.eager_limits[btl]
                         : btl != CAPTURE_VADER     ? guess_limit(logs)
                                                    : 0;
        if (limit != 0) {
            char name[32];
            snprintf(name, sizeof(name), "btl_%s_eager_limit", capture_btl_name(btl));
            json_object_set_new(parameters, name, json_sprintf("%" PRIu64, limit));
            text_add(&btls, "%s%s", btls.length > 0 ? "," : "", capture_btl_name(btl));
        }
    }
    json_object_set_new(parameters, "btl", text_take(&btls));
    return parameters;
}

static uint32_t place_on(struct trace_header *header, const char *given)
{
    const char *name = trace_host_name_is_valid(given) ? given : "unnamed";
    uint32_t host = 0;
    while (host < header->host_count && strcmp(header->hosts[host].name, name) != 0) {
        host++;
    }
    if (host == header->host_count) {
        header->hosts = memory_resize(header->hosts, ++header->host_count, sizeof(struct job_host));
        snprintf(header->hosts[host].name, sizeof(header->hosts[host].name), "%s", name);
    }
    return host;
}

static struct trace_header describe_job(const struct capture_logs *logs)
{
    const struct capture_head *first = &logs->threads[0].head;
    struct trace_header header = {.rank_count = logs->rank_count,
                                  .program_count = 1,
                                  .placement = memory_zeroed(logs->rank_count, sizeof(uint32_t)),
                                  .programs = memory_zeroed(1, sizeof(struct trace_program)),
                                  .parameters = describe_parameters(logs)};
    snprintf(header.world, sizeof(header.world), "%s", first->library);
    header.programs[0].rank_count = logs->rank_count;
    trace_program_set_command(&header.programs[0], first->program, NULL, 0);
    for (size_t i = 0; i < logs->count; i++) {
        header.placement[logs->threads[i].rank] = place_on(&header, logs->threads[i].head.host);
    }
    return header;
}

/* ---- A thread's streams. ---- */

struct block {
    uint8_t *bytes;
    size_t length, capacity;
};

struct translation {
    struct trace_writer *writer;
    const struct capture_logs *logs;
    const struct thread_log *log; /* The rank's other threads follow its first. */
    const struct thread_survey *survey;
    struct map *regions;                          /* The rank's. */
    const struct handover_step *step, *steps_end; /* The rank's that are still to come. */
    const json_t *guesses;
    uint32_t thread_count, threads_created;
    bool *joined;
    const struct capture_story *story;
    bool follows_gap; /* What comes now is the thread's latest calls. */
    uint64_t requests;
    struct block blocks[STREAM_COUNT];
    struct record_history history;
};

static void flush(struct translation *out, enum stream stream)
{
    struct block *block = &out->blocks[stream];
    for (size_t done = 0; done < block->length; done += BLOCK_BYTES) {
        trace_writer_add_block(out->writer, out->log->rank, out->log->thread, stream,
                               block->bytes + done, min_size(BLOCK_BYTES, block->length - done));
    }
    block->length = 0;
}

static struct block *make_room(struct translation *out, enum stream stream, size_t bytes)
{
    struct block *block = &out->blocks[stream];
    if (block->length + bytes > BLOCK_BYTES && !out->follows_gap) {
        flush(out, STREAM_OUTCOMES); /* A replay needs those of every call that is kept. */
        flush(out, stream);
    }
    if (block->length + bytes > block->capacity) {
        block->capacity = 2 * (block->length + bytes);
        block->bytes = memory_resize(block->bytes, block->capacity, 1);
    }
    return block;
}

static void put_call(struct translation *out, const struct call *call)
{
    struct block *block =
        make_room(out, STREAM_CALLS, call_body_max_bytes(call) + CALL_TAIL_MAX_BYTES);
    block->length += call_write_body(call, block->bytes + block->length);
    block->length += call_write_gap(call->gap_ns, block->bytes + block->length);
}

static void put_outcome(struct translation *out, const struct record *record)
{
    struct block *block = make_room(out, STREAM_OUTCOMES, RECORD_MAX_BYTES);
    block->length += record_write(&out->history, record, block->bytes + block->length);
}

/* Each ordered pair of threads has a semaphore. No buffer is mistaken for one. */
static void put_step(struct translation *out, const struct handover_step *step)
{
    struct call call = {.kind = step->kind};
    bool waits = step->kind == CALL_SEM_WAIT, creates = step->kind == CALL_THREAD_CREATE;
    uint64_t from = waits ? step->other : step->thread, to = waits ? step->thread : step->other;
    const int64_t blocking = PLAIN_WAIT;
    if (!creates) {
        call.places[call.place_count++] =
            (struct call_place){1, .offset = (from * out->thread_count + to) * SEMAPHORE_BYTES};
        call.arguments = &blocking;
        call.argument_count = waits;
    }
    put_call(out, &call);
    put_outcome(out,
                &(struct record){OUTCOME_SYNC, {(int64_t)step->time, creates ? step->other : 0}});
    out->threads_created += creates;
}

/* What comes before the call at this offset. Thread 0 joins each other thread once it has exited.
 */
static void put_thread_calls(struct translation *out, uint64_t offset, bool finishing)
{
    while (out->step != out->steps_end && out->step->thread == out->log->thread &&
           out->step->offset <= offset) {
        put_step(out, out->step++);
    }
    for (int64_t thread = 1; thread < out->threads_created; thread++) {
        const struct capture_head *head = &out->log[thread].head;
        bool ended = head->state == CAPTURE_ENDED && head->ended_at <= offset;
        if (!out->joined[thread] && (ended || finishing)) {
            out->joined[thread] = true;
            put_call(out, &(struct call){CALL_THREAD_JOIN, .arguments = &thread, 1});
        }
    }
}

static struct call_place place_of(struct map *regions, uint64_t address)
{
    uint64_t window = address >> REGION_BITS;
    if (address == 0) {
        return (struct call_place){0};
    }
    if (map_get(regions, window) == NULL) {
        map_put(regions, window, (void *)((uintptr_t)regions->count + 1));
    }
    return (struct call_place){(uintptr_t)map_get(regions, window),
                               .offset = address - (window << REGION_BITS)};
}

/* Such a send waits for its receive as it is, and the report can then name the limit. */
static bool exceeds_limits(const struct capture_logs *logs, uint64_t bytes)
{
    bool exceeds = capture_knows_limits(logs);
    for (enum capture_btl btl = 0; btl < CAPTURE_BTLS; btl++) {
        exceeds = exceeds && bytes > logs->threads[0].head.eager_limits[btl];
    }
    return exceeds;
}

static bool starts_what_is_awaited(const struct translation *out, const struct call *call,
                                   uint64_t offset)
{
    for (size_t i = call->kind == CALL_MPI_START ? 1 : 3; i < call->argument_count; i++) {
        uint64_t ordinal = out->requests - (uint64_t)call->arguments[i];
        if (map_get(&out->survey->awaited, ordinal) != NULL &&
            (uintptr_t)map_get(&out->survey->starts, ordinal) == offset) {
            return true;
        }
    }
    return false;
}

static bool is_unreturned_send(const struct translation *out, const struct call *call,
                               uint64_t offset)
{
    uint32_t state = out->log->head.state;
    enum call_kind kind = call->kind;
    bool waits = thread_log_waits(out->log);
    if (kind == CALL_MPI_ISEND || kind == CALL_MPI_IRSEND) {
        return waits && map_get(&out->survey->awaited, out->requests) != NULL;
    }
    if (kind == CALL_MPI_START || kind == CALL_MPI_STARTALL) {
        return waits && starts_what_is_awaited(out, call, offset);
    }
    return state == CAPTURE_INSIDE && offset == out->survey->last_offset &&
           !exceeds_limits(out->logs, out->log->head.last_send_bytes) &&
           (kind == CALL_MPI_SEND || kind == CALL_MPI_RSEND || kind == CALL_MPI_SENDRECV ||
            kind == CALL_MPI_SENDRECV_REPLACE);
}

/* A guess is played as a recorded match. To try one, the thread also waits for that receive, so it
 * gets to its last call only if there is such a message. */
static void put_guesses(struct translation *out)
{
    for (size_t i = 0; i < json_array_size(out->guesses); i++) {
        const json_t *guess = json_array_get(out->guesses, i);
        if (field_integer(guess, "rank") != out->log->rank ||
            field_integer(guess, "thread") != out->log->thread) {
            continue;
        }
        put_outcome(
            out, &(struct record){OUTCOME_WILDCARD,
                                  {out->log->thread, field_integer(guess, "wildcard"),
                                   field_integer(guess, "source"), field_integer(guess, "tag")}});
        int64_t request = field_integer(guess, "on_trial");
        if (call_object_thread(request) == out->log->thread) {
            request = (int64_t)(out->requests - call_object_ordinal(request));
        }
        if (request != 0) {
            put_call(out, &(struct call){CALL_MPI_REQUEST_GET_STATUS,
                                         .arguments = (int64_t[]){0, request}, 2});
            put_outcome(out, &(struct record){.kind = OUTCOME_FOUND});
        }
    }
}

static void translate_call(struct translation *out, const struct log_cursor *cursor)
{
    struct call call = capture_survey_call(out->survey, cursor);
    int64_t *arguments = cursor->values + (call.arguments - cursor->values);
    for (; call.arguments > cursor->values + CAPTURE_CALL_FIELDS + call.place_count;
         call.place_count++) {
        call.places[call.place_count] = place_of(
            out->regions, (uint64_t)cursor->values[CAPTURE_CALL_FIELDS + call.place_count]);
    }
    if (!out->story->moving && is_unreturned_send(out, &call, cursor->offset)) {
        arguments[0] |= CALL_UNRETURNED_SEND;
    }
    if (call.kind == CALL_MPI_INIT_THREAD && call.argument_count == 2 && out->thread_count > 1) {
        arguments[1] = THREAD_MULTIPLE; /* Any of its threads may call, in a replay. */
    } else if (!out->follows_gap) {
        put_thread_calls(out, cursor->offset, call.kind == CALL_MPI_FINALIZE);
    }
    if (cursor->offset == out->survey->last_offset) {
        put_guesses(out);
    }
    out->requests += cursor->values[CAPTURE_MAKES_REQUEST] != 0;
    put_call(out, &call);
}

static void translate_outcome(struct translation *out, const struct log_cursor *cursor)
{
    struct record record = {.kind = (uint32_t)cursor->values[0]};
    memcpy(record.fields, cursor->values + 1, (cursor->count - 1) * sizeof(int64_t));
    put_outcome(out, &record);
}

const struct thread_log *capture_thread_ahead(const struct capture_logs *logs,
                                              const struct thread_log *log,
                                              const struct capture_story *story)
{
    if (story->moving || log->head.state != CAPTURE_OUTSIDE) {
        return NULL;
    }
    for (const struct thread_log *other = log - log->thread;
         other < logs->threads + logs->count && other->rank == log->rank; other++) {
        bool excludes = other->head.state == CAPTURE_INSIDE && !log->head.concurrent;
        if (excludes || (story->outlasted && thread_log_waits(other))) {
            return other;
        }
    }
    return NULL;
}

static void put_ending(struct translation *out, bool rank_finalizes)
{
    const struct capture_head *head = &out->log->head;
    bool ended = head->state == CAPTURE_ENDED && head->lost_errno == 0;
    const struct thread_log *ahead = capture_thread_ahead(out->logs, out->log, out->story);
    put_thread_calls(out, UINT64_MAX, ended);
    if (out->log->thread == 0 && ended) {
        put_call(out, &(struct call){CALL_EXIT, .arguments = (int64_t[]){0}, 1});
    } else if (out->log->thread == 0 && ahead != NULL) {
        put_call(out, &(struct call){CALL_THREAD_JOIN, .arguments = (int64_t[]){ahead->thread}, 1});
    } else if (out->log->thread > 0 && (ended || rank_finalizes || ahead != NULL)) {
        put_call(out, &(struct call){.kind = CALL_THREAD_EXIT});
    }
}

static void flush_start(struct translation *out)
{
    flush(out, STREAM_OUTCOMES);
    flush(out, STREAM_CALLS);
}

static void translate_entries(struct translation *out)
{
    struct log_cursor cursor;
    for (log_cursor_open(&cursor, out->logs, out->log); log_cursor_next(&cursor);) {
        if (cursor.follows_gap && !out->follows_gap) {
            flush_start(out);
            out->follows_gap = true;
        }
        if (cursor.type == ENTRY_CALL) {
            translate_call(out, &cursor);
        } else if (cursor.type == ENTRY_OUTCOME && !out->follows_gap) {
            translate_outcome(out, &cursor);
        }
    }
    log_cursor_close(&cursor);
}

static void translate_thread(struct translation *out, bool rank_finalizes)
{
    const struct block *calls = &out->blocks[STREAM_CALLS];
    out->joined = memory_zeroed(out->thread_count, sizeof(bool));
    translate_entries(out);
    if (!capture_has_gap(&out->log->head)) {
        put_ending(out, rank_finalizes);
    }
    if (!out->follows_gap) {
        flush_start(out);
    }
    if (capture_has_gap(&out->log->head)) {
        trace_writer_add_latest(out->writer, out->log->rank, out->log->thread, calls->bytes,
                                calls->length);
    }
    free(out->blocks[STREAM_OUTCOMES].bytes);
    free(calls->bytes);
    free(out->joined);
}

/* Returns how many threads the rank has. */
static uint32_t translate_rank(struct trace_writer *writer, const struct capture_survey *survey,
                               size_t first, const struct capture_story *story,
                               const json_t *guesses)
{
    const struct capture_logs *logs = survey->logs;
    struct map regions = {0};
    uint32_t count = 1;
    while (first + count < logs->count && logs->threads[first + count].thread != 0) {
        count++;
    }
    const struct handovers *handovers = &survey->threads[first].handovers;
    for (size_t i = first, step = 0; i < first + count; i++) {
        while (step < handovers->count && handovers->steps[step].thread < i - first) {
            step++;
        }
        struct translation out = {writer,
                                  logs,
                                  &logs->threads[i],
                                  &survey->threads[i],
                                  &regions,
                                  .guesses = guesses,
                                  count,
                                  .threads_created = 1,
                                  .story = story};
        if (step < handovers->count) {
            out.step = &handovers->steps[step];
            out.steps_end = &handovers->steps[handovers->count];
        }
        translate_thread(&out, survey->threads[first].last_kind == CALL_MPI_FINALIZE);
    }
    map_clear(&regions);
    return count;
}

enum hangar_status capture_trace_write(const struct capture_survey *survey,
                                       const struct capture_story *story, const json_t *result,
                                       const char *path, struct hangar_error *error)
{
    struct trace_header header = describe_job(survey->logs);
    struct trace_keeping keeping = {.max_bytes = survey->logs->threads[0].head.max_bytes};
    if (keeping.max_bytes == 0 && capture_logs_first_gap(survey->logs) != NULL) {
        keeping.max_bytes = INT64_MAX; /* So that every thread's latest calls are kept. */
    }
    const json_t *guesses = json_object_get(json_object_get(result, "capture"), "guesses");
    struct trace_writer *writer = trace_writer_open_keeping(path, &header, keeping, error);
    for (size_t first = 0; writer != NULL && first < survey->logs->count;) {
        first += translate_rank(writer, survey, first, story, guesses);
    }
    enum hangar_status status = writer != NULL
                                    ? trace_writer_finish(writer, survey->sites, result, error)
                                    : HANGAR_ERR_SYSTEM;
    trace_header_free(&header);
    return status;
}
