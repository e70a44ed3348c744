/* What a search says while it runs, and when it is over. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/explore/explore.h"
#include "cli/support/process.h"
#include "cli/support/report.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/field.h"
#include "replay/search/explore/verdict.h"

enum {
    MOST_FAILURES_LISTED = 10
};

static double seconds_searched(const struct search *search)
{
    return (double)(real_now_ns() - search->began_ns) / NS_PER_SECOND;
}

void explore_print_progress(const struct search *search, bool over)
{
    const struct tally *tally = search->tally;
    if (!isatty(STDERR_FILENO)) {
        return;
    }
    fputs("\r\033[K", stderr);
    if (!over) {
        double seconds = seconds_searched(search);
        fprintf(stderr, "hangar: %" PRIu64 " runs in %.0f s, %.0f a second, %" PRIu64 " failed",
                (uint64_t)tally->finished, seconds, (double)tally->finished / seconds,
                (uint64_t)tally->failed);
    }
}

void explore_copy_file(int from, int to)
{
    char bytes[16384];
    ssize_t got = 0;
    for (off_t offset = 0; (got = pread(from, bytes, sizeof(bytes), offset)) > 0 &&
                           (got = write(to, bytes, (size_t)got)) > 0;) {
        offset += got;
    }
}

/* ---- The workers' log. ---- */

static uint64_t number_of(const json_t *object, const char *field)
{
    return (uint64_t)field_integer(object, field);
}

static void set_number(json_t *object, const char *field, uint64_t number)
{
    field_set_integer(object, field, (int64_t)number);
}

/* Keeps the earliest run of each signature, which its worker will have logged in full. */
static void merge_entry(struct map *groups, json_t *entry)
{
    uint64_t signature = number_of(entry, "signature");
    json_t *known = map_remove(groups, signature);
    bool earlier = known == NULL || number_of(entry, "run") < number_of(known, "run");
    json_t *first = earlier ? entry : known;
    set_number(first, "count", number_of(known, "count") + 1);
    map_put(groups, signature, first);
    json_decref(earlier ? known : entry);
}

static void insert_by_run(json_t *list, json_t *entry)
{
    size_t place = json_array_size(list);
    while (place > 0 &&
           number_of(json_array_get(list, place - 1), "run") > number_of(entry, "run")) {
        place--;
    }
    json_array_insert_new(list, place, entry);
}

/* The different failures, earliest first. */
static json_t *read_failures(const struct search *search)
{
    struct map groups = {0};
    FILE *log = fdopen(dup(search->log_fd), "r");
    rewind(log);
    const size_t flags = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL;
    for (json_t *entry = NULL; (entry = json_loadf(log, flags, NULL)) != NULL;) {
        merge_entry(&groups, entry);
    }
    fclose(log);
    json_t *failures = json_array();
    size_t cursor = 0;
    for (json_t *entry = NULL; (entry = map_next(&groups, &cursor)) != NULL;) {
        insert_by_run(failures, entry);
    }
    map_clear(&groups);
    return failures;
}

/* ---- Coverage. ---- */

static void add_search_fields(const struct search *search, uint64_t runs, json_t *result)
{
    set_number(result, "runs", runs);
    set_number(result, "first_seed", search->seeds.first);
    set_number(result, "seed_step", search->seeds.step);
    json_object_set_new(result, "search_seconds", json_real(seconds_searched(search)));
}

static void report_coverage(const struct search *search, json_t *result)
{
    const struct tally *tally = search->tally;
    uint64_t unfinished = tally_first_unfinished(tally, search->worker_count);
    json_t *covered = json_object();
    fprintf(stderr, "  %s%" PRIu64 " different execution%s, %" PRIu64 " MPI calls in all\n",
            tally->distinct >= TALLY_MAX_DISTINCT ? "at least " : "", (uint64_t)tally->distinct,
            plural(tally->distinct), (uint64_t)tally->calls);
    for (enum technique technique = 0; technique < TECHNIQUE_COUNT; technique++) {
        uint64_t uses = tally->uses[technique];
        set_number(covered, technique_name(technique), uses);
        if (uses > 0) {
            fprintf(stderr, "  %" PRIu64 " run%s with %s\n", uses, plural(uses),
                    technique_meaning(technique));
        }
    }
    json_object_set_new(result, "covered", covered);
    set_number(result, "executions", tally->distinct);
    if (unfinished < search->seeds.count || search->seeds.step == 1) {
        /* Given as --seed with the same --shard, it goes on from here. */
        uint64_t next =
            search->options->seed + search->seeds.step * min_size(unfinished, search->seeds.count);
        set_number(result, "next_seed", next);
        fprintf(stderr, "  --seed %" PRIu64 " goes on from here\n", next);
    }
}

static int report_no_failure(const struct search *search, json_t **result)
{
    const struct tally *tally = search->tally;
    int status = search->interrupt_signal != 0 ? EXIT_SIGNAL_BASE + search->interrupt_signal : 0;
    json_t *cause = json_sprintf(
        "%s in %" PRIu64 " run%s from seed %" PRIu64 ". That does not show that there is none.",
        status != 0 ? "The search was interrupted, with no failure" : "No failure",
        (uint64_t)tally->finished, plural(tally->finished), search->seeds.first);
    fprintf(stderr, "hangar: %s In %.1f s the search covered:\n", json_string_value(cause),
            seconds_searched(search));
    *result = json_pack(
        "{si ss ss si so so ss sI si sI sf}", "format", 1, "outcome", status != 0 ? "error" : "ok",
        "kind", status != 0 ? "interrupted" : "finished", "exit_status", status, "cause", cause,
        "digest", json_sprintf("%016" PRIx64, (uint64_t)tally->digest), "world",
        search->plan.world->name, "seed", (json_int_t)search->options->seed, "ranks",
        (int)search->job.rank_count, "calls", (json_int_t)tally->calls, "seconds",
        (double)tally->duration_ns / NS_PER_SECOND);
    add_search_fields(search, tally->finished, *result);
    report_coverage(search, *result);
    return status;
}

