#include <signal.h>
#include <string.h>

#include "cli/capture/capture.h"
#include "cli/commands.h"
#include "cli/job/placement.h"
#include "cli/job/planning.h"
#include "cli/job/platform.h"
#include "cli/partial_trace.h"
#include "cli/support/report.h"
#include "replay/diagnosis/field.h"

enum {
    MOST_REAL_RANKS = 4096
};

static const char *text_field(const json_t *result, const char *field)
{
    const char *text = json_string_value(json_object_get(result, field));
    return text != NULL ? text : "unknown";
}

static bool check_options(const struct options *options)
{
    if (options->loose && options->unforced) {
        return report_refusal("--loose and --unforced exclude each other");
    }
    return options->arguments.items == NULL || options->programs.count > 0 ||
           report_refusal("the arguments after -- need --program");
}

/* One --program serves for all of a job's programs if they were one executable. */
static bool substitute_programs(struct trace_header *header, const struct options *options)
{
    struct words given = options->programs;
    bool fits = given.count == header->program_count || given.count == 1;
    for (uint32_t i = 1; i < header->program_count && given.count == 1; i++) {
        fits = fits && strcmp(header->programs[i].argv[0], header->programs[0].argv[0]) == 0;
    }
    if (!fits) {
        return report_refusal("the recorded job has %u program%s; give one --program for each",
                              header->program_count, plural(header->program_count));
    }
    for (uint32_t i = 0; i < header->program_count; i++) {
        struct words arguments = options->arguments;
        if (arguments.items == NULL) {
            for (arguments.items = header->programs[i].argv + 1;
                 arguments.items[arguments.count] != NULL; arguments.count++) {
            }
        }
        trace_program_set_command(&header->programs[i], given.items[given.count == 1 ? 0 : i],
                                  arguments.items, arguments.count);
    }
    return true;
}

static enum job_forcing choose_forcing(const struct trace *trace, const struct options *options)
{
    if (options->unforced) {
        return JOB_UNFORCED;
    }
    if (capture_is_origin_of(trace)) {
        capture_notice_replay(trace);
        return JOB_LOOSE;
    }
    if (trace_is_partial(trace)) {
        return JOB_LOOSE;
    }
    if (trace->header.protocol_revision != HANGAR_PROTOCOL_REVISION) {
        report_notice("the trace is from protocol revision %u and this Hangar has revision %d, so "
                      "the replay is loose: it forces the calls and their outcomes only",
                      trace->header.protocol_revision, HANGAR_PROTOCOL_REVISION);
        return JOB_LOOSE;
    }
    return options->loose ? JOB_LOOSE : JOB_EXACT;
}

/* A program that is run again meets its own faults, but not a kill from outside. Played calls hold
 * an exit(), but not an _exit(). */
static struct orders_death choose_death(const struct trace *trace, bool played)
{
    const json_t *result = trace->result;
    const json_t *rank = json_object_get(result, "rank");
    json_int_t number = json_integer_value(rank);
    json_int_t signal = field_integer(result, "signal");
    struct orders_death death = {.rank = (uint32_t)number};
    if (!json_is_integer(rank) || number < 0 || number >= trace->header.rank_count) {
        return (struct orders_death){0};
    }
    if (field_is(result, "outcome", "crash") && signal > 0 && signal < NSIG) {
        death.is_planned = played || signal == SIGKILL || signal == SIGTERM;
        death.signal = (int)signal;
    } else if (field_is(result, "kind", "exit")) {
        death.is_planned = played;
        death.exit_status = (uint8_t)field_integer(result, "exit_status");
    } else {
        death.is_planned = played && field_is(result, "kind", "missing-finalize");
    }
    return death;
}

/* The ending that the result describes lies past the calls that can be played. */
static bool plan_partial_replay(struct replay_plan *plan, const struct trace *trace,
                                const struct options *options)
{
    if (trace->blocks.count == 0) {
        return report_refusal("%s stops before its first call, so there is nothing to replay",
                              options->trace_path);
    }
    report_notice("%s", partial_trace_limit(trace));
    *plan = (struct replay_plan){.trace = trace,
                                 .forcing = choose_forcing(trace, options),
                                 .played = options->programs.count == 0};
    return true;
}

