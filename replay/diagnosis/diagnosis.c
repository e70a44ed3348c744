/* Each ending's outcome, kind, exit status and cause. */
#include "replay/diagnosis/diagnosis.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "engine/base/calls.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/exit_status.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/phrase.h"
#include "replay/diagnosis/scene.h"

enum {
    RESULT_FORMAT = 1 /* Raise it when a field changes its meaning or goes. */
};

static void set_verdict(struct scene *scene, const char *outcome, const char *kind, int status)
{
    field_set_string(scene->result, "outcome", outcome);
    field_set_string(scene->result, "kind", kind);
    field_set_integer(scene->result, "exit_status", status);
}

/* As under mpirun only the low byte survives, but an error never reads as success. */
static void set_error(struct scene *scene, const char *kind, int code)
{
    set_verdict(scene, "error", kind, (code & 0xff) != 0 ? code & 0xff : 1);
}

static void add_signal(struct scene *scene, struct text *cause, int signal)
{
    field_set_integer(scene->result, "signal", signal);
    if (sigabbrev_np(signal) != NULL) {
        text_add(cause, "SIG%s (%s)", sigabbrev_np(signal), sigdescr_np(signal));
    } else {
        text_add(cause, "signal %d", signal);
    }
}

static void locate_failure(struct scene *scene, const struct board_failure *failure)
{
    uint32_t rank = scene->ending->rank;
    field_set_integer(scene->result, "thread", failure->thread);
    field_set_string(scene->result, "call", call_name(failure->call));
    board_for_each (struct board_thread, thread, scene->board,
                    board_rank(scene->board, rank)->threads) {
        if (thread->id == failure->thread) {
            scene_locate_thread(scene, scene->result, rank, thread);
        }
    }
}

static void add_where(struct scene *scene, struct text *cause)
{
    const json_t *result = scene->result;
    if (field_has(result, "call")) {
        text_add(cause, " in ");
        phrase_call(cause, result, &(struct style){0});
    } else if (field_has(result, "file") || field_has(result, "module")) {
        text_add(cause, " at ");
        phrase_place(cause, result, &(struct style){0});
    }
}

static void add_message(struct scene *scene, struct text *cause)
{
    const char *message = field_string(scene->result, "message");
    size_t length = strlen(message);
    text_add(cause, "%s%s%s", length > 0 ? ": " : "", message,
             length > 0 && message[length - 1] == '.' ? "" : ".");
}

static void explain_failure(struct scene *scene, struct text *cause)
{
    const struct board_failure *failure =
        board_at(scene->board, board_rank(scene->board, scene->ending->rank)->failure);
    locate_failure(scene, failure);
    text_add(cause, "Rank %u ", scene->ending->rank);
    switch ((enum board_failure_kind)failure->kind) {
    case FAILURE_ABORT:
        set_error(scene, "abort", failure->status);
        field_set_integer(scene->result, "code", failure->status);
        text_add(cause, "aborted the job with code %d", failure->status);
        break;
    case FAILURE_SIGNAL:
        set_verdict(scene, "crash", "signal", EXIT_SIGNAL_BASE + (failure->status & 0x7f));
        text_add(cause, "crashed with ");
        add_signal(scene, cause, failure->status);
        break;
    case FAILURE_DIVERGED:
        set_verdict(scene, "diverged", "diverged", EXIT_DIVERGED);
        field_set_bytes(scene->result, "recorded", failure->recorded, sizeof(failure->recorded));
        field_set_bytes(scene->result, "seen", failure->seen, sizeof(failure->seen));
        text_add(cause, "left its trace");
        break;
    case FAILURE_BAD_TRACE:
        set_verdict(scene, "error", "bad-trace", EXIT_BAD_INPUT);
        text_add(cause, "found its trace corrupt");
        break;
    case FAILURE_MPI_ERROR:
        set_error(scene, "mpi-error", failure->status);
        text_add(cause, "failed");
        break;
    default:
        set_error(scene, failure->kind == FAILURE_UNREACHABLE ? "unreachable" : "engine-error",
                  failure->status);
        text_add(cause, "cannot go on");
    }
    add_where(scene, cause);
    if (failure->kind != FAILURE_ABORT && failure->kind != FAILURE_SIGNAL) {
        field_set_bytes(scene->result, "message", failure->text, sizeof(failure->text));
    }
    add_message(scene, cause);
}

