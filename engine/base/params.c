#include "engine/base/params.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "engine/base/params/group.h"

const struct param *param_at(size_t index)
{
    for (const struct param_group *const *group = param_groups; *group != NULL; group++) {
        if (index < (*group)->count) {
            return &(*group)->table[index];
        }
        index -= (*group)->count;
    }
    return NULL;
}

static size_t index_of(const struct param *param)
{
    size_t index = 0;
    while (param_at(index) != param) {
        index++;
    }
    assert(index < PARAM_MAX_COUNT);
    return index;
}

const struct param *param_find(const char *name)
{
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL && strcmp(param->name, name) != 0; i++) {
    }
    return param;
}

/* Whether a comma-separated list holds the `length` characters at `name`. */
static bool list_holds(const char *list, const char *name, size_t length)
{
    while (*(list += strspn(list, ", ")) != '\0') {
        size_t item = strcspn(list, ", ");
        if (item == length && strncmp(list, name, length) == 0) {
            return true;
        }
        list += item;
    }
    return false;
}

const char *params_list_stranger(const char *list, const char *allowed)
{
    for (; *(list += strspn(list, ", ")) != '\0'; list += strcspn(list, ", ")) {
        if (!list_holds(allowed, list, strcspn(list, ", "))) {
            return list;
        }
    }
    return NULL;
}

bool params_selects(const char *list, const char *name)
{
    bool negated = list[0] == '^';
    return list[0] == '\0' || list_holds(list + negated, name, strlen(name)) != negated;
}

/* Open MPI reads "64q" as 64 and "big" as 0. Here both are mistakes worth a message. */
static bool parse_integer(const char *text, int64_t *value)
{
    static const char suffixes[] = "kmg";
    char *rest = NULL;
    errno = 0;
    long long number = strtoll(text, &rest, 0);
    if (rest == text || errno != 0) {
        return false;
    }
    int shift = 0;
    const char *suffix = *rest != '\0' ? strchr(suffixes, tolower((unsigned char)*rest)) : NULL;
    if (suffix != NULL) {
        shift = 10 * (int)(suffix - suffixes + 1);
        rest += 1 + (tolower((unsigned char)rest[1]) == 'b');
    }
    return rest[strspn(rest, " \t")] == '\0' &&
           !__builtin_mul_overflow(number, (int64_t)1 << shift, value);
}

static enum hangar_status set_integer(int64_t *field, const struct param *param, const char *text,
                                      struct hangar_error *error)
{
    int64_t value = 0;
    if (!parse_integer(text, &value)) {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "%s needs an integer, such as 4096 or 64k, not '%s'", param->name,
                                text);
    }
    if (value < param->min || value > param->max) {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "%s must be from %" PRId64 " to %" PRId64 ", not '%s'", param->name,
                                param->min, param->max, text);
    }
    *field = value;
    return HANGAR_OK;
}

static const char *level_as_number(const char *text)
{
    static const char *const levels[][2] = {
        {"none", "-1"}, {"error", "0"},  {"component", "10"}, {"warn", "20"},
        {"info", "40"}, {"trace", "60"}, {"debug", "80"},     {"max", "100"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(levels); i++) {
        if (strcasecmp(text, levels[i][0]) == 0) {
            return levels[i][1];
        }
    }
    return text;
}

static enum hangar_status set_boolean(bool *field, const struct param *param, const char *text,
                                      struct hangar_error *error)
{
    int64_t number = 0;
    if (parse_integer(text, &number)) {
        *field = number != 0;
    } else if (list_holds("true,t,enabled,yes,y", text, strlen(text))) {
        *field = true;
    } else if (list_holds("false,f,disabled,no,n", text, strlen(text))) {
        *field = false;
    } else {
        return hangar_error_set(error, HANGAR_ERR_INVALID, "%s needs true or false, not '%s'",
                                param->name, text);
    }
    return HANGAR_OK;
}

static enum hangar_status set_text(char *field, const struct param *param, const char *text,
                                   struct hangar_error *error)
{
    if (strlen(text) >= PARAM_TEXT_BYTES) {
        return hangar_error_set(error, HANGAR_ERR_INVALID, "%s is longer than %d characters",
                                param->name, PARAM_TEXT_BYTES - 1);
    }
    const char *stranger = param->type == PARAM_COMPONENTS
                               ? params_list_stranger(text + (text[0] == '^'), param->names)
                               : NULL;
    if (stranger != NULL) {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "there is no %s component '%.*s'; there is %s", param->name,
                                (int)strcspn(stranger, ", "), stranger, param->names);
    }
    memcpy(field, text, strlen(text) + 1);
    return HANGAR_OK;
}

