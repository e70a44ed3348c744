/* A scenario: a folder with a program, what is expected of it, and a trace. docs/scenarios.md has
 * the format. The functions that return false have said why. */
#ifndef HANGAR_CLI_SCENARIO_SCENARIO_H
#define HANGAR_CLI_SCENARIO_SCENARIO_H

#include <jansson.h>

#include "cli/support/layout.h"
#include "cli/support/words.h"

#define SCENARIO_FILE "scenario.yaml"
#define SCENARIO_TRACE "recorded.trace"

/* The cases that a file does not name itself. */
#define CASE_REPORTED "reported"
#define CASE_FIXED "fixed"
#define CASE_TRACE "trace"

enum {
    SCENARIO_NAME_BYTES = 64
};

/* Where an expected text is looked for. */
enum text_source {
    TEXT_CAUSE,
    TEXT_FINDING,
    TEXT_WAIT,
    TEXT_OUTPUT,
    TEXT_SOURCE_COUNT
};

extern const char *const text_source_keys[TEXT_SOURCE_COUNT];

struct expected_number {
    const char *field, *after; /* One is set: a path in the result, or text in the output. */
    double least, most;        /* Infinite if not given. */
    const char *times;         /* If set, the bounds are multiples of this case's number. */
    size_t line;
};

struct expectation {
    const char *outcome, *kind; /* `kind` may be NULL. */
    struct words texts[TEXT_SOURCE_COUNT];
    struct expected_number *numbers;
    size_t number_count;
    uint32_t seed_count; /* 0 for one run, with the case's own seed. */
    bool any_seed;       /* One of the seeds is enough. */
};

/* Words for a command line, and where the file has them. */
struct scenario_words {
    struct words words;
    size_t line; /* 0 if it has none. */
};

/* A case's options, in the order in which they override its command and each other. */
enum scenario_layer {
    LAYER_OF_SCENARIO,
    LAYER_OF_KEYS,
    LAYER_OF_CASE,
    SCENARIO_LAYER_COUNT
};

struct scenario_case {
    char name[SCENARIO_NAME_BYTES];
    const char *sim_only; /* Why, or NULL. */
    uint64_t seed;
    struct scenario_words command, arguments, layers[SCENARIO_LAYER_COUNT];
    struct expectation expected;
};

/* As it is in one world. */
struct scenario {
    struct path folder, file;
    const char *name, *label;              /* The label is what finds it again on a command line. */
    const char *title, *report, *sim_only; /* Each may be NULL. */
    const char *program;                   /* NULL if the trace is played. */
    const char *real_world;
    struct scenario_case *cases; /* The first is CASE_REPORTED. */
    size_t case_count;
    struct words texts; /* Owns all the text above. */
};

/* ---- scenario.c ---- */

/* Whether the word is a scenario's folder or file, or the name of a built-in one. */
bool scenario_exists(const char *word);

/* Reports that a program or a trace cannot be had, and names the built-in scenario that `word` may
 * be a misspelling of. Returns false. */
bool scenario_refuse_missing(const char *word, const char *complaint);

/* Call scenario_free() either way. */
bool scenario_load(struct scenario *scenario, const char *word, bool simulated);
void scenario_free(struct scenario *scenario);

/* NULL if there is none of that name. */
struct scenario_case *scenario_case_named(const struct scenario *scenario, const char *name);

/* Appends, in order, the scenarios that lie directly in `folder`, or for NULL the built-in ones. */
void scenarios_gather(struct words *labels, const char *folder);

/* Prints the built-in ones for `hangar info`. */
json_t *scenarios_list(void);

/* ---- read.c ---- */

/* Fills in what scenario->file says. */
bool scenario_read(struct scenario *scenario, bool simulated);

/* ---- program.c ---- */

/* Compiles the program into the user's cache, unless it is there. */
bool scenario_build(const struct scenario *scenario, struct path *executable);

#endif
