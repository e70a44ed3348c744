#include "cli/partial_trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/support/layout.h"
#include "cli/support/report.h"
#include "cli/trace_input.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/phrase.h"
#include "traces/records.h"
#include "traces/staged_file.h"

enum {
    BRIEF_CALLS = 3,
    FULL_CALLS = 100,
    BRIEF_THREADS = 4,
    SHOWN_ARGUMENTS = 1 << 16
};

bool partial_trace_open(struct trace *trace, const char *path)
{
    struct path unfinished;
    snprintf(unfinished.text, sizeof(unfinished.text), "%s" STAGED_FILE_SUFFIX, path);
    bool has_unfinished = access(unfinished.text, F_OK) == 0;
    if (has_unfinished && access(path, F_OK) != 0) {
        report_notice("%s was never finished; reading %s", path, unfinished.text);
        path = unfinished.text;
    } else if (has_unfinished) {
        report_notice("reading %s; another recording, which was never finished, is in %s", path,
                      unfinished.text);
    }
    return trace_input_open(trace, path);
}

const char *partial_trace_limit(const struct trace *trace)
{
    return trace->latest_calls.count > 0
               ? "The middle of this run was left out, to fit a size cap or the disk. A replay "
                 "plays only its start, loosely, and cannot reach the latest calls or the ending."
               : "This recording stops before its run did. A replay plays what there is, loosely, "
                 "and may not reach the ending.";
}

/* ---- The latest calls. ---- */

/* The last `capacity` calls of a stream, round a ring. */
struct recent {
    struct call calls[FULL_CALLS];
    size_t capacity;
    uint64_t count, mpi_count;
};

static void remember(struct recent *recent, const struct call *call)
{
    struct call *slot = &recent->calls[recent->count++ % recent->capacity];
    free((void *)slot->arguments);
    *slot = *call;
    slot->argument_count = min_size(call->argument_count, SHOWN_ARGUMENTS);
    slot->arguments = memory_copy(call->arguments, slot->argument_count * sizeof(int64_t));
}

static void read_recent(struct recent *recent, int fd, const struct trace_entry *entries,
                        size_t count)
{
    struct board_block *blocks = memory_zeroed(count, sizeof(*blocks));
    for (size_t i = 0; i < count; i++) {
        blocks[i] = entries[i].block;
    }
    struct hangar_error error;
    struct stream_reader reader;
    struct call_reader calls = {0};
    stream_reader_init(&reader, fd, blocks, count, &error);
    for (; call_read(&calls, &reader); calls.repeats = 0) {
        remember(recent, &calls.call);
        recent->mpi_count += calls.call.kind >= CALL_FIRST_MPI ? 1 + calls.repeats : 0;
    }
    stream_reader_fini(&reader);
    free(calls.arguments);
    free(blocks);
}

/* Empties the ring. */
static json_t *describe_recent(struct recent *recent, const json_t *sites)
{
    json_t *calls = json_array();
    for (uint64_t i = recent->count - min_size(recent->count, recent->capacity); i < recent->count;
         i++) {
        const struct call *call = &recent->calls[i % recent->capacity];
        const json_t *frames = json_object_get(json_array_get(sites, call->site), "frames");
        char text[BOARD_TEXT_BYTES];
        call_format(call, text, sizeof(text));
        json_t *entry = json_object();
        json_object_update(entry, json_array_get(frames, 0));
        field_set_string(entry, "call", text);
        json_array_append_new(calls, entry);
        free((void *)call->arguments);
    }
    return calls;
}

static size_t stream_length(const struct trace_entry *first, const struct trace_entry *end)
{
    const struct trace_entry *next = first;
    while (next < end && next->rank == first->rank && next->thread == first->thread &&
           next->stream == first->stream) {
        next++;
    }
    return (size_t)(next - first);
}

void partial_trace_describe(struct trace *trace, bool full)
{
    const struct trace_index *index =
        trace->latest_calls.count > 0 ? &trace->latest_calls : &trace->blocks;
    json_t *latest = json_array();
    uint64_t calls = 0;
    for (size_t at = 0, count = 0; at < index->count; at += count) {
        const struct trace_entry *entry = &index->entries[at];
        count = stream_length(entry, index->entries + index->count);
        if (entry->stream == STREAM_CALLS) {
            struct recent recent = {.capacity = full ? FULL_CALLS : BRIEF_CALLS};
            read_recent(&recent, trace->fd, entry, count);
            calls += recent.mpi_count;
            json_array_append_new(latest, json_pack("{sIsIso}", "rank", (json_int_t)entry->rank,
                                                    "thread", (json_int_t)entry->thread, "calls",
                                                    describe_recent(&recent, trace->sites)));
        }
    }
    if (!field_has(trace->result, "calls")) {
        field_set_integer(trace->result, "calls", (int64_t)calls);
    }
    json_object_set_new(trace->result, "latest", latest);
    json_object_set_new(trace->result, "partial", json_true());
    field_append(trace->result, "hints", json_string(partial_trace_limit(trace)));
}

static void print_call(const json_t *call)
{
    struct text text = {0};
    text_add(&text, "%s at ", field_string(call, "call"));
    phrase_place(&text, call, &(struct style){0});
    printf("  %s\n", text_string(&text));
    text_clear(&text);
}

void partial_trace_print_latest(const json_t *result, bool full)
{
    const json_t *latest = json_object_get(result, "latest");
    size_t count = json_array_size(latest), shown = full ? count : min_size(count, BRIEF_THREADS);
    for (size_t i = 0; i < shown; i++) {
        const json_t *thread = json_array_get(latest, i);
        const json_t *calls = json_object_get(thread, "calls");
        printf("Latest calls of rank %" PRId64 ", thread %" PRId64 ":\n",
               field_integer(thread, "rank"), field_integer(thread, "thread"));
        for (size_t j = 0; j < json_array_size(calls); j++) {
            print_call(json_array_get(calls, j));
        }
    }
    if (shown < count) {
        printf("--full shows those of the other %zu threads.\n", count - shown);
    }
}
