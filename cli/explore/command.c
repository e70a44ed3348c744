/* Spells out one run of a search as a command: the user's own words, and what was drawn. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "cli/explore/explore.h"

static void print_word(FILE *out, const char *word)
{
    bool plain = word[0] != '\0';
    for (const char *c = word; *c != '\0'; c++) {
        plain = plain && (isalnum((unsigned char)*c) || strchr("_-+=:,./@%", *c) != NULL);
    }
    fputs(plain ? " " : " '", out);
    for (const char *c = word; *c != '\0'; c++) {
        fputs(*c == '\'' ? "'\\''" : (char[]){*c, '\0'}, out);
    }
    fputs(plain ? "" : "'", out);
}

bool explore_command_has_settings(const struct search *search)
{
    const struct options *options = search->options;
    return options->trace_path == NULL ||
           (options->programs.count == 0 && options->scenario == NULL);
}

static void print_draw(FILE *out, const struct search *search, const struct draw *draw)
{
    static const char *const names[] = {
        [SETTING_MCA] = "--mca", [SETTING_FAULT] = "--fault", [SETTING_CHECKED] = "--checked"};
    fprintf(out, " --seed %" PRIu64, draw->seed);
    if (!explore_command_has_settings(search)) {
        fprintf(out, " --runs 1%s", search->job.fatal_faults ? " --fatal-faults" : "");
        return;
    }
    for (size_t i = 0; i < draw->count; i++) {
        const struct drawn_setting *setting = &draw->settings[i];
        print_word(out, names[setting->option]);
        if (setting->option == SETTING_MCA) {
            print_word(out, setting->param->name);
        }
        if (setting->option != SETTING_CHECKED) {
            print_word(out, setting->value);
        }
    }
}

/* By address, since the same text may also be an argument of the program. */
static bool is_among(struct words words, const char *word)
{
    for (size_t i = 0; i < words.count; i++) {
        if (words.items[i] == word) {
            return true;
        }
    }
    return false;
}

static bool ends_options(const struct options *options, const char *word)
{
    /* Options may follow a scenario's name, and its program is not on the line. */
    return strcmp(word, "--") == 0 ||
           (options->part_count > 0 && is_among(options->parts[0].command, word));
}

char *explore_command_line(const struct search *search, const struct draw *draw)
{
    const struct options *options = search->options;
    const struct search_options *own = &options->search;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    fputs(options->trace_path == NULL            ? "hangar run"
          : explore_command_has_settings(search) ? "hangar replay --loose"
                                                 : "hangar explore",
          out);
    bool drawn = false;
    for (size_t i = 0; i <= own->line.count; i++) {
        const char *word = i < own->line.count ? own->line.items[i] : NULL;
        if (!drawn && (word == NULL || ends_options(options, word))) {
            print_draw(out, search, draw);
            drawn = true;
        }
        if (word != NULL && !is_among(own->own_words, word)) {
            print_word(out, word);
        }
    }
    fclose(out);
    return text;
}