static bool plan_replay(struct replay_plan *plan, const struct trace *trace,
                        const struct options *options)
{
    bool played = options->programs.count == 0;
    if (!played && !options->unforced && capture_is_origin_of(trace)) {
        return report_refusal("a captured trace lacks the program's local calls, so it is replayed "
                              "without --program");
    }
    if (trace_is_partial(trace)) {
        return plan_partial_replay(plan, trace, options);
    }
    if (trace->blocks.count > 0) {
        *plan = (struct replay_plan){.trace = trace,
                                     .forcing = choose_forcing(trace, options),
                                     .played = played,
                                     .polls_on = field_is(trace->result, "kind", "livelock"),
                                     .death = choose_death(trace, played)};
        return true;
    }
    if (played) {
        return report_refusal("%s holds only a seed and settings, since its program made no MPI "
                              "call; add --program PATH to run it again",
                              options->trace_path);
    }
    report_notice("the recorded program made no MPI call, so it is run again with its seed");
    if (trace->header.platform != NULL && options->platform_path == NULL) {
        report_notice("it ran on the platform %s; give that with --platform for the same run",
                      trace->header.platform);
    }
    return true;
}

static void mark_diverged(json_t *result, const char *recorded_digest)
{
    json_t *cause =
        json_sprintf("The replay left its trace: its digest is %s, and the recorded one "
                     "is %s. It ended like this: %s",
                     text_field(result, "digest"), recorded_digest, text_field(result, "cause"));
    json_object_set_new(result, "cause", cause);
    json_object_set_new(result, "outcome", json_string("diverged"));
    json_object_set_new(result, "kind", json_string("digest"));
    json_object_set_new(result, "exit_status", json_integer(EXIT_DIVERGED));
}

static void judge_replay(const struct plan *plan, const struct launch_outcome *outcome)
{
    static const char *const manners[] = {
        [JOB_UNFORCED] = "unforced", [JOB_LOOSE] = "loosely", [JOB_EXACT] = "exactly"};
    const struct replay_plan *replay = &plan->replay;
    json_t *result = outcome->result;
    const char *recorded = text_field(replay->trace->result, "digest");
    json_object_set_new(result, "recorded_digest", json_string(recorded));
    if (outcome->reenacted) {
        json_object_set_new(result, "reenacted", json_true());
        int signal = replay->death.signal;
        report_notice("the death of rank %u %s %d was re-enacted from the trace",
                      replay->death.rank, signal != 0 ? "by signal" : "with status",
                      signal != 0 ? signal : replay->death.exit_status);
    }
    bool matches = field_is(result, "digest", recorded);
    bool cut_short = outcome->ending.kind == ENDING_INTERRUPTED ||
                     outcome->ending.kind == ENDING_TIMEOUT ||
                     field_is(result, "kind", "bad-trace");
    if (field_is(result, "outcome", "diverged")) {
        platform_explain_divergence(plan);
    }
    if (field_is(result, "outcome", "diverged") || (cut_short && !matches)) {
        return;
    }
    if (!matches && replay->forcing != JOB_LOOSE) {
        mark_diverged(result, recorded);
        return;
    }
    report_notice("replayed %u rank%s %s on %s, %s, as recorded on %s; digest %s %s",
                  plan->header->rank_count, plural(plan->header->rank_count),
                  manners[replay->forcing], plan->world->name,
                  replay->played ? "without the program" : "with the program",
                  replay->trace->header.world, text_field(result, "digest"),
                  matches ? "matches" : "differs, as it may in a loose replay");
}

/* The plan rewrites its header to describe the new run, so it gets a copy. */
static void copy_header(struct trace_header *copy, const struct trace_header *header)
{
    json_t *json = trace_header_to_json(header);
    trace_header_from_json(copy, json);
    json_decref(json);
}

/* A few bytes of a trace must not fill the machine with processes. */
static bool fits_world(const struct trace *trace, const struct options *options)
{
    return options->world->simulated || trace->header.rank_count <= MOST_REAL_RANKS ||
           report_refusal("%s has %u ranks, and a replay starts at most %d processes; use --on sim",
                          options->trace_path, trace->header.rank_count, MOST_REAL_RANKS);
}

bool plan_prepare_replay(struct plan *plan, struct trace_header *header, const struct trace *trace,
                         const struct options *given)
{
    struct options completed = *given;
    const struct options *options = &completed;
    completed.platform_path = platform_of_replay(trace, given);
    copy_header(header, &trace->header);
    return fits_world(trace, options) &&
           (options->programs.count == 0 || substitute_programs(header, options)) &&
           placement_adapt(header, options) && plan_replay(&plan->replay, trace, options) &&
           plan_prepare(plan, header, options);
}

int command_replay(const struct options *options, json_t **result)
{
    struct trace trace;
    if (!check_options(options)) {
        return EXIT_BAD_INPUT;
    }
    if (!partial_trace_open(&trace, options->trace_path)) {
        return EXIT_BAD_INPUT;
    }
    struct trace_header header;
    struct plan plan = {0};
    int status = EXIT_BAD_INPUT;
    if (plan_prepare_replay(&plan, &header, &trace, options)) {
        status =
            plan_execute(&plan, options, plan.replay.trace != NULL ? judge_replay : NULL, result);
    }
    plan_free(&plan);
    trace_header_free(&header);
    trace_close(&trace);
    return status;
}
