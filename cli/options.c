#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report.h"
#include "engine/base/memory.h"

enum {
    JOBS = COMMAND_RUN | COMMAND_REPLAY,
    ANY = JOBS | COMMAND_EXPLAIN | COMMAND_INFO,
    MOST_NAMES = 3,
    MOST_VALUES = 2,
};

/* One option as it was given. */
struct use {
    struct options *options;
    const char *spelling;
    void *field;
    char *values[MOST_VALUES];
};

struct option {
    const char *names[MOST_NAMES]; /* As with mpirun, one dash or two will do for any. */
    const char *values;            /* A word for each that follows; NULL for none. */
    unsigned commands;
    bool (*take)(const struct use *use);
    size_t field; /* In struct options, for the functions that use one. */
    const char *meaning;
};

bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
    char *rest = NULL;
    errno = 0;
    *value = strtoull(text, &rest, 10);
    return isdigit((unsigned char)text[0]) && *rest == '\0' && errno == 0 && *value >= least &&
           *value <= most;
}

static void append_word(struct words *words, char *word)
{
    words->items = memory_resize((void *)words->items, words->count + 1, sizeof(char *));
    words->items[words->count++] = word;
}

static struct job_part *current_part(const struct options *options)
{
    return &options->parts[options->part_count - 1];
}

static bool take_nothing(const struct use *use)
{
    (void)use;
    return true;
}

static bool take_switch(const struct use *use)
{
    *(bool *)use->field = true;
    return true;
}

static bool take_path(const struct use *use)
{
    *(const char **)use->field = use->values[0];
    return use->values[0][0] != '\0' || report_refusal("%s needs a file's name", use->spelling);
}

static bool take_word(const struct use *use)
{
    append_word(use->field, use->values[0]);
    return true;
}

static bool take_seconds(const struct use *use)
{
    char *rest = NULL;
    double seconds = strtod(use->values[0], &rest);
    if (rest == use->values[0] || *rest != '\0' || !(seconds >= 0 && seconds <= 1e9)) {
        return report_refusal("%s needs a number of seconds, not '%s'", use->spelling,
                              use->values[0]);
    }
    *(uint64_t *)use->field = (uint64_t)(seconds * (double)NS_PER_SECOND);
    return true;
}

static bool take_rank_count(const struct use *use)
{
    uint64_t count = 0;
    if (!parse_count(use->values[0], 1, TRACE_MAX_RANKS, &count)) {
        return report_refusal("%s needs a number of ranks from 1 to %d, not '%s'", use->spelling,
                              TRACE_MAX_RANKS, use->values[0]);
    }
    current_part(use->options)->rank_count = (uint32_t)count;
    return true;
}

static bool take_hosts(const struct use *use)
{
    append_word(&current_part(use->options)->hosts, use->values[0]);
    return true;
}

static bool take_seed(const struct use *use)
{
    use->options->seeded = true;
    return parse_count(use->values[0], 0, INT64_MAX, &use->options->seed) ||
           report_refusal("%s needs a whole number from 0 to %" PRId64 ", not '%s'", use->spelling,
                          INT64_MAX, use->values[0]);
}

static bool take_world(const struct use *use)
{
    use->options->world = world_find(use->values[0]);
    return use->options->world != NULL ||
           report_refusal("%s needs sim, host or roce, not '%s'", use->spelling, use->values[0]);
}

const char *options_setting(const struct options *options, const char *name)
{
    for (size_t i = 0; i < options->setting_count; i++) {
        if (strcmp(options->settings[i].name, name) == 0) {
            return options->settings[i].value;
        }
    }
    return NULL;
}

static bool take_setting(const struct use *use)
{
    struct options *options = use->options;
    const char *earlier = options_setting(options, use->values[0]);
    if (earlier != NULL) {
        return report_refusal("%s %s is given twice, as '%s' and as '%s'; keep one", use->spelling,
                              use->values[0], earlier, use->values[1]);
    }
    options->settings =
        memory_resize(options->settings, options->setting_count + 1, sizeof(struct setting));
    options->settings[options->setting_count++] = (struct setting){use->values[0], use->values[1]};
    return true;
}

