/* The line of a job: what came before mpirun, each program, and an appfile or a scenario. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options/parser.h"
#include "cli/scenario/job.h"
#include "cli/scenario/scenario.h"
#include "cli/support/report.h"
#include "cli/support/text_file.h"
#include "engine/base/memory.h"

#define LAUNCHERS "mpirun,mpiexec,orterun,prterun,mpirun.openmpi,mpiexec.openmpi,hangar-mpirun"
#define SHELL_WORDS "$,%,time,env,nohup,exec"

static bool is_assignment(const char *word)
{
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_') {
        length++;
    }
    return length > 0 && word[length] == '=';
}

static bool at_launcher(const struct parser *parser, char **word)
{
    return word < parser->end && list_has(LAUNCHERS, basename(*word));
}

/* Without mpirun after them, such words are the job's own program. */
static void skip_shell_words(struct parser *parser)
{
    char **word = parser->next;
    while (word < parser->end && list_has(SHELL_WORDS, *word)) {
        word++;
    }
    char **after = word;
    while (after < parser->end && is_assignment(*after)) {
        after++;
    }
    parser->next = at_launcher(parser, after) ? word : parser->next;
}

/* A pasted line may begin as it did in the reporter's shell: [$] [time] [NAME=VALUE...] mpirun. */
static bool parse_launcher(struct parser *parser)
{
    if (!parse_options(parser)) {
        return false;
    }
    skip_shell_words(parser);
    for (; parser->next < parser->end && is_assignment(*parser->next); parser->next++) {
        words_append(&parser->options->exports, *parser->next);
    }
    parser->next += at_launcher(parser, parser->next);
    return true;
}

static bool parse_part(struct parser *parser)
{
    struct options *options = parser->options;
    options->parts = memory_resize(options->parts, ++options->part_count, sizeof(struct job_part));
    struct job_part *part = &options->parts[options->part_count - 1];
    *part = (struct job_part){0};
    if ((options->part_count == 1 && !parse_launcher(parser)) || !parse_options(parser)) {
        return false;
    }
    parser->next += parser_at(parser, "--");
    part->command.items = parser->next;
    for (; parser->next < parser->end && !parser_at(parser, ":"); parser->next++) {
        part->command.count++;
    }
    return part->command.count > 0 || parser->pasted || options->help || options->version ||
           (options->app_path != NULL && options->app_words.count == 0) ||
           report_refusal("no program to run%s; try `hangar run -np 2 ./program`",
                          options->part_count > 1 ? " after ':'" : "");
}

static bool parse_parts(struct parser *parser)
{
    bool good = parse_part(parser);
    while (good && parser_at(parser, ":")) {
        parser->next++;
        good = parse_part(parser);
    }
    return good;
}

/* Each line of an appfile is one program, as if ':' stood between them. */
static bool take_app_line(struct text_line *line, void *words)
{
    struct words *all = words;
    if (line->text[0] == '\0' || line->text[0] == '#' || after_prefix(line->text, "//") != NULL) {
        return true;
    }
    if (all->count > 0) {
        words_append_copy(all, ":", 1);
    }
    return words_append_quoted(all, line->text) ||
           report_refusal("%s: a quotation mark is not closed", line->place);
}

void options_free_parts(struct options *options)
{
    for (size_t i = 0; i < options->part_count; i++) {
        free((void *)options->parts[i].hosts.items);
        free((void *)options->parts[i].hostfiles.items);
        free((void *)options->parts[i].exports.items);
        free((void *)options->parts[i].own_command.items);
    }
    options->part_count = 0;
}

/* The command line's own hostfile serves the programs that name no hosts. */
static bool parse_app_file(struct parser *parser)
{
    struct options *options = parser->options;
    const char *path = options->app_path;
    const struct job_part *outer = options->parts;
    if (options->part_count > 1 || outer->command.count > 0 || outer->hosts.count > 0) {
        return report_refusal("with --app, programs and --host belong in %s", path);
    }
    for (size_t i = 0; i < outer->hostfiles.count; i++) {
        words_append(&options->default_hostfiles, outer->hostfiles.items[i]);
    }
    options_free_parts(options);
    if (!text_file_read(path, "appfile", take_app_line, &options->app_words)) {
        return false;
    }
    if (options->app_words.count == 0) {
        return report_refusal("the appfile %s names no program", path);
    }
    parser->next = options->app_words.items;
    parser->end = parser->next + options->app_words.count;
    return parse_parts(parser) &&
           (options->app_path == path || report_refusal("the appfile %s has --app in it", path));
}

