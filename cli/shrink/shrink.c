/* `hangar shrink`: gives the search its trials, and writes what it finds. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/shrink/comment.h"
#include "cli/shrink/trials.h"
#include "cli/support/report.h"
#include "cli/trace_input.h"
#include "engine/base/list.h"
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/field.h"
#include "replay/search/emit.h"
#include "replay/search/shrink_failure.h"
#include "traces/staged_file.h"

enum {
    EXIT_NOT_REPEATED = 1
};

struct session {
    struct shrinking search;
    struct trials trials;
    const struct options *options;
    const struct trace *trace;
    struct staged_file *output, *source;
    bool broken; /* A trial could not be made, and that has been said. */
};

static struct session *session_of(struct shrinking *search)
{
    return container_of(search, struct session, search);
}

static void describe_size(struct text *text, const json_t *result)
{
    text_add_count(text, field_integer(result, "ranks"), "rank");
    text_add(text, " and ");
    text_add_count(text, field_integer(result, "calls"), "MPI call");
}

static void clear_progress(void)
{
    if (isatty(STDERR_FILENO)) {
        fputs("\r\033[K", stderr);
    }
}

static void show_progress(const struct session *session)
{
    const json_t *best = session->search.result;
    struct text size = {0};
    if (isatty(STDERR_FILENO)) {
        describe_size(&size, best != NULL ? best : session->trace->result);
        fprintf(stderr, "\rhangar: run %" PRIu64 ", at %s\033[K", session->trials.count + 1,
                text_string(&size));
        text_clear(&size);
    }
}

/* ---- What the search asks for. ---- */

static int run_trial(struct session *session, enum trial_kind kind, const char *path)
{
    show_progress(session);
    int status = trials_run(&session->trials, kind, path);
    session->search.stopped |= trials_interrupt() != 0;
    return status;
}

static json_t *give_up(struct session *session, const char *why)
{
    clear_progress();
    trials_show_log(&session->trials);
    report_notice("%s", why);
    session->broken = session->search.stopped = true;
    return NULL;
}

static json_t *play(struct shrinking *search, const struct draft *draft, uint64_t seed)
{
    struct session *session = session_of(search);
    struct hangar_error error;
    struct trace recording;
    if (!draft_write(draft, seed, session->trials.draft.text, &error)) {
        unlink(session->trials.log.text);
        return give_up(session, error.text);
    }
    int status = run_trial(session, TRIAL_RECORD, session->trials.draft.text);
    if (search->stopped) {
        return NULL;
    }
    if (trace_open(&recording, session->trials.latest.text, &error) != HANGAR_OK) {
        /* Once a job has run, a refusal is of parameters that do not go together. */
        bool rejected = status == EXIT_BAD_INPUT && search->result != NULL;
        return rejected ? NULL : give_up(session, "a smaller job could not be run");
    }
    json_t *result = json_incref(recording.result);
    trace_close(&recording);
    return result;
}

static bool passes_fixed(struct shrinking *search, bool original)
{
    struct session *session = session_of(search);
    return run_trial(session, TRIAL_FIXED,
                     original ? session->options->trace_path : session->trials.latest.text) == 0;
}

static void keep(struct shrinking *search)
{
    struct session *session = session_of(search);
    if (rename(session->trials.latest.text, session->trials.best.text) != 0) {
        give_up(session, strerror(errno));
    }
}

/* ---- The outputs. ---- */

static bool commit(struct staged_file **file)
{
    struct hangar_error error;
    enum hangar_status status = staged_file_commit(*file, &error);
    *file = NULL;
    return status == HANGAR_OK || report_refusal("%s", error.text);
}

static bool write_trace(struct session *session)
{
    FILE *best = fopen(session->trials.best.text, "re");
    if (best == NULL) {
        return report_refusal("cannot read %s: %s", session->trials.best.text, strerror(errno));
    }
    char bytes[BUFSIZ];
    while (!feof(best) && !ferror(best)) {
        staged_file_write(session->output, bytes, fread(bytes, 1, sizeof(bytes), best));
    }
    bool whole = !ferror(best) || report_refusal("cannot read %s", session->trials.best.text);
    fclose(best);
    return whole && commit(&session->output);
}

static bool write_source(struct session *session, const struct draft *draft)
{
    const struct options *options = session->options;
    json_t *comment =
        shrink_comment(&session->search, draft, options->source_path, options->output_path);
    struct text program = {0};
    struct hangar_error error;
    bool written =
        emit_program(draft, comment, &program, &error) || report_refusal("%s", error.text);
    staged_file_write(session->source, program.bytes, program.length);
    text_clear(&program);
    json_decref(comment);
    return written && commit(&session->source);
}

static json_t *describe(const struct session *session, const struct draft *draft)
{
    const json_t *original = session->trace->result;
    json_t *result = json_deep_copy(session->search.result), *kept = json_array();
    json_t *header = draft_header(draft, session->search.seed);
    for (uint32_t rank = 0; rank < draft->script->rank_count; rank++) {
        if (draft->new_ranks[rank] >= 0) {
            json_array_append_new(kept, json_integer(rank));
        }
    }
    json_object_set_new(result, "original",
                        json_pack("{sIsI}", "ranks", (json_int_t)draft->script->rank_count, "calls",
                                  (json_int_t)field_integer(original, "calls")));
    json_object_set_new(result, "kept_ranks", kept);
    json_object_set(result, "kept_faults", json_object_get(header, "faults"));
    json_object_set(result, "kept_defects", json_object_get(header, "defects"));
    json_object_set_new(result, "needs_schedule", json_boolean(session->search.needs_schedule));
    field_set_integer(result, "pinned_wildcards", (int64_t)draft->pinned_count);
    field_set_integer(result, "runs", (int64_t)session->trials.count);
    field_set_flag(result, "interrupted", trials_interrupt() != 0);
    json_decref(header);
    return result;
}

