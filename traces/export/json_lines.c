/* One JSON object a line: the run, then its sites, calls, messages, pools and links. */
#include <inttypes.h>

#include "traces/export/export.h"
#include "traces/export/output.h"

enum {
    LINES_FORMAT = 1
};

static void write_run(FILE *text, const struct export_run *run)
{
    output_json(text,
                json_pack("{ss si sO sI so sO sO sO sO}", "type", "run", "format", LINES_FORMAT,
                          "export", run->summary, "end_ns", (json_int_t)run->end_ns, "job",
                          trace_header_to_json(&run->trace->header), "result", run->trace->result,
                          "replayed", run->replayed, "diagnosis", run->diagnosis, "full_diagnosis",
                          run->full_diagnosis));
    fputc('\n', text);
}

static void write_sites(FILE *text, const struct export_run *run)
{
    for (uint32_t site = 0; site < json_array_size(run->trace->sites); site++) {
        if (export_site(run, site) != NULL) {
            json_t *line = json_pack("{ss sI}", "type", "site", "site", (json_int_t)site);
            json_object_update_missing(line, (json_t *)export_site(run, site));
            output_json(text, line);
            fputc('\n', text);
        }
    }
}

static void write_values(FILE *text, const int64_t *values, size_t count, bool array)
{
    fputs(array ? "[" : "", text);
    for (size_t i = 0; i < count; i++) {
        fprintf(text, "%s%" PRId64, i > 0 ? "," : "", values[i]);
    }
    fputs(array ? "]" : "", text);
}

static void write_arguments(FILE *text, const struct call *call)
{
    struct call_argument arguments[CALL_MAX_PARAMETERS];
    int count = call_split_mpi(call, arguments);
    if (count < 0) {
        write_values(text, call->arguments, call->argument_count, true);
        return;
    }
    fprintf(text, "{\"flags\":%" PRId64, call->arguments[0]);
    for (int i = 0; i < count; i++) {
        fprintf(text, ",\"%.*s\":", arguments[i].name_length, arguments[i].name);
        write_values(text, arguments[i].values, arguments[i].count, arguments[i].array);
    }
    fputc('}', text);
}

static void write_call(FILE *text, const struct export_lane *lane, const struct export_call *call)
{
    struct call recorded = export_call_recorded(lane, call);
    char words[EXPORT_TEXT_BYTES];
    call_format(&recorded, words, sizeof(words));
    fprintf(text,
            "{\"type\":\"call\",\"rank\":%u,\"thread\":%u,\"ordinal\":%" PRIu64
            ",\"name\":\"%s\",\"site\":%u,\"begin_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64,
            lane->rank, lane->thread, call->ordinal, export_call_name(call->kind), call->site,
            call->begin_ns, call->end_ns);
    if (call->count > 1) {
        fprintf(text, ",\"count\":%" PRIu64, call->count);
    }
    fputs(call->unfinished ? ",\"unfinished\":true,\"text\":" : ",\"text\":", text);
    output_string(text, words);
    fputs(",\"arguments\":", text);
    write_arguments(text, &recorded);
    fputs("}\n", text);
}

static void write_end(FILE *text, const char *name, const struct timeline_end *end)
{
    fprintf(text, ",\"%s\":{\"rank\":%u", name, end->rank);
    if (end->posted_ns != TIMELINE_NEVER) {
        fprintf(text,
                ",\"thread\":%u,\"ordinal\":%" PRIu64 ",\"call\":\"%s\",\"posted_ns\":%" PRIu64,
                end->thread, end->ordinal, export_call_name(end->call), end->posted_ns);
    }
    if (end->done_ns != TIMELINE_NEVER) {
        fprintf(text, ",\"done_ns\":%" PRIu64, end->done_ns);
    }
    fputc('}', text);
}

static void write_message(FILE *text, const struct timeline_message *message)
{
    fprintf(text,
            "{\"type\":\"message\",\"bytes\":%" PRIu64 ",\"tag\":%d,\"communicator\":\"%" PRIx64
            "\"",
            message->bytes, message->tag, message->comm);
    write_end(text, "sender", &message->sender);
    write_end(text, "receiver", &message->receiver);
    fputs("}\n", text);
}

static void write_series(FILE *text, const struct timeline_series *series)
{
    bool pool = series->kind == TIMELINE_POOL;
    fprintf(text, "{\"type\":\"%s\",\"name\":", pool ? "pool" : "link");
    output_string(text, series->name);
    if (pool) {
        fprintf(text, ",\"rank\":%u", series->rank);
    }
    if (!pool || series->limit > 0) {
        fprintf(text, ",\"%s\":%.0f", pool ? "limit" : "bytes_per_second", series->limit);
    }
    fprintf(text, ",\"step_ns\":%" PRIu64 ",\"values\":[", series->step_ns);
    for (size_t i = 0; i < series->count; i++) {
        fprintf(text, pool ? "%s%.0f" : "%s%.4g", i > 0 ? "," : "", series->values[i]);
    }
    fputs("]}\n", text);
}

enum hangar_status export_json_lines(struct export_run *run, const char *path,
                                     struct hangar_error *error)
{
    struct output output;
    if (output_open(&output, path, error) != HANGAR_OK) {
        return HANGAR_ERR_SYSTEM;
    }
    write_run(output.text, run);
    write_sites(output.text, run);
    for (size_t i = 0; i < run->lane_count; i++) {
        for (size_t j = 0; j < run->lanes[i]->call_count; j++) {
            write_call(output.text, run->lanes[i], &run->lanes[i]->calls[j]);
        }
    }
    for (size_t i = 0; i < run->message_count; i++) {
        write_message(output.text, &run->messages[i]);
    }
    for (size_t i = 0; i < run->series_count; i++) {
        write_series(output.text, &run->series[i]);
    }
    return output_commit(&output, error);
}
