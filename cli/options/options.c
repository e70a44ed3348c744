#include "cli/options/options.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/options/parser.h"
#include "cli/scenario/job.h"
#include "cli/scenario/scenario.h"
#include "cli/support/output_paths.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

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
        if ((parser->command & COMMAND_REPLAY) != 0 && parser_at(parser, "--")) {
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
    parser->next += parser_at(parser, "--");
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
    return begins_so || (suffix != NULL && list_has(".hangar,.trace", suffix));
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
    options_free_parts(options);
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
