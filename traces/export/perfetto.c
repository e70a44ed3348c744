/* Perfetto's JSON format. A rank is a process, with a track for each thread and one of arrivals.
 *
 * A flow binds to whichever slice is open at its time, and in a simulation many calls take no time.
 * So each slice lasts at least a nanosecond, and starts after the one before it on its track. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "traces/export/export.h"
#include "traces/export/output.h"

#define MICROSECONDS "%" PRIu64 ".%03u"
#define SPLIT_NS(ns) (uint64_t)(ns) / 1000, (unsigned)((ns) % 1000)

struct slice {
    uint64_t begin_ns, end_ns;
};

struct track {
    uint64_t pid, tid;
};

struct writer {
    FILE *text;
    const struct export_run *run;
    struct slice **slices; /* Of each lane's calls. */
};

/* Perfetto reserves 0, and takes the numbers of processes and threads to be of one series. The
 * network is the process after the last rank. */
static struct track process_of(uint32_t rank)
{
    return (struct track){rank + 1, rank + 1};
}

static struct track track_of(const struct export_run *run, size_t lane)
{
    return (struct track){run->lanes[lane]->rank + 1, run->trace->header.rank_count + 2 + lane};
}

static struct track arrivals_of(const struct export_run *run, uint32_t rank)
{
    return (struct track){rank + 1, run->trace->header.rank_count + 2 + run->lane_count + rank};
}

/* The caller adds the other fields, and closes the brace. */
static void begin_event(FILE *text, char phase, struct track track, uint64_t ns, const char *name)
{
    fprintf(text,
            ",\n{\"ph\":\"%c\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"ts\":" MICROSECONDS
            ",\"name\":",
            phase, track.pid, track.tid, SPLIT_NS(ns));
    output_string(text, name);
}

/* Takes `name`. */
static void write_name(FILE *text, const char *what, struct track track, json_t *name)
{
    begin_event(text, 'M', track, 0, what);
    fputs(",\"args\":", text);
    output_json(text, json_pack("{so}", "name", name));
    fputc('}', text);
}

static void write_names(FILE *text, const struct export_run *run)
{
    const struct trace_header *header = &run->trace->header;
    for (uint32_t rank = 0; rank < header->rank_count; rank++) {
        write_name(
            text, "process_name", process_of(rank),
            json_sprintf("rank %u on %s", rank, header->hosts[header->placement[rank]].name));
        write_name(text, "thread_name", arrivals_of(run, rank), json_string("arrivals"));
        begin_event(text, 'M', process_of(rank), 0, "process_sort_index");
        fprintf(text, ",\"args\":{\"sort_index\":%d}}", (int)rank - (int)header->rank_count);
    }
    write_name(text, "process_name", process_of(header->rank_count), json_string("network"));
    for (size_t i = 0; i < run->lane_count; i++) {
        write_name(text, "thread_name", track_of(run, i),
                   json_sprintf("thread %u", run->lanes[i]->thread));
    }
}

static void write_call(const struct writer *writer, size_t lane, size_t index)
{
    const struct export_call *call = &writer->run->lanes[lane]->calls[index];
    struct call recorded = export_call_recorded(writer->run->lanes[lane], call);
    struct slice slice = writer->slices[lane][index];
    char words[EXPORT_TEXT_BYTES];
    begin_event(writer->text, 'X', track_of(writer->run, lane), slice.begin_ns,
                export_call_name(call->kind));
    fprintf(writer->text, ",\"dur\":" MICROSECONDS ",\"cat\":\"%s\",\"args\":{\"call\":",
            SPLIT_NS(slice.end_ns - slice.begin_ns), call->unfinished ? "never returned" : "call");
    call_format(&recorded, words, sizeof(words));
    output_string(writer->text, words);
    fputs(",\"place\":", writer->text);
    export_site_format(writer->run, call->site, words);
    output_string(writer->text, words);
    fprintf(writer->text, ",\"count\":%" PRIu64 "}}", call->count);
}

/* A call that never returned goes on a little past the run, or the last to hang would not show. */
static void write_lane(struct writer *writer, size_t index)
{
    const struct export_lane *lane = writer->run->lanes[index];
    writer->slices[index] = memory_zeroed(lane->call_count, sizeof(struct slice));
    for (size_t i = 0, free_ns = 0; i < lane->call_count; i++) {
        const struct export_call *call = &lane->calls[i];
        uint64_t begin_ns = max_size(call->begin_ns, free_ns);
        free_ns = max_size(call->end_ns + (call->unfinished ? call->end_ns / 16 : 0), begin_ns + 1);
        writer->slices[index][i] = (struct slice){begin_ns, free_ns};
        write_call(writer, index, i);
    }
}

