/* `hangar export`: plays a trace in sim for its times, and writes what happened in another format.
 */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/job/planning.h"
#include "cli/job/platform.h"
#include "cli/measure.h"
#include "cli/support/report.h"
#include "cli/trace_input.h"
#include "cli/workload.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/text.h"
#include "traces/export/export.h"

struct format {
    const char *name;
    /* NULL if this build left it out. */
    enum hangar_status (*write)(struct export_run *, const char *path, struct hangar_error *);
};

static const struct format formats[] = {
    {"json", export_json_lines},
    {"perfetto", export_perfetto},
#ifdef HANGAR_WITH_OTF2
    {"otf2", export_otf2},
#else
    {"otf2", NULL},
#endif
    {"simgrid", export_simgrid},
};

static const struct format *choose_format(const struct options *options)
{
    const char *name = options->export_format;
    if (name == NULL || options->output_path == NULL) {
        report_notice("export needs %s", name == NULL ? "--to json, perfetto, otf2 or simgrid"
                                                      : "-o PATH, for where to write");
        return NULL;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
        if (strcmp(formats[i].name, name) == 0) {
            return &formats[i];
        }
    }
    report_notice("unknown format '%s'; --to takes json, perfetto, otf2 or simgrid", name);
    return NULL;
}

static void play_once(struct export_run *run, const struct trace *trace,
                      const struct options *options)
{
    struct timeline_sink sink = export_run_begin(run, trace);
    json_t *replayed = measure_trace(trace, options, &sink);
    export_run_finish(run);
    run->replayed = replayed;
}

/* A hang may need its recorded hosts, parameters and schedule. */
static bool moves_to_platform(const struct trace *trace, const struct options *options)
{
    return options->platform_path != NULL && !field_is(trace->result, "outcome", "hang");
}

static void play(struct export_run *run, const struct trace *trace, const struct options *given)
{
    struct options options = *given;
    options.loose = moves_to_platform(trace, given);
    play_once(run, trace, &options);
    if (!options.loose && field_is(run->replayed, "outcome", "diverged")) {
        report_notice("an exact replay left the trace, so the times are those of a loose one");
        export_run_free(run);
        options.loose = true;
        play_once(run, trace, &options);
    }
}

/* Returns 0 if there is something to export, or else the status to exit with, having said why. */
static int judge(const struct export_run *run)
{
    const json_t *replayed = run->replayed;
    if (replayed == NULL) {
        return EXIT_BAD_INPUT;
    }
    if (field_is(replayed, "kind", "bad-trace") || field_is(replayed, "kind", "interrupted")) {
        report_notice("nothing was written. %s", field_string(replayed, "cause"));
        return (int)field_integer(replayed, "exit_status");
    }
    if (!field_is(replayed, "kind", field_string(run->trace->result, "kind"))) {
        report_notice("the recorded run ended as '%s', but the simulated one as '%s'. %s",
                      field_string(run->trace->result, "kind"), field_string(replayed, "kind"),
                      field_string(replayed, "cause"));
    }
    return 0;
}

static json_t *diagnosis_text(const json_t *result, bool full)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&bytes, &length);
    if (memory != NULL) {
        diagnosis_print(result, full, memory);
        fclose(memory);
    }
    json_t *text = json_stringn(bytes, length);
    free(bytes);
    return text != NULL ? text : json_string("");
}

static void describe(struct export_run *run, const struct options *options)
{
    const char *given = platform_of_replay(run->trace, options);
    struct text platform = {0};
    struct text times = {0};
    text_add(&platform, "%s", given != NULL ? given : "default");
    text_add(&times, "Times are simulated, on the ");
    if (given != NULL) {
        bool stays = options->platform_path != NULL && !moves_to_platform(run->trace, options);
        text_add(&times, "platform %s%s.", given,
                 stays ? ", with the hosts and parameters of the recorded hang" : "");
    } else {
        text_add(&times, "default platform: a star of 10Gbps links, 10us from host to host.");
    }
    run->summary =
        json_pack("{ss so so sI sI}", "format", options->export_format, "times", text_take(&times),
                  "platform", text_take(&platform), "calls", (json_int_t)run->call_count,
                  "messages", (json_int_t)run->message_count);
    run->diagnosis = diagnosis_text(run->trace->result, false);
    run->full_diagnosis = diagnosis_text(run->trace->result, true);
}

static void notice_lowered(json_t *lowered)
{
    struct text list = {0};
    const char *what = NULL;
    const json_t *count = NULL;
    json_object_foreach (lowered, what, count) {
        text_add(&list, "%s%s (%lld)", list.length > 0 ? ", " : "", what,
                 json_integer_value(count));
    }
    if (list.length > 0) {
        report_notice("lowered, since the format lacks them: %s", text_string(&list));
    }
    text_clear(&list);
}

static int save(struct export_run *run, const struct format *format, const struct options *options,
                json_t **result)
{
    struct hangar_error error;
    describe(run, options);
    if (format->write(run, options->output_path, &error) != HANGAR_OK) {
        report_notice("%s", error.text);
        return EXIT_BAD_INPUT;
    }
    notice_lowered(json_object_get(run->summary, "lowered"));
    report_notice("wrote %s. %s", options->output_path, export_run_times(run));
    *result = json_deep_copy(run->trace->result);
    json_object_set(*result, "export", run->summary);
    return 0;
}

static int play_and_save(const struct trace *trace, const struct format *format,
                         const struct options *options, json_t **result)
{
    if (trace->blocks.count == 0) {
        report_notice("%s holds only a seed and settings, since its program made no MPI call",
                      options->trace_path);
        return EXIT_BAD_INPUT;
    }
    struct workload workload;
    workload_init(&workload, trace);
    bool moves = moves_to_platform(trace, options);
    if (moves) {
        workload_forget_parameters(&workload);
    }
    int status = EXIT_BAD_INPUT;
    if (!moves || workload_place(&workload, options)) {
        struct export_run run;
        play(&run, &workload.trace, options);
        workload.trace.header.parameters = trace->header.parameters; /* For the output to list. */
        status = judge(&run);
        status = status == 0 ? save(&run, format, options, result) : status;
        export_run_free(&run);
    }
    workload_free(&workload);
    return status;
}

int command_export(const struct options *options, json_t **result)
{
    const struct format *format = choose_format(options);
    struct trace trace;
    if (format == NULL) {
        return EXIT_BAD_INPUT;
    }
    if (format->write == NULL) {
        report_notice("--to %s is not available: Hangar was built without its library",
                      format->name);
        return EXIT_UNAVAILABLE;
    }
    if (!trace_input_open(&trace, options->trace_path)) {
        return EXIT_BAD_INPUT;
    }
    int status = play_and_save(&trace, format, options, result);
    trace_close(&trace);
    return status;
}
