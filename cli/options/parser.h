/* What the files that read a command line share. Whatever returns false has said what is wrong. */
#ifndef HANGAR_CLI_OPTIONS_PARSER_H
#define HANGAR_CLI_OPTIONS_PARSER_H

#include "cli/options/options.h"

struct parser {
    struct options *options;
    enum command_id command;
    const char *command_name;
    char **next, **end;
    bool pasted; /* The line is a scenario's, which has a program of its own. */
};

struct parser parser_of(struct options *options, enum command_id command, const char *command_name,
                        struct words words);
bool parser_at(const struct parser *parser, const char *word);

/* Takes words up to the first that is neither an option nor its value. */
bool parse_options(struct parser *parser);

/* Gives an option the value of an environment variable, if that has one. */
bool parse_variable(struct parser *parser, const char *option, const char *variable);

/* In job_line.c. Takes all the words, as mpirun would. */
bool parse_job(struct parser *parser);
void options_free_parts(struct options *options);

#endif
