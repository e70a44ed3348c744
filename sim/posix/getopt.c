/* getopt and strtok, whose place in their input libc keeps out of sight.
 *
 * When a process goes on parsing after another has used getopt, its earlier calls are made again
 * in silence, on its arguments as they first were. That puts libc's hidden state back exactly. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/thread.h"

int __posix_getopt(int argc, char *const *argv, const char *letters);

typedef int parser_fn(int argc, char *const *argv, const char *letters, const struct option *words,
                      int *word_index);

struct parse {
    char *const *argv;
    int argc;
    char **first_order;
    int *starts; /* optind before each call. */
    size_t call_count, capacity;
    char *token_rest;
};

static void free_parse(void *state)
{
    free(((struct parse *)state)->first_order);
    free(((struct parse *)state)->starts);
}

static struct sim_local parses = {.bytes = sizeof(struct parse), .release = free_parse};
static const struct sim_process *last_parser;

static void begin(struct parse *parse, int argc, char *const *argv)
{
    size_t bytes = (size_t)argc * sizeof *argv;
    parse->argv = argv;
    parse->argc = argc;
    parse->first_order = memcpy(sim_realloc(parse->first_order, bytes), argv, bytes);
    parse->call_count = 0;
}

static void catch_up(const struct parse *parse, parser_fn *parser, const char *letters,
                     const struct option *words)
{
    int own_optind = optind;
    int own_opterr = opterr;
    opterr = 0;
    optind = 0;
    parser(1, parse->argv, letters, words, NULL);
    if (parse->call_count > 0) {
        memmove((char **)parse->argv, parse->first_order, (size_t)parse->argc * sizeof(char *));
    }
    for (size_t i = 0; i < parse->call_count; i++) {
        optind = parse->starts[i];
        parser(parse->argc, parse->argv, letters, words, NULL);
    }
    optind = own_optind;
    opterr = own_opterr;
}

static int next_option(parser_fn *parser, int argc, char *const *argv, const char *letters,
                       const struct option *words, int *word_index)
{
    if (sim_self == NULL || argc < 1) {
        return parser(argc, argv, letters, words, word_index);
    }
    struct parse *parse = sim_local(sim_self->process, &parses);
    if (parse->call_count == 0 || parse->argv != argv || parse->argc != argc || optind == 0) {
        begin(parse, argc, argv);
    }
    if (last_parser != sim_self->process) {
        last_parser = sim_self->process;
        catch_up(parse, parser, letters, words);
    }
    parse->starts = sim_grow(parse->starts, &parse->capacity, parse->call_count, sizeof(int));
    parse->starts[parse->call_count++] = optind;
    int option = parser(argc, argv, letters, words, word_index);
    if (option == -1) {
        parse->call_count = 0;
    }
    return option;
}

static int parse_in_order(int argc, char *const *argv, const char *letters,
                          const struct option *words, int *word_index)
{
    (void)words, (void)word_index;
    return SIM_REAL(__posix_getopt)(argc, argv, letters);
}

SIM_EXPORT int getopt(int argc, char *const *argv, const char *letters)
{
    return next_option(SIM_REAL(getopt_long), argc, argv, letters, NULL, NULL);
}

SIM_EXPORT int __posix_getopt(int argc, char *const *argv, const char *letters)
{
    return next_option(parse_in_order, argc, argv, letters, NULL, NULL);
}

SIM_EXPORT int getopt_long(int argc, char *const *argv, const char *letters,
                           const struct option *words, int *word_index)
{
    return next_option(SIM_REAL(getopt_long), argc, argv, letters, words, word_index);
}

SIM_EXPORT int getopt_long_only(int argc, char *const *argv, const char *letters,
                                const struct option *words, int *word_index)
{
    return next_option(SIM_REAL(getopt_long_only), argc, argv, letters, words, word_index);
}

SIM_EXPORT char *strtok(char *text, const char *separators)
{
    if (sim_self == NULL) {
        return SIM_REAL(strtok)(text, separators);
    }
    struct parse *parse = sim_local(sim_self->process, &parses);
    return strtok_r(text, separators, &parse->token_rest);
}
