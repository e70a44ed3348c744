/* MCA parameters, under Open MPI's names and with its defaults. The launcher resolves them once;
 * `struct params` is plain data, and every rank reads the same copy. */
#ifndef HANGAR_BASE_PARAMS_H
#define HANGAR_BASE_PARAMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/base/params/values.h"
#include "engine/base/status.h"

enum param_type {
    PARAM_INTEGER,
    PARAM_VERBOSITY, /* An integer, or one of Open MPI's names for a level. */
    PARAM_BOOLEAN,
    PARAM_TEXT,
    PARAM_COMPONENTS,
    PARAM_ENUMERATION /* An int64_t: the place of its value among `names`. */
};

struct param {
    const char *name;
    enum param_type type;
    size_t offset; /* In struct params. */
    const char *default_text;
    const char *meaning;
    int64_t min, max;  /* Of an integer. */
    const char *names; /* Of components or enumerators, comma-separated. */
    bool local;        /* Describes the machine, so a replay does not take it from a trace. */
};

/* The parameters in a fixed order; NULL past the last. */
const struct param *param_at(size_t index);
const struct param *param_find(const char *name);

void params_init(struct params *params);
enum hangar_status params_set(struct params *params, const struct param *param, const char *text,
                              struct hangar_error *error);

/* Likewise, for a world or a platform: the value does not count as given. */
enum hangar_status params_set_default(struct params *params, const struct param *param,
                                      const char *text, struct hangar_error *error);

/* Whether params_set() has given the parameter a value, even if that is its default. */
bool params_given(const struct params *params, const char *name);

/* After the last params_set(): checks the values against each other and derives what follows. */
enum hangar_status params_resolve(struct params *params, struct hangar_error *error);

/* Writes a value as params_set() reads it. */
void params_format(const struct params *params, const struct param *param,
                   char text[PARAM_TEXT_BYTES]);

/* Whether a component list, such as "self,tcp" or "^tcp", selects `name`. Empty selects all. */
bool params_selects(const char *list, const char *name);

#endif
