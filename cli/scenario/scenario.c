/* Finding and listing scenarios. */
#include "cli/scenario/scenario.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/support/report.h"
#include "cli/support/whole_file.h"

static struct path built_in_folder(void)
{
    return layout_path("share/hangar/scenarios");
}

static bool holds_scenario(const char *folder)
{
    return access(path_in(folder, SCENARIO_FILE).text, F_OK) == 0;
}

static bool find_folder(const char *word, struct path *folder)
{
    const char *last = basename(word);
    if (strcmp(last, SCENARIO_FILE) == 0) {
        int length = (int)(last - word);
        snprintf(folder->text, sizeof(folder->text), "%.*s%s", length, word, length > 0 ? "" : ".");
    } else if (holds_scenario(word) || strchr(word, '/') != NULL) {
        snprintf(folder->text, sizeof(folder->text), "%s", word);
    } else {
        *folder = path_in(built_in_folder().text, word);
    }
    return word[0] != '\0' && holds_scenario(folder->text);
}

bool scenario_exists(const char *word)
{
    struct path folder;
    return find_folder(word, &folder);
}

void scenarios_gather(struct words *labels, const char *folder)
{
    struct path parent = folder != NULL ? path_in(folder, "") : built_in_folder();
    struct dirent **entries = NULL;
    int count = scandir(parent.text, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        struct path path = path_in(parent.text, name);
        if (name[0] != '.' && holds_scenario(path.text)) {
            const char *label = folder == NULL && !holds_scenario(name) ? name : path.text;
            words_append_copy(labels, label, strlen(label));
        }
        free(entries[i]);
    }
    free((void *)entries);
}

bool scenario_refuse_missing(const char *word, const char *complaint)
{
    struct words names = {0};
    if (access(word, F_OK) != 0 && strpbrk(word, "./") == NULL) {
        scenarios_gather(&names, NULL);
    }
    const char *nearest = words_nearest(names, word);
    if (nearest != NULL) {
        report_notice("%s; did you mean the scenario %s?", complaint, nearest);
    } else {
        report_notice("%s", complaint);
    }
    words_free(&names);
    return false;
}

static bool refuse_name(const char *word)
{
    struct words names = {0};
    scenarios_gather(&names, NULL);
    const char *nearest = words_nearest(names, word);
    if (access(word, F_OK) == 0) {
        report_notice("%s is not a folder with a " SCENARIO_FILE, word);
    } else if (nearest != NULL) {
        report_notice("there is no scenario '%s'; did you mean %s?", word, nearest);
    } else {
        report_notice("there is no scenario '%s'; `hangar info` lists them", word);
    }
    words_free(&names);
    return false;
}

static bool load_for(struct scenario *scenario, const char *word, bool simulated)
{
    *scenario = (struct scenario){0};
    struct path given;
    if (!find_folder(word, &given) || realpath(given.text, scenario->folder.text) == NULL) {
        return refuse_name(word);
    }
    scenario->file = path_in(given.text, SCENARIO_FILE);
    const char *name = basename(scenario->folder.text);
    scenario->name = words_append_copy(&scenario->texts, name, strlen(name));
    scenario->label = words_append_copy(&scenario->texts, word, strlen(word));
    return scenario_read(scenario, simulated);
}

/* A mistake is reported even if it is in the other world's part of the file. */
bool scenario_load(struct scenario *scenario, const char *word, bool simulated)
{
    if (!load_for(scenario, word, !simulated)) {
        return false;
    }
    scenario_free(scenario);
    return load_for(scenario, word, simulated);
}

static void free_case(struct scenario_case *variant)
{
    words_free(&variant->command.words);
    words_free(&variant->arguments.words);
    for (size_t i = 0; i < SCENARIO_LAYER_COUNT; i++) {
        words_free(&variant->layers[i].words);
    }
    for (size_t i = 0; i < TEXT_SOURCE_COUNT; i++) {
        words_free(&variant->expected.texts[i]);
    }
    free(variant->expected.numbers);
}

void scenario_free(struct scenario *scenario)
{
    for (size_t i = 0; i < scenario->case_count; i++) {
        free_case(&scenario->cases[i]);
    }
    free(scenario->cases);
    words_free(&scenario->texts);
}

struct scenario_case *scenario_case_named(const struct scenario *scenario, const char *name)
{
    for (size_t i = 0; i < scenario->case_count; i++) {
        if (strcmp(scenario->cases[i].name, name) == 0) {
            return &scenario->cases[i];
        }
    }
    return NULL;
}

static json_t *describe(const struct scenario *scenario)
{
    json_t *cases = json_array();
    printf("  %-24s %s\n  %-24s Cases:", scenario->name,
           scenario->title != NULL ? scenario->title : "", "");
    for (size_t i = 0; i < scenario->case_count; i++) {
        printf("%s %s", i > 0 ? "," : "", scenario->cases[i].name);
        json_array_append_new(cases, json_string(scenario->cases[i].name));
    }
    putchar('\n');
    return json_pack("{ssssss*ss*ss*ss*ss*so}", "name", scenario->name, "folder",
                     scenario->folder.text, "title", scenario->title, "report", scenario->report,
                     "program", scenario->program, "world",
                     scenario->sim_only == NULL ? scenario->real_world : NULL, "sim_only",
                     scenario->sim_only, "cases", cases);
}

json_t *scenarios_list(void)
{
    json_t *list = json_array();
    struct words labels = {0};
    puts("Scenarios (hangar run NAME [--case CASE], hangar check [NAME...])");
    scenarios_gather(&labels, NULL);
    for (size_t i = 0; i < labels.count; i++) {
        struct scenario scenario;
        if (scenario_load(&scenario, labels.items[i], true)) {
            json_array_append_new(list, describe(&scenario));
        }
        scenario_free(&scenario);
    }
    words_free(&labels);
    return list;
}