static void summarise(const struct session *session, const json_t *result)
{
    struct text text = {0};
    const json_t *kept = json_object_get(result, "kept_ranks");
    diagnosis_print(result, session->options->full, stderr);
    describe_size(&text, session->trace->result);
    text_add(&text, " to ");
    describe_size(&text, result);
    text_add(&text, " in ");
    text_add_count(&text, field_integer(result, "runs"), "run");
    report_notice("%sshrank %s; wrote %s", trials_interrupt() != 0 ? "interrupted: " : "",
                  text_string(&text), session->options->output_path);
    text_clear(&text);
    if (json_array_size(kept) < session->trace->header.rank_count) {
        for (size_t i = 0; i < json_array_size(kept); i++) {
            text_add(&text, "%s%lld", i > 0 ? ", " : "",
                     json_integer_value(json_array_get(kept, i)));
        }
        report_notice("the ranks that are left were numbered %s", text_string(&text));
        text_clear(&text);
    }
}

/* A recording that does not replay is no use, however small. */
static bool replays(struct session *session)
{
    int status = run_trial(session, TRIAL_EXACT, session->trials.best.text);
    if (status != field_integer(session->search.result, "exit_status") && trials_interrupt() == 0) {
        give_up(session, "the smallest job's recording does not replay");
        return false;
    }
    return true;
}

static int deliver(struct session *session, json_t **result)
{
    struct draft draft;
    draft_make(&draft, session->search.script, &session->search.selection);
    bool written = write_trace(session);
    if (written) {
        *result = describe(session, &draft);
        summarise(session, *result);
        written = session->source == NULL || write_source(session, &draft);
    }
    draft_free(&draft);
    return !written || session->broken ? EXIT_BAD_INPUT
           : trials_interrupt() != 0   ? EXIT_SIGNAL_BASE + trials_interrupt()
                                       : 0;
}

static int explain_nothing_found(const struct session *session)
{
    if (trials_interrupt() != 0) {
        report_notice("interrupted before any smaller job had failed; nothing was written");
        return EXIT_SIGNAL_BASE + trials_interrupt();
    }
    if (session->broken) {
        return EXIT_BAD_INPUT;
    }
    report_notice("the calls of %s did not fail in the same way in any of %" PRIu64 " simulated "
                  "runs, so nothing was written; %s",
                  session->options->trace_path, session->trials.count,
                  field_is(session->trace->result, "outcome", "crash")
                      ? "a crash in the program's own code is not in its calls"
                      : "the failure needs its recorded schedule or something besides its calls");
    return EXIT_NOT_REPEATED;
}

static int search(struct session *session, json_t **result)
{
    const char *opaque = session->search.script->opaque_call;
    if (opaque != NULL) {
        report_notice("shrink cannot follow %s here, so it keeps such calls and every rank",
                      opaque);
    }
    shrink_search(&session->search);
    bool found = session->search.result != NULL && (session->search.stopped || replays(session));
    clear_progress();
    int status = found ? deliver(session, result) : explain_nothing_found(session);
    shrink_free(&session->search);
    return status;
}

static bool open_output(struct staged_file **file, const char *path)
{
    struct hangar_error error;
    return path == NULL || (*file = staged_file_open(path, &error)) != NULL ||
           report_refusal("%s", error.text);
}

static int shrink_trace(const struct options *options, const struct trace *trace, json_t **result)
{
    static const struct shrink_ops ops = {play, passes_fixed, keep};
    struct script script;
    struct session session = {
        .search = {.ops = &ops, .script = &script}, .options = options, .trace = trace};
    struct hangar_error error;
    int status = EXIT_BAD_INPUT;
    if (!script_load(&script, trace, &error)) {
        report_notice("%s: %s", options->trace_path, error.text);
    } else if (open_output(&session.output, options->output_path) &&
               open_output(&session.source, options->source_path) &&
               trials_begin(&session.trials, options)) {
        status = search(&session, result);
        trials_end(&session.trials);
    }
    staged_file_discard(session.output);
    staged_file_discard(session.source);
    script_free(&script);
    return status;
}

int command_shrink(const struct options *options, json_t **result)
{
    struct trace trace;
    if (options->output_path == NULL) {
        report_notice("`hangar shrink` needs -o FILE, for the smaller trace");
        return EXIT_BAD_INPUT;
    }
    if (!trace_input_open(&trace, options->trace_path)) {
        return EXIT_BAD_INPUT;
    }
    const char *objection = failure_objection(trace.result);
    if (objection == NULL && trace.blocks.count == 0) {
        objection = "holds no calls to remove, since its program made no MPI call";
    }
    if (objection != NULL) {
        report_notice("%s %s", options->trace_path, objection);
    }
    int status = objection != NULL ? EXIT_BAD_INPUT : shrink_trace(options, &trace, result);
    trace_close(&trace);
    return status;
}
