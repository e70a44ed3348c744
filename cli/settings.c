#include "cli/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/report.h"

#define VARIABLE_PREFIX "OMPI_MCA_"

static void notice_unknown(const char *prefix, const char *name)
{
    struct suggestion nearest = {.word = name};
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        suggestion_offer(&nearest, param->name);
    }
    if (nearest.best != NULL) {
        report_notice("ignoring %s%s, which is not a parameter here; did you mean %s?", prefix,
                      name, nearest.best);
    } else {
        report_notice("ignoring %s%s, which is not a parameter here", prefix, name);
    }
}

static void notice_unknown_names(const struct options *options)
{
    for (size_t i = 0; i < options->setting_count; i++) {
        if (param_find(options->settings[i].name) == NULL) {
            notice_unknown("--mca ", options->settings[i].name);
        }
    }
    for (char **variable = environ; *variable != NULL; variable++) {
        if (strncmp(*variable, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) != 0) {
            continue;
        }
        const char *rest = *variable + strlen(VARIABLE_PREFIX);
        char name[PARAM_TEXT_BYTES];
        snprintf(name, sizeof(name), "%.*s", (int)strcspn(rest, "="), rest);
        if (param_find(name) == NULL && options_setting(options, name) == NULL) {
            notice_unknown(VARIABLE_PREFIX, name);
        }
    }
}

/* A replay takes nothing from the environment but what describes this machine. */
static bool resolve_one(struct params *params, const struct param *param,
                        const struct options *options, const json_t *recorded)
{
    char variable[PARAM_TEXT_BYTES];
    snprintf(variable, sizeof(variable), VARIABLE_PREFIX "%s", param->name);
    const char *source = "--mca";
    const char *text = options_setting(options, param->name);
    if (text == NULL && recorded != NULL && !param->local) {
        source = "the trace";
        text = json_string_value(json_object_get(recorded, param->name));
    } else if (text == NULL) {
        source = variable;
        text = getenv(variable);
    }
    struct hangar_error error;
    return text == NULL || params_set(params, param, text, &error) == HANGAR_OK ||
           report_refusal("%s (from %s)", error.text, source);
}

bool settings_resolve(struct params *params, const struct options *options, json_t *recorded)
{
    params_init(params);
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        if (!resolve_one(params, param, options, recorded)) {
            return false;
        }
    }
    struct hangar_error error;
    if (params_resolve(params, &error) != HANGAR_OK) {
        return report_refusal("%s", error.text);
    }
    notice_unknown_names(options);
    return true;
}

json_t *settings_to_json(const struct params *params)
{
    json_t *json = json_object();
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        char text[PARAM_TEXT_BYTES];
        params_format(params, param, text);
        if (!param->local) {
            json_object_set_new(json, param->name, json_string(text));
        }
    }
    return json;
}