static void explain_exit(struct scene *scene, struct text *cause)
{
    const struct board_rank *rank = board_rank(scene->board, scene->ending->rank);
    int status = rank->wait_status;
    text_add(cause, "Rank %u ", scene->ending->rank);
    if (WIFSIGNALED(status)) {
        set_verdict(scene, "crash", "signal", EXIT_SIGNAL_BASE + WTERMSIG(status));
        text_add(cause, "was killed by ");
        add_signal(scene, cause, WTERMSIG(status));
    } else if (WEXITSTATUS(status) != 0) {
        set_error(scene, "exit", WEXITSTATUS(status));
        text_add(cause, "exited with status %d%s", WEXITSTATUS(status),
                 rank->phase == PHASE_INITIALIZED ? ", before MPI_Finalize" : "");
    } else {
        set_error(scene, "missing-finalize", 1);
        text_add(cause, "exited without calling MPI_Finalize");
    }
    text_add(cause, ".");
}

static void explain_rank(struct scene *scene, struct text *cause)
{
    const struct board_failure *failure =
        board_at(scene->board, board_rank(scene->board, scene->ending->rank)->failure);
    field_set_integer(scene->result, "rank", scene->ending->rank);
    if (failure != NULL && failure->kind != FAILURE_NONE) {
        explain_failure(scene, cause);
    } else {
        explain_exit(scene, cause);
    }
}

static void explain_hang(struct scene *scene, struct text *cause)
{
    bool polls = scene->ending->kind == ENDING_LIVELOCK;
    set_verdict(scene, "hang", polls ? "livelock" : "deadlock", EXIT_HANG);
    scene_add_waits(scene, false);
    scene_add_notes(scene);
    scene_add_shortages(scene);
    scene_add_links(scene);
    scene_add_assumptions(scene);
    scene_explain_waits(scene, true, cause);
    if (polls) {
        field_append(scene->result, "hints",
                     json_string("Assumed: loops that have only polled for the whole budget never "
                                 "give up (--patience SECONDS sets it)."));
    }
}

/* The job was stopped from outside, so nothing is known to be stuck. */
static void explain_stop(struct scene *scene, struct text *cause)
{
    if (scene->ending->kind == ENDING_TIMEOUT) {
        set_verdict(scene, "hang", "timeout", EXIT_HANG);
        text_add(cause, "The job reached its --timeout");
    } else {
        set_verdict(scene, "error", "interrupted", EXIT_SIGNAL_BASE + scene->ending->signal);
        text_add(cause, "The job was stopped by ");
        add_signal(scene, cause, scene->ending->signal);
    }
    text_add(cause, " with no deadlock found.");
    scene_add_waits(scene, true);
    scene_add_notes(scene);
    scene_add_shortages(scene);
    scene_explain_waits(scene, false, cause);
}

/* Calls that wait only on what the trace lacks are not stuck, so they have a list of their own. */
static void list_unreturned(struct scene *scene)
{
    scene_add_waits(scene, true);
    const json_t *waits = json_object_get(scene->result, "waits");
    for (size_t i = 0; i < json_array_size(waits); i++) {
        json_t *entry = json_array_get(waits, i);
        if (field_has(entry, "call") && !field_is(entry, "state", "trace-end")) {
            field_append(scene->result, "unreturned", json_incref(entry));
        }
    }
    json_object_del(scene->result, "waits");
    memset((void *)scene->entries, 0, scene->snapshot.thread_count * sizeof(void *));
}

/* Threads that await their turn only queue behind one that awaits the wire. */
static const json_t *first_stalled(const struct scene *scene)
{
    for (size_t i = 0; i < scene->snapshot.thread_count; i++) {
        if (scene->entries[i] != NULL && scene->snapshot.threads[i]->wait.on_wire) {
            return scene->entries[i];
        }
    }
    return json_array_get(json_object_get(scene->result, "waits"), 0);
}

static void explain_stall(struct scene *scene, struct text *cause)
{
    set_verdict(scene, "diverged", "stalled", EXIT_DIVERGED);
    scene_add_waits(scene, false);
    const json_t *first = first_stalled(scene);
    text_add(cause, "The replay left its trace: nothing can move, though the trace goes on.");
    if (field_is(first, "state", "recorded")) {
        field_set_integer(scene->result, "rank", field_integer(first, "rank"));
        field_set_string(scene->result, "recorded", field_string(first, "object"));
        field_set_string(scene->result, "seen", "nothing, and it can no longer come");
        text_add(cause, " Rank %" PRId64 " awaits what was recorded next.",
                 field_integer(first, "rank"));
    }
}