bool options_parse_pasted(struct options *options, struct words words)
{
    struct parser parser = parser_of(options, COMMAND_RUN, "run", words);
    parser.pasted = true;
    return parse_parts(&parser);
}

static void drop_overridden_settings(struct options *options, size_t earlier_count)
{
    size_t kept = 0;
    for (size_t i = 0; i < options->setting_count; i++) {
        bool overridden = false;
        for (size_t j = earlier_count; i < earlier_count && j < options->setting_count; j++) {
            overridden |= strcmp(options->settings[i].name, options->settings[j].name) == 0;
        }
        if (!overridden) {
            options->settings[kept++] = options->settings[i];
        }
    }
    options->setting_count = kept;
}

/* Puts the earlier hosts back, unless the part has been given others. */
static void settle_hosts(struct job_part *part, struct job_part earlier)
{
    if (part->hosts.count > 0 || part->hostfiles.count > 0) {
        free((void *)earlier.hosts.items);
        free((void *)earlier.hostfiles.items);
    } else {
        part->hosts = earlier.hosts;
        part->hostfiles = earlier.hostfiles;
    }
}

bool options_override(struct options *options, enum command_id command, const char *command_name,
                      struct words words)
{
    struct parser parser = parser_of(options, command, command_name, words);
    struct job_part none = {0};
    struct job_part *part =
        options->part_count > 0 ? &options->parts[options->part_count - 1] : &none;
    struct job_part earlier = *part;
    size_t setting_count = options->setting_count;
    part->hosts = part->hostfiles = (struct words){0};
    options->mapped = false;
    options->older_mapping = NULL;
    bool good = parse_launcher(&parser) && parse_options(&parser);
    settle_hosts(part, earlier);
    drop_overridden_settings(options, setting_count);
    return good &&
           (parser.next == parser.end || report_refusal("'%s' is not an option", *parser.next));
}

static void append_range(struct words *words, char **first, char **end)
{
    for (; first < end; first++) {
        if (strcmp(*first, "--") != 0) {
            words_append(words, *first);
        }
    }
}

/* Options may follow a scenario's name too. What follows those are the program's arguments. */
static bool parse_scenario(struct parser *parser)
{
    struct options *options = parser->options;
    char **name = options->parts[0].command.items;
    if (options->part_count > 1 || options->app_path != NULL) {
        return report_refusal("the scenario %s is a whole job, not one program of several", *name);
    }
    parser->next = name + 1;
    if (!parse_options(parser)) {
        return false;
    }
    struct scenario_use use = {*name, parser->command, parser->command_name, {0}, {0}};
    append_range(&use.overrides, options->search.line.items, name);
    append_range(&use.overrides, name + 1, parser->next);
    if (parser->next < parser->end) {
        parser->next += parser_at(parser, "--");
        use.arguments = (struct words){parser->next, parser->end - parser->next};
    }
    bool good = options->help || options->version || scenario_expand(options, &use);
    free((void *)use.overrides.items);
    return good;
}

static bool parse_any_scenario(struct parser *parser)
{
    const struct options *options = parser->options;
    struct words command = options->parts[0].command;
    if (command.count > 0 && scenario_is_meant(command.items[0])) {
        return parse_scenario(parser);
    }
    return (options->case_name == NULL && !options->without_faults) ||
           report_refusal("--case and --without-faults need a scenario in place of the program");
}

bool parse_job(struct parser *parser)
{
    struct options *options = parser->options;
    if (!parse_parts(parser) || (options->app_path != NULL && !parse_app_file(parser)) ||
        !parse_any_scenario(parser)) {
        return false;
    }
    return options->timed || parse_variable(parser, "--timeout", "MPIEXEC_TIMEOUT");
}
