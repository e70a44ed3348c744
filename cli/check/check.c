/* `hangar check`: plans a trial for each case of each scenario, and keeps what the failures leave.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/check/run.h"
#include "cli/commands.h"
#include "cli/guest/guest.h"
#include "cli/guest/server.h"
#include "cli/support/output_paths.h"
#include "cli/support/process.h"
#include "cli/support/report.h"
#include "cli/support/whole_file.h"
#include "engine/base/memory.h"
#include "traces/folder.h"

#define USUAL_KEEP_FOLDER "hangar-failures"

/* ---- Planning. ---- */

/* A word may also be a folder of scenarios. */
static void gather_labels(struct words *labels, struct words given)
{
    if (given.count == 0) {
        scenarios_gather(labels, NULL);
    }
    for (size_t i = 0; i < given.count; i++) {
        size_t before = labels->count;
        if (!scenario_exists(given.items[i]) && given.items[i][0] != '\0') {
            scenarios_gather(labels, given.items[i]);
        }
        if (labels->count == before) {
            words_append_copy(labels, given.items[i], strlen(given.items[i]));
        }
    }
}

static bool load_scenarios(struct check *check)
{
    struct words labels = {0};
    gather_labels(&labels, check->options->operands);
    check->scenarios = memory_zeroed(labels.count, sizeof(*check->scenarios));
    check->scenario_count = labels.count;
    bool good = labels.count > 0 || report_refusal("this installation has no scenarios in %s",
                                                   layout_path("share/hangar/scenarios").text);
    for (size_t i = 0; i < labels.count; i++) {
        good &=
            scenario_load(&check->scenarios[i], labels.items[i], check->options->world->simulated);
    }
    words_free(&labels);
    return good;
}

static void add_trial(struct check *check, const struct scenario *scenario,
                      const struct scenario_case *variant)
{
    check->trials = memory_resize(check->trials, check->trial_count + 1, sizeof(*check->trials));
    struct trial *trial = &check->trials[check->trial_count++];
    *trial = (struct trial){.scenario = scenario, .variant = variant};
    const struct world *world = check->options->world;
    const char *sim_only = variant != NULL ? variant->sim_only : scenario->sim_only;
    if (!world->simulated && sim_only != NULL) {
        trial_conclude(trial, VERDICT_EXCUSED, "only sim can run it: %s", sim_only);
    } else if (!world->simulated && strcmp(world->name, scenario->real_world) != 0) {
        trial_conclude(trial, VERDICT_EXCUSED, "it is checked with --on %s", scenario->real_world);
    }
}

/* A scenario without a program replays its trace in every case. */
static void plan_trials(struct check *check, const struct scenario *scenario)
{
    for (size_t i = 0; i < scenario->case_count; i++) {
        add_trial(check, scenario, &scenario->cases[i]);
    }
    if (scenario->program != NULL && !check->options->check.rerecord &&
        access(path_in(scenario->folder.text, SCENARIO_TRACE).text, F_OK) == 0) {
        add_trial(check, scenario, NULL);
    }
}

/* ---- What the runs leave. ---- */

static bool make_scratch(struct check *check)
{
    const char *parent = process_temporary_folder();
    check->scratch = path_in(parent, "hangar-check-XXXXXX");
    return mkdtemp(check->scratch.text) != NULL ||
           report_refusal("cannot make a folder in %s: %s", parent, strerror(errno));
}

static char *keep_file(const struct check *check, const struct trial *trial, const char *suffix)
{
    const char *folder = check->options->check.keep_path;
    folder = folder != NULL ? folder : USUAL_KEEP_FOLDER;
    char name[PATH_MAX];
    snprintf(name, sizeof(name), "%s.%s.%s.%s", trial->scenario->name, trial_case_name(trial),
             check->options->world->name, suffix);
    struct path from = trial_file(check, trial, suffix);
    struct path to = path_in(folder, name);
    bool kept =
        access(from.text, F_OK) == 0 && folder_make(folder) && whole_file_copy(from.text, to.text);
    return kept ? memory_copy_text(to.text) : NULL;
}

/* Only a run that did what was expected takes the place of the stored one. */
static void settle(const struct check *check, struct trial *trial)
{
    const struct scenario *scenario = trial->scenario;
    trial_compare(trial, check);
    if (trial->verdict == VERDICT_PASSED && check->options->check.rerecord &&
        trial->variant == scenario->cases && scenario->program != NULL &&
        !whole_file_copy(trial_file(check, trial, "trace").text,
                         path_in(scenario->folder.text, SCENARIO_TRACE).text)) {
        trial_conclude(trial, VERDICT_FAILED, "its trace could not be stored");
    }
    if (trial->verdict == VERDICT_FAILED) {
        trial->kept_output = keep_file(check, trial, "txt");
        trial->kept = keep_file(check, trial, "trace");
    }
}

/* A run that could not write its result has not said why, and is no failure of its scenario. */
static bool scratch_had_room(const struct check *check)
{
    static const char probe[64 << 10];
    return check_count(check, VERDICT_FAILED) == 0 ||
           whole_file_write(path_in(check->scratch.text, "probe").text, probe, sizeof(probe));
}

/* ---- The command. ---- */

/* Every run uses one guest, which boots when the first needs it. */
static int run_trials(struct check *check)
{
    struct server_handle server = {0};
    bool needs_guest = world_is_roce(check->options->world) && !guest_rxe_is_here() &&
                       server_shared_address() == NULL;
    if (needs_guest) {
        if (!server_start(&server, false)) {
            return EXIT_UNAVAILABLE;
        }
        setenv(SERVER_VARIABLE, server.address, 1);
    }
    int interruption = check_run(check);
    if (needs_guest) {
        server_stop(&server);
    }
    if (interruption != 0) {
        report_notice("the check was interrupted");
        return EXIT_SIGNAL_BASE + interruption;
    }
    if (!scratch_had_room(check)) {
        return EXIT_BAD_INPUT;
    }
    for (size_t i = 0; i < check->trial_count; i++) {
        settle(check, &check->trials[i]);
    }
    return check_count(check, VERDICT_FAILED) > 0;
}

static bool write_junit(const struct check *check)
{
    char *text = check_to_junit(check);
    bool written = whole_file_write(check->options->check.junit_path, text, strlen(text));
    free(text);
    return written;
}

static int perform(struct check *check, json_t **result)
{
    const char *junit = check->options->check.junit_path;
    if (!load_scenarios(check) || (junit != NULL && !output_path_is_writable(junit)) ||
        !make_scratch(check)) {
        return EXIT_BAD_INPUT;
    }
    for (size_t i = 0; i < check->scenario_count; i++) {
        plan_trials(check, &check->scenarios[i]);
    }
    int status = run_trials(check);
    folder_remove(check->scratch.text);
    if (status > 1) {
        return status;
    }
    check_print(check);
    *result = check_to_json(check);
    return junit == NULL || write_junit(check) ? status : EXIT_BAD_INPUT;
}

static void free_trial(struct trial *trial)
{
    free(trial->reason);
    free(trial->kept);
    free(trial->kept_output);
    free(trial->output);
    words_free(&trial->command);
    json_decref(trial->result);
}

int command_check(const struct options *options, json_t **result)
{
    struct check check = {.options = options};
    int status = perform(&check, result);
    for (size_t i = 0; i < check.trial_count; i++) {
        free_trial(&check.trials[i]);
    }
    for (size_t i = 0; i < check.scenario_count; i++) {
        scenario_free(&check.scenarios[i]);
    }
    free(check.trials);
    free(check.scenarios);
    return status;
}