#define FIELD(member) offsetof(struct options, member)

/* clang-format off */
static const struct option table[] = {
    {{"-np", "-n", "-c"}, "N", COMMAND_RUN, take_rank_count, 0,
     "Number of ranks; by default one for each slot"},
    {{"--host", "-H"}, "A,B:SLOTS", COMMAND_RUN, take_hosts, 0,
     "Virtual nodes to place the ranks on"},
    {{"--program"}, "PATH", COMMAND_REPLAY, take_word, FIELD(programs),
     "Run this program, not the recorded calls"},
    {{"--loose"}, NULL, COMMAND_REPLAY, take_switch, FIELD(loose),
     "Free the engine's inner choices, to test a fix"},
    {{"--unforced"}, NULL, COMMAND_REPLAY, take_switch, FIELD(unforced),
     "Force nothing, to show what forcing contributes"},
    {{"--on"}, "WORLD", JOBS, take_world, 0,
     "sim (the default) or host"},
    {{"--mca"}, "NAME VALUE", JOBS, take_setting, 0,
     "Set a parameter; `hangar info` lists them"},
    {{"--record"}, "FILE", JOBS, take_path, FIELD(record_path),
     "Write a trace"},
    {{"--seed"}, "N", JOBS, take_seed, 0,
     "Chooses the simulated schedule"},
    {{"--platform"}, "FILE.xml", JOBS, take_path, FIELD(platform_path),
     "A SimGrid platform to simulate"},
    {{"--timeout"}, "SECONDS", JOBS, take_seconds, FIELD(timeout_ns),
     "Stop the job after this long; virtual time in sim"},
    {{"--patience"}, "SECONDS", JOBS, take_seconds, FIELD(patience_ns),
     "How long polling or heartbeats may hide a hang"},
    {{"--tag-output"}, NULL, JOBS, take_switch, FIELD(tag_output),
     "Begin each line of output with its rank"},
    {{"--oversubscribe"}, NULL, COMMAND_RUN, take_nothing, 0,
     "Accepted; it is always allowed"},
    {{"--allow-run-as-root"}, NULL, COMMAND_RUN, take_nothing, 0,
     "Accepted; it is always allowed"},
    {{"--full"}, NULL, JOBS | COMMAND_EXPLAIN, take_switch, FIELD(full),
     "Print the whole diagnosis, not one screen"},
    {{"--json"}, "FILE", ANY, take_path, FIELD(json_path),
     "Write the result for scripts"},
    {{"--help", "-h"}, NULL, ANY, take_switch, FIELD(help),
     "Print this text"},
    {{"--version", "-V"}, NULL, ANY, take_switch, FIELD(version),
     "Print the version"},
};
/* clang-format on */

struct parser {
    struct options *options;
    enum command_id command;
    const char *command_name;
    char **next, **end;
};

static const char *without_dashes(const char *word)
{
    return word + (word[1] == '-' ? 2 : 1);
}

