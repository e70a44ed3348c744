#include "cli/options/options.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/options/table.h"
#include "cli/scenario/job.h"
#include "cli/scenario/scenario.h"
#include "cli/support/output_paths.h"
#include "cli/support/report.h"
#include "cli/support/text_file.h"
#include "engine/base/memory.h"

#define LAUNCHERS "mpirun,mpiexec,orterun,prterun,mpirun.openmpi,mpiexec.openmpi,hangar-mpirun"
#define SHELL_WORDS "$,%,time,env,nohup,exec"
#define TIMEOUT_VARIABLE "MPIEXEC_TIMEOUT"

struct parser {
    struct options *options;
    enum command_id command;
    const char *command_name;
    char **next, **end;
    bool pasted; /* The line is a scenario's, which has a program of its own. */
};

/* Mail and web pages turn two dashes into an en dash or an em dash. */
static const char *without_dashes(const char *word)
{
    static const char *const dashes[] = {"--", "-", "\xe2\x80\x93", "\xe2\x80\x94"};
    for (size_t i = 0; i < ARRAY_LENGTH(dashes); i++) {
        if (after_prefix(word, dashes[i]) != NULL) {
            return after_prefix(word, dashes[i]);
        }
    }
    return word;
}

static const struct option *find_option(const char *spelling)
{
    const struct option *option = NULL;
    for (size_t row = 0; (option = option_at(row)) != NULL; row++) {
        for (size_t i = 0; i < OPTION_MOST_NAMES && option->names[i] != NULL; i++) {
            if (strcmp(without_dashes(option->names[i]), without_dashes(spelling)) == 0) {
                return option;
            }
        }
    }
    return NULL;
}

static bool refuse_unknown(const struct parser *parser, const char *spelling)
{
    struct suggestion nearest = {.word = without_dashes(spelling)};
    const struct option *option = NULL;
    for (size_t row = 0; (option = option_at(row)) != NULL; row++) {
        bool applies = option_applies(option, parser->command);
        for (size_t i = 0; applies && i < OPTION_MOST_NAMES && option->names[i] != NULL; i++) {
            suggestion_offer(&nearest, without_dashes(option->names[i]));
        }
    }
    if (nearest.best != NULL) {
        return report_refusal("unknown option %s; did you mean %s%s?", spelling,
                              strlen(nearest.best) > 2 ? "--" : "-", nearest.best);
    }
    return report_refusal("unknown option %s; `hangar %s --help` lists the options", spelling,
                          parser->command_name);
}

static size_t count_values(const struct option *option)
{
    return option->values == NULL ? 0 : 1 + (strchr(option->values, ' ') != NULL);
}

static bool take_values(struct parser *parser, const struct option *option, const char *spelling,
                        char *attached)
{
    struct options *options = parser->options;
    struct use use = {options, spelling, (char *)options + option->field, {attached}};
    for (size_t i = attached != NULL; i < count_values(option); i++) {
        if (parser->next == parser->end || after_prefix(*parser->next, "--") != NULL) {
            return report_refusal("%s must be followed by %s", spelling, option->values);
        }
        use.values[i] = *parser->next++;
    }
    return option->take(&use);
}

/* The command that repeats a run of a search is the search's own, without these words. */
static void note_search_words(const struct parser *parser, const struct option *option,
                              char **first)
{
    bool own = (option->commands & ~(COMMAND_CHECK | COMMAND_FORECAST)) == COMMAND_SEARCH ||
               list_has("--seed,--record,--json", option->names[0]);
    for (char **word = first; own && word < parser->next; word++) {
        words_append(&parser->options->search.own_words, *word);
    }
}

/* Where the value of a word begins, as in --jobs=2 or -j2; or NULL. Gives the length of its name.
 */
static char *find_attached_value(struct parser *parser, char *word, size_t *name_length)
{
    *name_length = strcspn(word, "=");
    if (word[*name_length] == '=') {
        return word + *name_length + 1;
    }
    size_t length = strcspn(word, "0123456789");
    const struct option *option =
        find_option(words_append_copy(&parser->options->copies, word, length));
    if (word[length] == '\0' || word[1] == '-' || option == NULL || option->values == NULL ||
        strcmp(option->values, "N") != 0) {
        return NULL;
    }
    *name_length = length;
    return word + length;
}

static bool parse_option(struct parser *parser)
{
    char **first = parser->next;
    char *word = *parser->next++;
    size_t length = 0;
    char *attached = find_attached_value(parser, word, &length);
    const char *spelling = words_append_copy(&parser->options->copies, word, length);
    const struct option *option = find_option(spelling);
    if (option == NULL) {
        return refuse_unknown(parser, spelling);
    }
    if (!option_applies(option, parser->command)) {
        return report_refusal("%s is not an option of `hangar %s`", spelling, parser->command_name);
    }
    if (attached != NULL && count_values(option) == 0) {
        return report_refusal("%s takes no value", spelling);
    }
    bool good = take_values(parser, option, spelling, attached);
    note_search_words(parser, option, first);
    return good;
}

static bool at_word(const struct parser *parser, const char *word)
{
    return parser->next < parser->end && strcmp(*parser->next, word) == 0;
}

static bool at_option(const struct parser *parser)
{
    const char *name = parser->next < parser->end ? without_dashes(*parser->next) : NULL;
    return name != NULL && name != *parser->next && name[0] != '\0';
}

