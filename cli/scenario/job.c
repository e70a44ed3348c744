#include "cli/scenario/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/scenario/scenario.h"
#include "cli/support/report.h"
#include "cli/support/whole_file.h"
#include "engine/base/memory.h"

static bool is_file(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && !S_ISDIR(file.st_mode);
}

static bool is_program(const char *word)
{
    const char *search = getenv("PATH");
    struct words folders = {0};
    words_append_split(&folders, search != NULL && strchr(word, '/') == NULL ? search : "", ":");
    bool found = is_file(word) && access(word, X_OK) == 0;
    for (size_t i = 0; i < folders.count && !found; i++) {
        found = is_file(path_in(folders.items[i], word).text);
    }
    words_free(&folders);
    return found;
}

bool scenario_is_meant(const char *word)
{
    return scenario_exists(word) &&
           (strcmp(basename(word), SCENARIO_FILE) == 0 || !is_program(word));
}

static char *keep(struct options *options, struct path path)
{
    return words_append_copy(&options->copies, path.text, strlen(path.text));
}

static struct scenario_case *choose_case(const struct scenario *scenario, const char *name)
{
    struct scenario_case *chosen =
        scenario_case_named(scenario, name != NULL ? name : CASE_REPORTED);
    if (chosen == NULL) {
        char list[1024];
        struct words names = {0};
        for (size_t i = 0; i < scenario->case_count; i++) {
            words_append(&names, scenario->cases[i].name);
        }
        words_join(names, ", ", list, sizeof(list));
        free((void *)names.items);
        report_notice("%s has no case '%s'; it has %s", scenario->name, name, list);
    }
    return chosen;
}

static bool blame(const struct scenario *scenario, const struct scenario_words *words)
{
    return report_refusal("%s:%zu: that is from here", scenario->file.text, words->line);
}

/* The files that a scenario names are in its folder. */
static void anchor_files(struct options *options, struct words files)
{
    for (size_t i = 0; i < files.count; i++) {
        if (files.items[i][0] != '/') {
            files.items[i] = keep(options, path_in(options->scenario->folder.text, files.items[i]));
        }
    }
}

static void anchor_paths(struct options *options)
{
    for (size_t i = 0; i < options->part_count; i++) {
        anchor_files(options, options->parts[i].hostfiles);
    }
    anchor_files(options, options->default_hostfiles);
    anchor_files(options, options->tune_files);
    anchor_files(options, options->aggregate_files);
    if (options->platform_path != NULL) {
        struct path path = path_in(options->scenario->folder.text, options->platform_path);
        options->platform_path = is_file(path.text) ? keep(options, path) : options->platform_path;
    }
}

/* A scenario may come from anybody, and `check` must know where it runs and what it writes. */
static bool stays_in_bounds(const struct options *options, const struct world *world)
{
    bool oversteps = options->world != world || options->record_path != NULL ||
                     options->json_path != NULL || options->app_path != NULL ||
                     options->case_name != NULL || options->programs.count > 0;
    return !oversteps ||
           report_refusal("%s: a scenario cannot give --on, --record, --json, --app, --case or "
                          "--program",
                          options->scenario->file.text);
}

static bool apply_case(struct options *options, const struct scenario_case *variant,
                       const struct scenario_use *use)
{
    const struct scenario *scenario = options->scenario;
    const struct world *world = options->world;
    if (scenario->program != NULL && !options_parse_pasted(options, variant->command.words)) {
        return blame(scenario, &variant->command);
    }
    for (size_t i = 0; i < SCENARIO_LAYER_COUNT; i++) {
        if (!options_override(options, use->command, use->command_name, variant->layers[i].words)) {
            return blame(scenario, &variant->layers[i]);
        }
    }
    anchor_paths(options);
    options->search.own_words.count = 0;
    return stays_in_bounds(options, world);
}

/* Whatever programs the report's line names, each is the scenario's. */
static bool substitute_program(struct options *options, const struct scenario_case *variant,
                               struct words given)
{
    struct path executable;
    if (!scenario_build(options->scenario, &executable)) {
        return false;
    }
    bool replaced = given.items != NULL || variant->arguments.line != 0;
    struct words arguments = given.items != NULL ? given : variant->arguments.words;
    for (struct job_part *part = options->parts; part < options->parts + options->part_count;
         part++) {
        if (!replaced && part->command.count > 0) {
            arguments = (struct words){part->command.items + 1, part->command.count - 1};
        }
        words_append(&part->own_command, keep(options, executable));
        for (size_t i = 0; i < arguments.count; i++) {
            words_append(&part->own_command, arguments.items[i]);
        }
        part->command = part->own_command;
    }
    return true;
}

/* An exact replay would not survive a change of the engine's behaviour. */
static bool substitute_trace(struct options *options, struct words given)
{
    options->trace_path = keep(options, path_in(options->scenario->folder.text, SCENARIO_TRACE));
    options->loose |= options->fixed || options->setting_count > 0 || options->faults.count > 0 ||
                      options->defects.count > 0 || options->tune_files.count > 0;
    options->arguments = given;
    return true;
}

static bool build_options(struct options *options, const struct scenario_case *variant,
                          struct scenario_use use, bool without_faults)
{
    bool played = options->scenario->program == NULL;
    if (played) {
        use.command = COMMAND_REPLAY | COMMAND_SCENARIO_JOB | (use.command & COMMAND_SEARCH);
        use.command_name = "replay";
    }
    if (!apply_case(options, variant, &use)) {
        return false;
    }
    options->faults.count = without_faults ? 0 : options->faults.count;
    return options_override(options, use.command, use.command_name, use.overrides) &&
           (played ? substitute_trace(options, use.arguments)
                   : substitute_program(options, variant, use.arguments));
}

bool scenario_expand(struct options *options, const struct scenario_use *use)
{
    struct options given = *options;
    struct scenario *scenario = memory_alloc(sizeof(*scenario));
    *options = (struct options){
        .world = given.world, .scenario = scenario, .search.line = given.search.line};
    const struct scenario_case *variant = NULL;
    bool good = scenario_load(scenario, use->label, given.world->simulated) &&
                (variant = choose_case(scenario, given.case_name)) != NULL;
    if (good && variant->sim_only != NULL && !given.world->simulated) {
        good = report_refusal("%s runs only in sim: %s", scenario->name, variant->sim_only);
    }
    good = good && build_options(options, variant, *use, given.without_faults);
    options_free(&given);
    return good;
}

static bool resolve(struct options *options, const char *word, bool to_program, const char **path)
{
    if (is_file(word) || !scenario_is_meant(word)) {
        return true;
    }
    struct scenario scenario;
    bool good = scenario_load(&scenario, word, true);
    struct path found = path_in(scenario.folder.text, SCENARIO_TRACE);
    good = good && (!to_program || scenario_build(&scenario, &found));
    *path = keep(options, found);
    scenario_free(&scenario);
    return good;
}

bool scenario_resolve_names(struct options *options)
{
    bool good = options->trace_path == NULL ||
                resolve(options, options->trace_path, false, &options->trace_path);
    for (size_t i = 0; good && i < options->programs.count; i++) {
        char **program = &options->programs.items[i];
        good = resolve(options, *program, true, (const char **)program);
    }
    return good;
}