/* ---- Failures. ---- */

static void draw_again(const struct search *search, const json_t *failure, struct draw *draw,
                       bool simplified)
{
    draw_from_seed(draw, &search->job, seed_range_at(search->seeds, number_of(failure, "run")));
    if (simplified && search->job.simulated && explore_command_has_settings(search) &&
        search->interrupt_signal == 0) {
        explore_simplify(search, draw, json_object_get(failure, "result"));
    }
}

/* Leaves the command on a line of its own, whole, for copying. */
static json_t *print_command(const struct search *search, const struct draw *draw, bool quietly)
{
    char *line = explore_command_line(search, draw);
    if (!quietly) {
        fprintf(stderr, "  %s\n", line);
    }
    json_t *command = json_string(line);
    free(line);
    return command != NULL ? command : json_null();
}

static int show_kept(const struct search *search, json_t *found, json_t **result)
{
    explore_copy_file(search->output_fds[0], STDOUT_FILENO);
    explore_copy_file(search->output_fds[1], STDERR_FILENO);
    diagnosis_print(found, search->options->full, stderr);
    *result = json_incref(found);
    return verdict_status(found);
}

static int show_again(const struct search *search, const struct draw *draw, json_t *found,
                      json_t **result)
{
    int status = explore_show(search, draw, result);
    if (*result == NULL || verdict_signature(*result) == verdict_signature(found) ||
        field_is(*result, "kind", "interrupted")) {
        return status;
    }
    report_notice("seed %" PRIu64 " ended otherwise when it was run again, so the job depends on "
                  "something outside the simulation, such as a file. In the search it ended so:",
                  draw->seed);
    json_decref(*result);
    return show_kept(search, found, result);
}

static json_t *list_failure(const struct search *search, const json_t *failure, size_t place)
{
    const json_t *found = json_object_get(failure, "result");
    uint64_t count = number_of(failure, "count");
    json_t *possible = json_object_get(found, "possible");
    bool listed = place < MOST_FAILURES_LISTED;
    struct draw draw;
    draw_again(search, failure, &draw, listed);
    if (listed) {
        report_notice("%" PRIu64 " run%s like this %s%s: %s", count, plural(count),
                      possible != NULL ? "possible " : "", field_string(found, "kind"),
                      field_string(found, "cause"));
    }
    return json_pack("{sI sI sO sO sO sO* so}", "seed", (json_int_t)draw.seed, "runs",
                     (json_int_t)count, "outcome", json_object_get(found, "outcome"), "kind",
                     json_object_get(found, "kind"), "cause", json_object_get(found, "cause"),
                     "possible", possible, "command", print_command(search, &draw, !listed));
}

static void list_failures(const struct search *search, const json_t *failures, json_t *result)
{
    const struct tally *tally = search->tally;
    size_t count = json_array_size(failures);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(list, list_failure(search, json_array_get(failures, i), i));
    }
    report_notice("%" PRIu64 " of %" PRIu64 " run%s failed, in %zu way%s%s. The search covered:",
                  (uint64_t)tally->failed, (uint64_t)tally->finished, plural(tally->finished),
                  count, plural(count), count > MOST_FAILURES_LISTED ? ", which --json lists" : "");
    json_object_set_new(result, "failures", list);
    set_number(result, "failed_runs", tally->failed);
    set_number(result, "runs", tally->finished);
    report_coverage(search, result);
}

static int report_failure(const struct search *search, const json_t *failure, json_t **result)
{
    json_t *found = json_object_get(failure, "result");
    uint64_t runs = number_of(failure, "run") + 1;
    struct draw draw;
    draw_again(search, failure, &draw, true);
    int status = search->job.simulated ? show_again(search, &draw, found, result)
                                       : show_kept(search, found, result);
    report_notice(
        "run %" PRIu64 " of the search failed, with seed %" PRIu64 ". %s:", runs, draw.seed,
        search->job.simulated ? "This repeats it"
                              : "This gives it the same settings, but not the same timing");
    json_t *command = print_command(search, &draw, false);
    if (*result == NULL) {
        json_decref(command);
        return status;
    }
    json_object_set_new(*result, "command", command);
    add_search_fields(search, runs, *result);
    return status;
}

/* A refusal has no signature, so there is one entry for all of them. */
static void report_refusals(json_t *failures)
{
    for (size_t i = 0; i < json_array_size(failures); i++) {
        json_t *refusal = json_object_get(json_array_get(failures, i), "refusal");
        if (refusal != NULL) {
            report_notice("%s", json_string_value(refusal));
            json_array_remove(failures, i);
        }
    }
}

int explore_report(const struct search *search, json_t **result)
{
    json_t *failures = read_failures(search);
    int status = EXIT_BAD_INPUT;
    if (json_array_size(failures) == 0) {
        status = report_no_failure(search, result);
    } else if (json_object_get(json_array_get(failures, 0), "result") != NULL) {
        status = report_failure(search, json_array_get(failures, 0), result);
    }
    bool keeps_going = search->options->search.keep_going;
    if (*result == NULL || keeps_going) {
        report_refusals(failures);
    }
    if (*result != NULL && keeps_going && json_array_size(failures) > 0) {
        list_failures(search, failures, *result);
    }
    json_decref(failures);
    return status;
}
