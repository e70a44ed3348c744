#include "cli/capture/verdict.h"

#include <inttypes.h>
#include <string.h>

#include "cli/capture/capture.h"
#include "cli/capture/envelopes.h"
#include "cli/capture/playing.h"
#include "cli/capture/trace.h"
#include "cli/commands.h"
#include "cli/support/report.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/phrase.h"

static bool is_whole(const struct capture_survey *survey)
{
    const struct capture_logs *logs = survey->logs;
    bool whole = logs->ranks_seen == logs->rank_count && json_array_size(survey->incomplete) == 0;
    for (size_t i = 0; i < logs->count; i++) {
        whole = whole && logs->threads[i].head.lost_errno == 0;
    }
    return whole && capture_logs_first_gap(logs) == NULL;
}

/* ---- A result from the logs alone. ---- */

/* What a call waits for is known if it also waits in `played`. */
static void list_threads(json_t *result, const struct capture_survey *survey, const json_t *played)
{
    for (size_t i = 0; i < survey->logs->count; i++) {
        const struct thread_log *log = &survey->logs->threads[i];
        uint32_t state = log->head.state;
        if (state == CAPTURE_ENDED || (log - log->thread)->head.state == CAPTURE_ENDED ||
            log->head.lost_errno != 0) {
            continue;
        }
        json_t *entry = state != CAPTURE_OUTSIDE
                            ? capture_survey_describe(survey, i)
                            : json_pack("{sIsI}", "rank", (json_int_t)log->rank, "thread",
                                        (json_int_t)log->thread);
        field_set_string(entry, "state",
                         state == CAPTURE_OUTSIDE  ? "running"
                         : state == CAPTURE_INSIDE ? "library"
                                                   : "polling");
        if (state == CAPTURE_OUTSIDE) {
            field_set_flag(entry, "outside_mpi", true);
        }
        if (state == CAPTURE_INSIDE) {
            json_object_update_missing(entry, capture_played_wait(played, survey, i));
        }
        if (!field_has(entry, "operations")) {
            envelopes_describe(log, entry);
        }
        field_append(result, "waits", entry);
    }
}

static json_t *make_result(const char *outcome, const char *kind, int status, const char *cause)
{
    return json_pack("{sisssssisssisss[]}", "format", 1, "outcome", outcome, "kind", kind,
                     "exit_status", status, "cause", cause, "seed", 0, "digest", "0000000000000000",
                     "hints");
}

static json_t *describe_ending(const struct capture_logs *logs, const struct capture_story *story)
{
    bool finalized = logs->ranks_ended == logs->ranks_seen;
    if (story->ending == CAPTURE_TIMED_OUT) {
        return make_result("hang", "timeout", EXIT_HANG, "The job had not ended in time.");
    }
    if (story->ending == CAPTURE_HUNG) {
        return make_result("hang", "stuck", EXIT_HANG,
                           "Every rank waits in MPI, and no call has completed for a long time.");
    }
    if (story->launcher_status != 0) {
        return make_result("error", "exit", story->launcher_status,
                           "The launcher ended with a failure.");
    }
    if (finalized) {
        return make_result("ok", "finished", 0, "Every rank returned from MPI_Finalize.");
    }
    return logs->ranks_alive > 0
               ? make_result("ok", "running", 0, "The job is still running.")
               : make_result("error", "missing-finalize", 1,
                             "The job ended before every rank had returned from MPI_Finalize.");
}

/* ---- Remarks. ---- */

static void add_hint(json_t *result, const char *hint)
{
    field_append(result, "hints", json_string(hint));
}

static void phrase_incomplete(struct text *text, const json_t *incomplete)
{
    const json_t *first = json_array_get(incomplete, 0);
    text_add(text, "incomplete from %s at ", field_string(first, "call"));
    phrase_place(text, first, &(struct style){0});
    text_add(text, " on rank %" PRId64 ", which is recorded only by name; a replay stops there",
             field_integer(first, "rank"));
}

static void note_lost_middle(json_t *gaps, const struct thread_log *log)
{
    struct text text = {0};
    int reason = log->head.cut_reason;
    text_add(&text, "The log of rank %u keeps only its start and its latest calls: %s.", log->rank,
             reason == CAPTURE_CUT_BY_CAP ? "it reached its share of --max-size"
                                          : strerror(reason));
    json_array_append_new(gaps, text_take(&text));
}

static void note_gaps(json_t *gaps, const struct capture_survey *survey)
{
    const struct capture_logs *logs = survey->logs;
    struct text text = {0};
    if (json_array_size(survey->incomplete) > 0) {
        text_add(&text, "The trace is ");
        phrase_incomplete(&text, survey->incomplete);
        text_add(&text, ".");
        json_array_append_new(gaps, text_take(&text));
    }
    if (capture_logs_first_gap(logs) != NULL) {
        note_lost_middle(gaps, capture_logs_first_gap(logs));
    }
    if (logs->ranks_seen < logs->rank_count) {
        text_add(&text, "Only %u of the %u ranks left a log.", logs->ranks_seen, logs->rank_count);
        json_array_append_new(gaps, text_take(&text));
    }
    for (const struct thread_log *log = logs->threads; log < logs->threads + logs->count; log++) {
        if (log->head.lost_errno != 0) {
            text_add(&text, "The log of rank %u stops early: %s.", log->rank,
                     strerror(log->head.lost_errno));
            json_array_append_new(gaps, text_take(&text));
            break;
        }
    }
}