static bool parse_options(struct parser *parser)
{
    while (at_option(parser)) {
        if (!parse_option(parser)) {
            return false;
        }
    }
    return true;
}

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
    parser->next += at_word(parser, "--");
    part->command.items = parser->next;
    for (; parser->next < parser->end && !at_word(parser, ":"); parser->next++) {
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
    while (good && at_word(parser, ":")) {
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

static void free_parts(struct options *options)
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
    free_parts(options);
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

static struct parser parser_of(struct options *options, enum command_id command,
                               const char *command_name, struct words words)
{
    return (struct parser){options,
                           command,
                           command_name,
                           words.items,
                           words.count > 0 ? words.items + words.count : words.items,
                           false};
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
        parser->next += at_word(parser, "--");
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

static bool parse_job(struct parser *parser)
{
    struct options *options = parser->options;
    if (!parse_parts(parser) || (options->app_path != NULL && !parse_app_file(parser)) ||
        !parse_any_scenario(parser)) {
        return false;
    }
    char *timeout = getenv(TIMEOUT_VARIABLE);
    return options->timed || timeout == NULL || timeout[0] == '\0' ||
           take_values(parser, find_option("--timeout"), TIMEOUT_VARIABLE, timeout);
}

static bool parse_operands(struct parser *parser)
{
    while (parse_options(parser)) {
        if (parser->next == parser->end) {
            return true;
        }
        words_append(&parser->options->operands, *parser->next++);
    }
    return false;
}

static bool parse_trace_command(struct parser *parser)
{
    struct options *options = parser->options;
    while (parser->next < parser->end) {
        if (!parse_options(parser)) {
            return false;
        }
        if ((parser->command & COMMAND_REPLAY) != 0 && at_word(parser, "--")) {
            options->arguments = (struct words){parser->next + 1, parser->end - parser->next - 1};
            break;
        }
        if (parser->next == parser->end) {
            break;
        }
        if (options->trace_path != NULL) {
            return report_refusal("`hangar %s` did not expect '%s'", parser->command_name,
                                  *parser->next);
        }
        options->trace_path = *parser->next++;
    }
    return options->trace_path != NULL || options->help || options->version ||
           report_refusal("`hangar %s` needs a trace", parser->command_name);
}

/* The launcher's line is not ours to read. */
static bool parse_capture(struct parser *parser)
{
    if (!parse_options(parser)) {
        return false;
    }
    parser->next += at_word(parser, "--");
    parser->options->arguments = (struct words){parser->next, parser->end - parser->next};
    return true;
}

static bool looks_like_trace(const char *path)
{
    char magic[TRACE_MAGIC_BYTES] = "";
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool begins_so = fd >= 0 && pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
                     memcmp(magic, TRACE_MAGIC, sizeof(magic)) == 0;
    if (fd >= 0) {
        close(fd);
    }
    const char *suffix = strrchr(path, '.');
    return begins_so || (suffix != NULL && strcmp(suffix, ".trace") == 0);
}

/* Where a job has its program there may be a trace. The line is then read as a replay's. */
static bool parse_job_or_trace(struct parser *parser)
{
    struct options *options = parser->options;
    struct words line = options->search.line;
    if (!parse_job(parser)) {
        return false;
    }
    if (options->trace_path != NULL) {
        return true; /* A scenario's. */
    }
    struct words command = options->parts[0].command;
    if (command.count == 0 || !looks_like_trace(command.items[0])) {
        return options->programs.count == 0 ||
               report_refusal("--program needs a trace to %s", parser->command_name);
    }
    options_free(options);
    *options = (struct options){.world = world_at(0), .search.line = line};
    if (parser->command == COMMAND_PREDICT) { /* It may place the trace's ranks anew. */
        struct job_part part = {.command = {command.items, 1}};
        options->parts = memory_copy(&part, sizeof(part));
        options->part_count = 1;
    }
    *parser =
        parser_of(options, (parser->command & ~COMMAND_RUN) | COMMAND_REPLAY,
                  parser->command == COMMAND_EXPLORE ? "explore TRACE" : "predict TRACE", line);
    return parse_trace_command(parser);
}

bool options_parse(struct options *options, enum command_id command, const char *command_name,
                   struct words words)
{
    *options = (struct options){.world = world_at(0), .search.line = words};
    struct parser parser = parser_of(options, command, command_name, words);
    bool lists = (command & (COMMAND_INFO | COMMAND_CHECK | COMMAND_SCENARIO)) != 0;
    bool good = command == COMMAND_RUN         ? parse_job(&parser)
                : (command & COMMAND_RUN) != 0 ? parse_job_or_trace(&parser)
                : command == COMMAND_CAPTURE   ? parse_capture(&parser)
                : lists                        ? parse_operands(&parser)
                                               : parse_trace_command(&parser);
    return good && scenario_resolve_names(options) && output_paths_spare_text_files(options);
}

void options_free(struct options *options)
{
    free_parts(options);
    free(options->parts);
    free(options->settings);
    struct words borrowed[] = {options->tune_files,     options->aggregate_files,
                               options->exports,        options->default_hostfiles,
                               options->operands,       options->programs,
                               options->faults,         options->defects,
                               options->predict.sweeps, options->predict.settings};
    for (size_t i = 0; i < ARRAY_LENGTH(borrowed); i++) {
        free((void *)borrowed[i].items);
    }
    free((void *)options->search.own_words.items);
    words_free(&options->ignored);
    words_free(&options->copies);
    words_free(&options->app_words);
    if (options->scenario != NULL) {
        scenario_free(options->scenario);
        free(options->scenario);
    }
}
