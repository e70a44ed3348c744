#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/explore/explore.h"
#include "cli/job/faults.h"
#include "cli/job/settings.h"
#include "replay/diagnosis/field.h"
#include "replay/search/explore/verdict.h"

/* Simplifying makes a run for each setting, which is not worth it for a long job or a livelock. */
#define MOST_CALLS_TO_SIMPLIFY 100000

/* The search's plan with one draw added. The header borrows all but its JSON. */
struct attempt {
    struct plan plan;
    struct trace_header header;
};

/* As if the drawn faults had followed the user's on the command line. */
static void plan_faults(struct attempt *attempt, const struct search *search,
                        const struct draw *draw)
{
    const struct options *given = search->options;
    struct options options = *given;
    options.faults = (struct words){0};
    for (size_t i = 0; i < given->faults.count; i++) {
        words_append(&options.faults, given->faults.items[i]);
    }
    for (size_t i = 0; i < draw->count; i++) {
        if (draw->settings[i].option == SETTING_FAULT) {
            words_append(&options.faults, (char *)draw->settings[i].value);
        }
    }
    attempt->plan.fault_count = 0;
    attempt->header.faults = json_incref(search->recorded_faults);
    json_incref(attempt->header.defects);
    faults_plan(&attempt->plan, &options);
    free((void *)options.faults.items);
}

static void attempt_init(struct attempt *attempt, const struct search *search,
                         const struct draw *draw, bool recorded)
{
    *attempt = (struct attempt){search->plan, *search->plan.header};
    attempt->plan.header = &attempt->header;
    attempt->header.seed = draw->seed;
    attempt->header.checked |= draw_count(draw, SETTING_CHECKED) > 0;
    draw_resolve(draw, search->job.stated, &attempt->plan.params);
    attempt->header.parameters = recorded ? settings_to_json(&attempt->plan.params) : NULL;
    plan_faults(attempt, search, draw);
}

static void attempt_fini(const struct attempt *attempt)
{
    json_decref(attempt->header.parameters);
    json_decref(attempt->header.faults);
    json_decref(attempt->header.defects);
}

void explore_renew_input(void)
{
    struct stat input;
    bool is_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    int fd = open(is_file ? "/proc/self/fd/0" : "/dev/null", O_RDONLY);
    if (fd >= 0) {
        dup2(fd, STDIN_FILENO);
        close(fd);
    }
}

struct launch_outcome explore_try(const struct search *search, const struct draw *draw,
                                  struct simulators *warm, struct trace_writer **writer,
                                  struct hangar_error *error)
{
    struct attempt attempt;
    attempt_init(&attempt, search, draw, writer != NULL);
    attempt.plan.warm = attempt.header.checked ? &warm->checked : &warm->plain;
    lseek(STDIN_FILENO, 0, SEEK_SET);
    struct launch_outcome outcome = {0};
    if (writer == NULL) {
        launch_job(&attempt.plan, NULL, &outcome, error);
    } else if ((*writer =
                    trace_writer_open(search->options->record_path, &attempt.header, error))) {
        launch_job(&attempt.plan, *writer, &outcome, error);
    }
    attempt_fini(&attempt);
    return outcome;
}

void explore_stop_simulators(struct simulators *warm)
{
    warm_simulator_stop(&warm->checked);
    warm_simulator_stop(&warm->plain);
}

int explore_show(const struct search *search, const struct draw *draw, json_t **result)
{
    struct attempt attempt;
    attempt_init(&attempt, search, draw, true);
    explore_renew_input();
    int status = plan_execute(&attempt.plan, search->options, NULL, result);
    attempt_fini(&attempt);
    return status;
}

struct simplifier {
    const struct search *search;
    struct simulators warm;
    uint64_t signature;
    bool interrupted;
};

static bool try_without(struct simplifier *simplifier, struct draw *draw, size_t first, size_t end)
{
    struct draw trial = {.seed = draw->seed};
    for (size_t i = 0; i < draw->count; i++) {
        if (i < first || i >= end) {
            trial.settings[trial.count++] = draw->settings[i];
        }
    }
    struct params params;
    if (simplifier->interrupted || !draw_resolve(&trial, simplifier->search->job.stated, &params)) {
        return false;
    }
    struct hangar_error error;
    json_t *result =
        explore_try(simplifier->search, &trial, &simplifier->warm, NULL, &error).result;
    bool same = result != NULL && verdict_signature(result) == simplifier->signature;
    simplifier->interrupted = field_is(result, "kind", "interrupted");
    json_decref(result);
    if (same) {
        *draw = trial;
    }
    return same;
}

/* Whole techniques go first, then single settings. */
void explore_simplify(const struct search *search, struct draw *draw, const json_t *failure)
{
    if (verdict_survey(failure).calls > MOST_CALLS_TO_SIMPLIFY) {
        return;
    }
    struct simplifier simplifier = {.search = search, .signature = verdict_signature(failure)};
    explore_renew_input();
    for (size_t first = 0, end = 0; first < draw->count; end = first) {
        while (end < draw->count &&
               draw->settings[end].technique == draw->settings[first].technique) {
            end++;
        }
        first = end - first > 1 && try_without(&simplifier, draw, first, end) ? first : end;
    }
    for (size_t i = 0; i < draw->count;) {
        i += !try_without(&simplifier, draw, i, i + 1);
    }
    explore_stop_simulators(&simplifier.warm);
}