static void explain(struct scene *scene, struct text *cause)
{
    switch (scene->ending->kind) {
    case ENDING_FINISHED:
        set_verdict(scene, "ok", "finished", 0);
        text_add(cause, "Every rank exited with status 0.");
        break;
    case ENDING_RAN_OUT:
        set_verdict(scene, "ok", "ran-out", 0);
        list_unreturned(scene);
        text_add(cause,
                 "The replay ran out of recorded calls with no deadlock: every call has returned, "
                 "or waits only on calls past the trace's end. %s",
                 scene->board->job.forcing == JOB_LOOSE
                     ? "--program shows whether the job then finishes."
                     : "The recording was stopped while the job could still move, or it hung in a "
                       "wait that only --program repeats, such as a read or a raw futex.");
        break;
    case ENDING_FAILED:
    case ENDING_EXITED:
        explain_rank(scene, cause);
        break;
    case ENDING_DEADLOCK:
    case ENDING_LIVELOCK:
        explain_hang(scene, cause);
        break;
    case ENDING_STALLED:
        explain_stall(scene, cause);
        break;
    case ENDING_TIMEOUT:
    case ENDING_INTERRUPTED:
        explain_stop(scene, cause);
        break;
    }
}

/* Any other bad ending outranks a finding. */
static void explain_findings(struct scene *scene, struct text *cause)
{
    scene_add_findings(scene);
    const json_t *first = json_array_get(json_object_get(scene->result, "findings"), 0);
    if (first == NULL || !field_is(scene->result, "outcome", "ok")) {
        return;
    }
    set_verdict(scene, "finding", field_string(first, "kind"), EXIT_FINDING);
    text_clear(cause);
    text_add(cause, "Rank %" PRId64 ": %s.", field_integer(first, "rank"),
             field_string(first, "text"));
    if (field_is(first, "kind", "leak") && field_has(first, "function")) {
        text_add(cause, " It was taken in %s, at ", field_string(first, "function"));
        phrase_place(cause, first, &(struct style){0});
        text_add(cause, ".");
    }
}

static void add_debug_hint(json_t *result)
{
    const json_t *waits = json_object_get(result, "waits");
    const char *module = field_string(result, "module");
    for (size_t i = 0; i < json_array_size(waits) && module[0] == '\0'; i++) {
        module = field_string(json_array_get(waits, i), "module");
    }
    if (module[0] != '\0') {
        struct text hint = {0};
        text_add(&hint, "Build %s with -g to see files and lines.", basename(module));
        field_append(result, "hints", text_take(&hint));
    }
}

/* The verdict is filled in later; naming its fields here keeps them at the top. */
static json_t *begin_result(const struct diagnosis_input *input)
{
    const struct board *board = input->board;
    json_t *result = json_pack("{si sn sn sn sn}", "format", RESULT_FORMAT, "outcome", "kind",
                               "exit_status", "cause");
    json_object_set_new(result, "digest", json_sprintf("%016" PRIx64, board_digest(board)));
    field_set_string(result, "world", input->world);
    field_set_integer(result, "seed", (int64_t)board->job.seed);
    field_set_integer(result, "ranks", board->job.rank_count);
    field_set_integer(result, "calls", (int64_t)board_count_calls(board));
    json_object_set_new(result, "seconds", json_real((double)input->ending.elapsed_ns / 1e9));
    return result;
}

json_t *diagnosis_build(const struct diagnosis_input *input)
{
    struct scene scene = {.board = input->board,
                          .ending = &input->ending,
                          .stacks = {.input = input},
                          .result = begin_result(input)};
    snapshot_init(&scene.snapshot, input->board);
    if (input->ending.kind != ENDING_FINISHED) {
        snapshot_glance(&scene.snapshot);
        snapshot_confirm(&scene.snapshot);
    }
    scene.entries = memory_zeroed(scene.snapshot.thread_count + 1, sizeof(void *));
    struct text cause = {0};
    explain(&scene, &cause);
    explain_findings(&scene, &cause);
    json_object_set_new(scene.result, "cause", text_take(&cause));
    add_debug_hint(scene.result);
    free((void *)scene.entries);
    stacks_fini(&scene.stacks);
    snapshot_fini(&scene.snapshot);
    return scene.result;
}
