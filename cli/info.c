#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/job/faults.h"
#include "cli/job/settings.h"
#include "cli/scenario/scenario.h"
#include "cli/support/report.h"

static json_t *list_worlds(void)
{
    json_t *list = json_array();
    puts("Worlds (--on NAME)");
    const struct world *world = NULL;
    for (size_t i = 0; (world = world_at(i)) != NULL; i++) {
        bool available = world->unavailable == NULL;
        printf("  %-6s %s%s%s\n", world->name, world->meaning,
               available ? "" : "; not available: ", available ? "" : world->unavailable);
        json_array_append_new(list, json_pack("{sssssbss*}", "name", world->name, "meaning",
                                              world->meaning, "available", available, "reason",
                                              world->unavailable));
    }
    return list;
}

static json_t *list_left_out(void)
{
    static const char *const features[] = {HANGAR_LEFT_OUT NULL};
    json_t *list = json_array();
    for (const char *const *feature = features; *feature != NULL; feature++) {
        printf("%s  %s\n", feature == features ? "\nLeft out of this build\n" : "", *feature);
        json_array_append_new(list, json_string(*feature));
    }
    return list;
}

static const char *or_quotes(const char *text)
{
    return text[0] != '\0' ? text : "\"\"";
}

static json_t *describe_parameter(const struct settings *settings, const struct param *param)
{
    static const char *const types[] = {
        [PARAM_INTEGER] = "integer",       [PARAM_VERBOSITY] = "verbosity",
        [PARAM_BOOLEAN] = "boolean",       [PARAM_TEXT] = "text",
        [PARAM_COMPONENTS] = "components", [PARAM_ENUMERATION] = "enumeration",
    };
    char value[PARAM_TEXT_BYTES];
    params_format(&settings->params, param, value);
    const char *source = settings_source(settings, param);
    printf("  %s = %s", param->name, or_quotes(value));
    if (strcmp(source, "default") != 0) {
        printf(" (from %s; default %s)", source, or_quotes(param->default_text));
    }
    bool named = param->names != NULL;
    printf("\n      %s%s%s\n", param->meaning, named ? ". Choices: " : "",
           named ? param->names : "");
    json_t *entry =
        json_pack("{ssssssssss*}", "name", param->name, "type", types[param->type], "default",
                  param->default_text, "meaning", param->meaning, "choices", param->names);
    json_object_set_new(entry, "value", json_string(value));
    json_object_set_new(entry, "source", json_string(source));
    return entry;
}

static bool passes(struct words filters, const char *name)
{
    for (size_t i = 0; i < filters.count; i++) {
        if (strcasestr(name, filters.items[i]) == NULL) {
            return false;
        }
    }
    return true;
}

static json_t *list_parameters(const struct settings *settings, struct words filters)
{
    json_t *list = json_array();
    puts("Parameters (--mca NAME VALUE, or OMPI_MCA_NAME=VALUE), at their defaults unless marked");
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        if (passes(filters, param->name)) {
            json_array_append_new(list, describe_parameter(settings, param));
        }
    }
    return list;
}

static bool check_filters(struct words filters)
{
    char words[PARAM_TEXT_BYTES];
    words_join(filters, " ", words, sizeof(words));
    struct suggestion nearest = {.word = words};
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        if (passes(filters, param->name)) {
            return true;
        }
        suggestion_offer(&nearest, param->name);
    }
    return nearest.best != NULL
               ? report_refusal("no parameter matches '%s'; did you mean %s?", words, nearest.best)
               : report_refusal("no parameter matches '%s'", words);
}

static json_t *list_all(const struct settings *settings, struct words filters)
{
    json_t *result = json_pack("{sssisi}", "version", HANGAR_VERSION, "trace_format",
                               TRACE_FORMAT_VERSION, "protocol_revision", HANGAR_PROTOCOL_REVISION);
    if (filters.count == 0) {
        json_object_set_new(result, "worlds", list_worlds());
        json_object_set_new(result, "left_out", list_left_out());
        putchar('\n');
        json_object_set_new(result, "platforms", platform_list_presets());
        putchar('\n');
        json_object_set_new(result, "faults", faults_list());
        putchar('\n');
        json_object_set_new(result, "defects", defects_list());
        putchar('\n');
        json_object_set_new(result, "scenarios", scenarios_list());
        putchar('\n');
    }
    json_object_set_new(result, "parameters", list_parameters(settings, filters));
    return result;
}

int command_info(const struct options *options, json_t **result)
{
    struct platform platform;
    struct settings settings = {0};
    bool good = platform_read(&platform, options) && check_filters(options->operands) &&
                settings_resolve(&settings, options, &platform, NULL);
    if (good) {
        *result = list_all(&settings, options->operands);
    }
    settings_free(&settings);
    free(platform.hosts);
    return good ? 0 : EXIT_BAD_INPUT;
}