static void add_origin(json_t *result, const struct capture_survey *survey,
                       const struct capture_story *story, json_t *guesses)
{
    const struct capture_logs *logs = survey->logs;
    json_t *capture = json_pack("{sOsOs[]sb}", "incomplete", survey->incomplete, "guesses", guesses,
                                "gaps", "limits_known", capture_knows_limits(logs));
    field_set_string(capture, "library", logs->threads[0].head.version);
    note_gaps(json_object_get(capture, "gaps"), survey);
    struct text text = {0};
    text_add(&text, "Captured from %s, whose internals were not captured.",
             field_string(capture, "library"));
    field_append(result, "hints", text_take(&text));
    json_array_extend(json_object_get(result, "hints"), json_object_get(capture, "gaps"));
    json_object_set_new(result, "capture", capture);
    json_object_del(result, "recorded_digest");
    field_set_string(result, "world", logs->threads[0].head.library);
    field_set_integer(result, "ranks", logs->rank_count);
    field_set_integer(result, "calls", (int64_t)survey->calls);
    json_object_set_new(result, "seconds", json_real(story->seconds));
}

static void phrase_guess(struct text *text, const json_t *guess)
{
    text_add(text, "Assumed: on rank %" PRId64 " the receive from any source at ",
             field_integer(guess, "rank"));
    phrase_place(text, guess, &(struct style){0});
    text_add(text,
             " took a message from rank %" PRId64 " of its communicator. It had not "
             "completed, so its match was not captured.",
             field_integer(guess, "source"));
}

static void note_idle_threads(json_t *result, const struct capture_logs *logs,
                              const struct capture_story *story)
{
    for (size_t i = 0; i < logs->count; i++) {
        if (capture_thread_ahead(logs, &logs->threads[i], story) != NULL) {
            add_hint(result, "Assumed: threads that were outside MPI make no more calls while the "
                             "others wait. They are played as ending, or as joining one of those.");
            return;
        }
    }
}

static bool stops_short(const json_t *played, const struct capture_survey *survey)
{
    for (size_t i = 0; i < survey->logs->count; i++) {
        if (capture_played_short(played, survey, i)) {
            return true;
        }
    }
    return false;
}

static bool any_call_completes(const json_t *played, const struct capture_survey *survey)
{
    for (size_t i = 0; i < survey->logs->count; i++) {
        if (thread_log_waits(&survey->logs->threads[i]) &&
            capture_played_wait(played, survey, i) == NULL) {
            return true;
        }
    }
    return false;
}

static const char *blame(const json_t *played, const struct capture_survey *survey)
{
    if (any_call_completes(played, survey)) {
        return "These calls complete on Hangar's engine, even with each send that had not returned "
               "played as synchronous. If they are not merely slow, that points at the MPI library "
               "or the network.";
    }
    return "None of these calls completes on Hangar's engine either. Only a thread that is outside "
           "MPI could end the wait, and it may be in a lock or a join, which are not captured.";
}

json_t *capture_verdict(const struct capture_survey *survey, const struct capture_story *story)
{
    const struct capture_logs *logs = survey->logs;
    bool waits =
        capture_logs_count(logs, CAPTURE_INSIDE) + capture_logs_count(logs, CAPTURE_POLLING) > 0;
    json_t *guesses = json_array();
    json_t *played =
        waits && !story->moving && is_whole(survey) ? capture_play(survey, story, guesses) : NULL;
    json_t *result = NULL;
    bool is_short = stops_short(played, survey);
    if (field_is(played, "outcome", "hang") && !is_short) {
        result = json_incref(played);
        add_hint(result, "This is how the captured calls end on Hangar's engine, with each send "
                         "that had not returned played as synchronous.");
        note_idle_threads(result, logs, story);
    } else {
        result = describe_ending(logs, story);
        list_threads(result, survey, played);
    }
    json_t *cycle =
        (played == NULL || is_short) && !story->moving ? envelopes_find_cycle(logs) : NULL;
    if (cycle != NULL) {
        field_append(result, "hints", cycle);
    }
    if (is_short) {
        add_hint(result,
                 "On Hangar's engine the calls stop earlier, in one that had returned in the job. "
                 "So the job relied on how its library buffers or orders messages; a replay shows "
                 "where.");
    } else if (field_is(played, "outcome", "ok") && story->all_wait) {
        add_hint(result, blame(played, survey));
    }
    for (size_t i = 0; i < json_array_size(guesses); i++) {
        struct text text = {0};
        phrase_guess(&text, json_array_get(guesses, i));
        field_append(result, "hints", text_take(&text));
    }
    json_decref(played);
    add_origin(result, survey, story, guesses);
    json_decref(guesses);
    return result;
}

/* ---- For a replay. ---- */

bool capture_is_origin_of(const struct trace *trace)
{
    return trace->header.protocol_revision == 0 && field_has(trace->result, "capture");
}

void capture_notice_replay(const struct trace *trace)
{
    const json_t *capture = json_object_get(trace->result, "capture");
    const json_t *gaps = json_object_get(capture, "gaps");
    report_notice("the internals of %s were not captured, so its calls are played loosely on "
                  "Hangar's engine, with %s",
                  field_string(capture, "library"),
                  field_flag(capture, "limits_known") ? "its eager limits"
                                                      : "eager limits that fit its sends");
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        const char *gap = json_string_value(json_array_get(gaps, i));
        report_notice("%s", gap != NULL ? gap : "");
    }
    const json_t *guesses = json_object_get(capture, "guesses");
    for (size_t i = 0; i < json_array_size(guesses); i++) {
        struct text text = {0};
        phrase_guess(&text, json_array_get(guesses, i));
        report_notice("%s", text_string(&text));
        text_clear(&text);
    }
}
