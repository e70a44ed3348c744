#include "cli/job/planning.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/job/exports.h"
#include "cli/job/faults.h"
#include "cli/job/platform.h"
#include "cli/job/program.h"
#include "cli/job/rank_states.h"
#include "cli/job/settings.h"
#include "cli/launch/recorder.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/field.h"

static bool find_executables(struct plan *plan)
{
    const struct trace_header *header = plan->header;
    plan->executables = memory_zeroed(header->program_count, sizeof(struct path));
    for (uint32_t i = 0; i < header->program_count; i++) {
        struct path *path = &plan->executables[i];
        if (plan->replay.played) {
            *path = layout_path("lib/hangar/hangar-player");
        } else if (!program_find(header->programs[i].argv[0], path) ||
                   !program_check(path->text, plan->world)) {
            return false;
        }
        if (plan->world->simulated && strcmp(path->text, plan->executables[0].text) != 0 &&
            !program_is_same(path->text, plan->executables[0].text)) {
            return report_refusal("sim runs one executable in a job, but this one has %s and %s; "
                                  "use --on host",
                                  plan->executables[0].text, path->text);
        }
    }
    return true;
}

/* The loader only warns of a library that it cannot preload, and would run the job without it. */
static bool is_installed(const struct world *world, bool checked)
{
    struct path needed[] = {layout_path("lib/hangar/%s/%slibmpich.so.12",
                                        world->simulated ? "sim" : "host",
                                        checked ? "checked/" : ""),
                            layout_path("lib/hangar/sim/libhangar-sim.so")};
    for (size_t i = 0; i < (world->simulated ? 2 : 1); i++) {
        if (access(needed[i].text, R_OK) != 0) {
            return report_refusal("this installation of Hangar lacks %s", needed[i].text);
        }
    }
    return true;
}

static bool configure(struct plan *plan, const struct options *options)
{
    struct platform platform;
    struct settings settings = {0};
    bool good = platform_read(&platform, options) &&
                settings_resolve(&settings, options, &platform, plan->header->parameters);
    if (good) {
        plan->params = settings.params;
        plan->stated_params = settings.stated;
        settings_show(&settings);
        exports_apply(settings.sources.exports);
    }
    settings_free(&settings);
    free(platform.hosts);
    return good;
}

static bool plan_debugging(struct plan *plan, const struct options *options)
{
    plan->gdb = options->gdb || options->stop.call != 0;
    plan->stop = options->stop;
    if (plan->gdb && !plan->world->simulated) {
        return report_refusal("gdb needs --on sim, where one process holds every rank; a trace "
                              "from any world replays there");
    }
    return plan->stop.rank < plan->header->rank_count ||
           report_refusal("--stop-at names rank %u, but the job has %u ranks", plan->stop.rank,
                          plan->header->rank_count);
}

bool plan_prepare(struct plan *plan, struct trace_header *header, const struct options *options)
{
    if (plan->measuring.on && !options->world->simulated) {
        return report_refusal("a timeline is simulated, so it cannot go with --on %s",
                              options->world->name);
    }
    plan->world = options->world;
    plan->header = header;
    plan->timeout_ns = options->timeout_ns;
    plan->patience_ns = options->patience_ns;
    plan->tag_output = options->tag_output;
    plan->exports = memory_zeroed(header->program_count, sizeof(*plan->exports));
    for (size_t i = 0; i < min_size(options->part_count, header->program_count); i++) {
        plan->exports[i] = options->parts[i].exports;
    }
    if (!plan_debugging(plan, options) || !configure(plan, options)) {
        return false;
    }
    json_decref(header->parameters);
    header->parameters = settings_to_json(&plan->params);
    header->protocol_revision = HANGAR_PROTOCOL_REVISION;
    header->checked |= options->checked;
    header->seed = options->seeded ? options->seed : header->seed;
    snprintf(header->world, sizeof(header->world), "%s", plan->world->name);
    return platform_settle(plan, header, options) && faults_plan(plan, options) &&
           find_executables(plan) && is_installed(plan->world, header->checked);
}

void plan_free(struct plan *plan)
{
    free(plan->executables);
    free(plan->exports);
}

/* A deadlock is found long before a timeout, so mpirun's flags for a timeout serve any hang. */
static void print_ending(const struct plan *plan, const struct options *options,
                         const struct launch_outcome *outcome)
{
    bool hung = field_is(outcome->result, "outcome", "hang");
    if (hung && options->report_state) {
        rank_states_print(plan->header, outcome->result);
    }
    if (outcome->ending.kind != ENDING_FINISHED || !field_is(outcome->result, "outcome", "ok")) {
        diagnosis_print(outcome->result, options->full || (hung && options->stack_traces), stderr);
    }
}

int plan_execute(const struct plan *plan, const struct options *options,
                 void (*judge)(const struct plan *plan, const struct launch_outcome *outcome),
                 json_t **result)
{
    struct hangar_error error;
    struct trace_writer *writer = NULL;
    struct launch_outcome outcome;
    if ((options->record_path != NULL &&
         (writer = recorder_open(options, plan->header, &error)) == NULL) ||
        launch_job(plan, writer, &outcome, &error) != HANGAR_OK) {
        trace_writer_discard(writer);
        report_notice("%s", error.text);
        return EXIT_BAD_INPUT;
    }
    if (judge != NULL) {
        judge(plan, &outcome);
    }
    /* The trace is safe before anything is printed to a stream that may have stalled. */
    bool lost = writer != NULL &&
                recorder_finish(writer, outcome.sites, outcome.result, &error) != HANGAR_OK;
    json_decref(outcome.sites);
    faults_notice_unused(plan, outcome.result);
    print_ending(plan, options, &outcome);
    if (lost) {
        report_notice("%s", error.text);
    }
    if (outcome.output_error != 0) {
        report_notice("cannot write the job's output: %s", strerror(outcome.output_error));
        lost |= field_is(outcome.result, "outcome", "ok");
    }
    *result = outcome.result;
    return lost ? EXIT_BAD_INPUT : (int)field_integer(*result, "exit_status");
}