static const struct option *find_option(const char *spelling)
{
    for (const struct option *option = table; option < table + ARRAY_LENGTH(table); option++) {
        for (size_t i = 0; i < MOST_NAMES && option->names[i] != NULL; i++) {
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
    for (const struct option *option = table; option < table + ARRAY_LENGTH(table); option++) {
        if ((option->commands & parser->command) != 0) {
            suggestion_offer(&nearest, without_dashes(option->names[0]));
        }
    }
    if (nearest.best != NULL) {
        return report_refusal("unknown option %s; did you mean %s%s?", spelling,
                              strlen(nearest.best) > 2 ? "--" : "-", nearest.best);
    }
    return report_refusal("unknown option %s; `hangar %s --help` lists the options", spelling,
                          parser->command_name);
}

static bool parse_option(struct parser *parser)
{
    char *word = *parser->next++;
    char *equals = strchr(word, '=');
    char spelling[80];
    snprintf(spelling, sizeof(spelling), "%.*s", (int)strcspn(word, "="), word);
    const struct option *option = find_option(spelling);
    if (option == NULL) {
        return refuse_unknown(parser, spelling);
    }
    if ((option->commands & parser->command) == 0) {
        return report_refusal("%s is not an option of `hangar %s`", spelling, parser->command_name);
    }
    size_t wanted = option->values == NULL ? 0 : 1 + (strchr(option->values, ' ') != NULL);
    if (equals != NULL && wanted == 0) {
        return report_refusal("%s takes no value", spelling);
    }
    struct use use = {parser->options, spelling, (char *)parser->options + option->field, {NULL}};
    for (size_t i = 0; i < wanted; i++) {
        if (i == 0 && equals != NULL) {
            use.values[i] = equals + 1;
        } else if (parser->next < parser->end && strncmp(*parser->next, "--", 2) != 0) {
            use.values[i] = *parser->next++;
        } else {
            return report_refusal("%s must be followed by %s", spelling, option->values);
        }
    }
    return option->take(&use);
}

static bool at_word(const struct parser *parser, const char *word)
{
    return parser->next < parser->end && strcmp(*parser->next, word) == 0;
}

static bool parse_options(struct parser *parser)
{
    while (parser->next < parser->end && (*parser->next)[0] == '-' && !at_word(parser, "-") &&
           !at_word(parser, "--")) {
        if (!parse_option(parser)) {
            return false;
        }
    }
    return true;
}

static bool parse_job(struct parser *parser)
{
    struct options *options = parser->options;
    for (;; parser->next++) {
        options->parts =
            memory_resize(options->parts, ++options->part_count, sizeof(struct job_part));
        struct job_part *part = current_part(options);
        *part = (struct job_part){0};
        if (!parse_options(parser)) {
            return false;
        }
        parser->next += at_word(parser, "--");
        part->command.items = parser->next;
        for (; parser->next < parser->end && !at_word(parser, ":"); parser->next++) {
            part->command.count++;
        }
        if (part->command.count == 0) {
            return options->help || options->version ||
                   report_refusal("no program to run%s; try `hangar run -np 2 ./program`",
                                  options->part_count > 1 ? " after ':'" : "");
        }
        if (parser->next == parser->end) {
            return true;
        }
    }
}

static bool parse_trace_command(struct parser *parser)
{
    struct options *options = parser->options;
    bool takes_trace = parser->command != COMMAND_INFO;
    while (parser->next < parser->end) {
        if (!parse_options(parser)) {
            return false;
        }
        if (parser->command == COMMAND_REPLAY && at_word(parser, "--")) {
            options->arguments = (struct words){parser->next + 1, parser->end - parser->next - 1};
            break;
        }
        if (parser->next == parser->end) {
            break;
        }
        if (!takes_trace || options->trace_path != NULL) {
            return report_refusal("`hangar %s` did not expect '%s'", parser->command_name,
                                  *parser->next);
        }
        options->trace_path = *parser->next++;
    }
    return !takes_trace || options->trace_path != NULL || options->help || options->version ||
           report_refusal("`hangar %s` needs a trace", parser->command_name);
}

bool options_parse(struct options *options, enum command_id command, const char *command_name,
                   struct words words)
{
    *options = (struct options){.world = world_at(0)};
    struct parser parser = {options, command, command_name, words.items, words.items + words.count};
    return command == COMMAND_RUN ? parse_job(&parser) : parse_trace_command(&parser);
}

void options_free(struct options *options)
{
    for (size_t i = 0; i < options->part_count; i++) {
        free((void *)options->parts[i].hosts.items);
    }
    free(options->parts);
    free(options->settings);
    free((void *)options->programs.items);
}

void options_print_help(enum command_id command, FILE *out)
{
    for (const struct option *option = table; option < table + ARRAY_LENGTH(table); option++) {
        if ((option->commands & command) == 0) {
            continue;
        }
        int width = 0;
        for (size_t i = 0; i < MOST_NAMES && option->names[i] != NULL; i++) {
            width += fprintf(out, "%s%s", i == 0 ? "  " : ", ", option->names[i]);
        }
        fprintf(out, " %-*s %s\n", 24 - width, option->values != NULL ? option->values : "",
                option->meaning);
    }
}
