/* A worker makes one run after another and logs those that fail.
 *
 * A simulated failure is shown by running it again, so nothing of it need be kept. Elsewhere it may
 * never recur, so every run's output and trace are made, and those of the first failure are kept.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/explore/explore.h"
#include "engine/base/map.h"
#include "replay/diagnosis/field.h"
#include "replay/search/explore/verdict.h"

struct worker {
    struct search *search;
    struct simulators warm;
    struct map signatures; /* Of the failures that it has logged in full. */
};

/* Takes the entry. One write, so that lines do not mix. */
static void log_entry(const struct search *search, json_t *entry)
{
    char *line = json_dumps(entry, JSON_COMPACT);
    (void)!write(search->log_fd, line, strlen(line));
    free(line);
    json_decref(entry);
}

static _Noreturn void leave(struct worker *worker)
{
    explore_stop_simulators(&worker->warm);
    _exit(0);
}

static _Noreturn void refuse(struct worker *worker, uint64_t run, const struct hangar_error *error)
{
    tally_end_at(worker->search->tally, run);
    json_t *text = json_string(error->text);
    log_entry(worker->search,
              json_pack("{sIso}", "run", (json_int_t)run, "refusal",
                        text != NULL
                            ? text
                            : json_string("a run could not be made; `hangar run` says why")));
    leave(worker);
}

static void log_failure(struct worker *worker, uint64_t run, json_t *result)
{
    uint64_t signature = verdict_signature(result);
    bool known = map_get(&worker->signatures, signature) != NULL;
    if (!known) {
        map_put(&worker->signatures, signature, worker);
    }
    log_entry(worker->search, json_pack("{sIsIsO*}", "run", (json_int_t)run, "signature",
                                        (json_int_t)signature, "result", known ? NULL : result));
    if (!worker->search->options->search.keep_going) {
        tally_end_at(worker->search->tally, run);
    }
}

/* ---- Outside sim. ---- */

static void empty_file(int fd)
{
    (void)!ftruncate(fd, 0);
    lseek(fd, 0, SEEK_SET);
}

static void capture_output(void)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        int file = memfd_create("hangar-output", 0);
        dup2(file, fd);
        close(file);
    }
}

/* Returns false if the trace cannot be written. Takes the writer, which may be NULL. */
static bool keep_if_first(const struct search *search, uint64_t run, struct trace_writer *writer,
                          const json_t *sites, const json_t *result, struct hangar_error *error)
{
    bool good = true;
    fcntl(search->log_fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK});
    if (run < search->tally->kept_run) {
        search->tally->kept_run = run;
        for (int i = 0; i < 2; i++) {
            empty_file(search->output_fds[i]);
            explore_copy_file(STDOUT_FILENO + i, search->output_fds[i]);
        }
        good = writer == NULL || trace_writer_finish(writer, sites, result, error) == HANGAR_OK;
    } else {
        trace_writer_discard(writer);
    }
    fcntl(search->log_fd, F_SETLK, &(struct flock){.l_type = F_UNLCK});
    return good;
}

static json_t *try_and_keep(struct worker *worker, uint64_t run, const struct draw *draw,
                            struct hangar_error *error)
{
    const struct search *search = worker->search;
    empty_file(STDOUT_FILENO);
    empty_file(STDERR_FILENO);
    struct trace_writer *writer = NULL;
    bool records = search->options->record_path != NULL;
    struct launch_outcome outcome =
        explore_try(search, draw, &worker->warm, records ? &writer : NULL, error);
    json_t *result = outcome.result;
    if (verdict_status(result) == 0 || field_is(result, "kind", "interrupted")) {
        trace_writer_discard(writer);
    } else if (!keep_if_first(search, run, writer, outcome.sites, result, error)) {
        json_decref(result);
        result = NULL;
    }
    json_decref(outcome.sites);
    return result;
}

/* ---- The runs. ---- */

/* Ends the worker unless the run came to its own end. */
static json_t *completed(struct worker *worker, uint64_t run, json_t *result,
                         const struct hangar_error *error)
{
    if (result == NULL) {
        refuse(worker, run, error);
    }
    if (field_is(result, "kind", "interrupted")) {
        leave(worker);
    }
    return result;
}

/* The survey has seed 0 in every search, so a seed draws the same in every shard. Real times vary,
 * so all the workers go by the first to finish. */
static void survey_job(struct worker *worker)
{
    struct search *search = worker->search;
    struct hangar_error error;
    struct launch_outcome outcome =
        explore_try(search, &(struct draw){0}, &worker->warm, NULL, &error);
    struct survey survey = verdict_survey(completed(worker, 0, outcome.result, &error));
    survey.threaded = outcome.threaded;
    search->job.survey = tally_agree_on_survey(search->tally, survey);
    json_decref(outcome.result);
}

static void make_run(struct worker *worker, uint64_t run)
{
    const struct search *search = worker->search;
    struct draw draw;
    struct hangar_error error;
    draw_from_seed(&draw, &search->job, seed_range_at(search->seeds, run));
    json_t *result = search->job.simulated
                         ? explore_try(search, &draw, &worker->warm, NULL, &error).result
                         : try_and_keep(worker, run, &draw, &error);
    if (verdict_status(completed(worker, run, result, &error)) != 0) {
        log_failure(worker, run, result);
    }
    tally_count(search->tally, &draw, result);
    json_decref(result);
}

_Noreturn void explore_work(struct search *search, uint32_t number)
{
    struct worker worker = {.search = search};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    explore_renew_input();
    if (!search->job.simulated) {
        capture_output();
    }
    survey_job(&worker);
    for (uint64_t run = 0; (run = tally_take_run(search->tally, number)) != TALLY_NO_RUN;) {
        make_run(&worker, run);
    }
    leave(&worker);
}