static void write_envelope(FILE *text, const struct timeline_message *message)
{
    fprintf(text,
            ",\"args\":{\"from\":%u,\"to\":%u,\"bytes\":%" PRIu64 ",\"tag\":%d,\"call\":\"%s\"}}",
            message->sender.rank, message->receiver.rank, message->bytes, message->tag,
            export_call_name(message->sender.call));
}

/* `free_ns` is when the receiver's track of arrivals has room. */
static void write_message(const struct writer *writer, size_t id, uint64_t *free_ns)
{
    FILE *text = writer->text;
    const struct timeline_message *message = &writer->run->messages[id];
    size_t lane = export_lane_index(writer->run, message->sender.rank, message->sender.thread);
    struct slice call =
        writer->slices[lane][export_call_index(writer->run->lanes[lane], message->sender.ordinal)];
    uint64_t sent_ns =
        min_size(max_size(message->sender.posted_ns, call.begin_ns), call.end_ns - 1);
    if (message->receiver.done_ns == TIMELINE_NEVER) {
        begin_event(text, 'i', track_of(writer->run, lane), sent_ns, "never received");
        write_envelope(text, message);
        return;
    }
    struct track arrivals = arrivals_of(writer->run, message->receiver.rank);
    uint64_t arrived_ns = max_size(max_size(message->receiver.done_ns, sent_ns + 1), *free_ns);
    *free_ns = arrived_ns + 1;
    begin_event(text, 's', track_of(writer->run, lane), sent_ns, "message");
    fprintf(text, ",\"cat\":\"message\",\"id\":%zu}", id + 1);
    begin_event(text, 'X', arrivals, arrived_ns, "arrival");
    fputs(",\"dur\":0.001,\"cat\":\"message\"", text);
    write_envelope(text, message);
    begin_event(text, 'f', arrivals, arrived_ns, "message");
    fprintf(text, ",\"cat\":\"message\",\"bp\":\"e\",\"id\":%zu}", id + 1);
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct timeline_message *a = left;
    const struct timeline_message *b = right;
    return export_compare((uint64_t[]){a->receiver.done_ns, a->sender.rank, a->sender.posted_turn},
                          (uint64_t[]){b->receiver.done_ns, b->sender.rank, b->sender.posted_turn},
                          3);
}

static void write_messages(const struct writer *writer, struct export_run *run)
{
    uint64_t *free_ns = memory_zeroed(run->trace->header.rank_count, sizeof(uint64_t));
    if (run->message_count > 0) {
        qsort(run->messages, run->message_count, sizeof(*run->messages), compare_arrivals);
    }
    for (size_t i = 0; i < run->message_count; i++) {
        write_message(writer, i, &free_ns[run->messages[i].receiver.rank]);
    }
    free(free_ns);
}

static void write_counter(FILE *text, const struct export_run *run,
                          const struct timeline_series *series)
{
    bool pool = series->kind == TIMELINE_POOL;
    struct track process = process_of(pool ? series->rank : run->trace->header.rank_count);
    for (size_t i = 0; i < series->count; i++) {
        if (i == 0 || series->values[i] != series->values[i - 1]) {
            begin_event(text, 'C', process, i * series->step_ns, series->name);
            fprintf(text, ",\"args\":{\"%s\":%.7g}}", pool ? "out" : "use", series->values[i]);
        }
    }
}

enum hangar_status export_perfetto(struct export_run *run, const char *path,
                                   struct hangar_error *error)
{
    struct output output;
    if (output_open(&output, path, error) != HANGAR_OK) {
        return HANGAR_ERR_SYSTEM;
    }
    struct writer writer = {output.text, run,
                            (struct slice **)memory_zeroed(run->lane_count + 1, sizeof(void *))};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
          "{\"ph\":\"i\",\"s\":\"g\",\"pid\":1,\"tid\":1,\"ts\":0,\"name\":\"simulated "
          "times\",\"args\":",
          output.text);
    output_json(output.text,
                json_pack("{ss sO}", "times", export_run_times(run), "diagnosis", run->diagnosis));
    fputc('}', output.text);
    write_names(output.text, run);
    for (size_t i = 0; i < run->lane_count; i++) {
        write_lane(&writer, i);
    }
    write_messages(&writer, run);
    for (size_t i = 0; i < run->series_count; i++) {
        write_counter(output.text, run, &run->series[i]);
    }
    fputs("\n]}\n", output.text);
    for (size_t i = 0; i < run->lane_count; i++) {
        free(writer.slices[i]);
    }
    free((void *)writer.slices);
    return output_commit(&output, error);
}