/* NULL past the last. */
static const char *enumerator_at(const char *names, int64_t index, int *length)
{
    for (; index > 0 && names != NULL; index--) {
        names = strchr(names, ',');
        names = names != NULL ? names + 1 : NULL;
    }
    *length = names != NULL ? (int)strcspn(names, ",") : 0;
    return names;
}

static enum hangar_status set_enumeration(int64_t *field, const struct param *param,
                                          const char *text, struct hangar_error *error)
{
    int64_t number = -1;
    bool numeric = parse_integer(text, &number);
    const char *name = NULL;
    int length = 0;
    for (int64_t i = 0; (name = enumerator_at(param->names, i, &length)) != NULL; i++) {
        if (numeric ? number == i
                    : strncasecmp(name, text, (size_t)length) == 0 && text[length] == '\0') {
            *field = i;
            return HANGAR_OK;
        }
    }
    return hangar_error_set(error, HANGAR_ERR_INVALID,
                            "%s needs one of %s, or its number from 0, not '%s'", param->name,
                            param->names, text);
}

enum hangar_status params_set_default(struct params *params, const struct param *param,
                                      const char *text, struct hangar_error *error)
{
    void *field = (char *)params + param->offset;
    switch (param->type) {
    case PARAM_INTEGER:
        return set_integer(field, param, text, error);
    case PARAM_VERBOSITY:
        return set_integer(field, param, level_as_number(text), error);
    case PARAM_BOOLEAN:
        return set_boolean(field, param, text, error);
    case PARAM_ENUMERATION:
        return set_enumeration(field, param, text, error);
    default:
        return set_text(field, param, text, error);
    }
}

enum hangar_status params_set(struct params *params, const struct param *param, const char *text,
                              struct hangar_error *error)
{
    params->given[index_of(param)] = true;
    return params_set_default(params, param, text, error);
}

bool params_given(const struct params *params, const char *name)
{
    return params->given[index_of(param_find(name))];
}

void params_init(struct params *params)
{
    *params = (struct params){0};
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        struct hangar_error error;
        enum hangar_status status = params_set_default(params, param, param->default_text, &error);
        assert(status == HANGAR_OK);
    }
}

void params_format(const struct params *params, const struct param *param,
                   char text[PARAM_TEXT_BYTES])
{
    const void *field = (const char *)params + param->offset;
    switch (param->type) {
    case PARAM_INTEGER:
    case PARAM_VERBOSITY:
        snprintf(text, PARAM_TEXT_BYTES, "%" PRId64, *(const int64_t *)field);
        break;
    case PARAM_BOOLEAN:
        snprintf(text, PARAM_TEXT_BYTES, "%s", *(const bool *)field ? "true" : "false");
        break;
    case PARAM_ENUMERATION: {
        int length = 0;
        const char *name = enumerator_at(param->names, *(const int64_t *)field, &length);
        snprintf(text, PARAM_TEXT_BYTES, "%.*s", length, name);
        break;
    }
    default:
        snprintf(text, PARAM_TEXT_BYTES, "%s", (const char *)field);
    }
}

void params_resolve_limits(struct btl_limits *limits)
{
    int64_t least = limits->eager_limit + limits->rdma_pipeline_send_length;
    if (limits->min_rdma_pipeline_size < least) {
        limits->min_rdma_pipeline_size = least;
    }
}

enum hangar_status params_resolve(struct params *params, struct hangar_error *error)
{
    for (const struct param_group *const *group = param_groups; *group != NULL; group++) {
        if ((*group)->resolve != NULL && (*group)->resolve(params, error) != HANGAR_OK) {
            return HANGAR_ERR_INVALID;
        }
    }
    return HANGAR_OK;
}
