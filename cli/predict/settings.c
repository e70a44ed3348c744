/* --set NAME=VALUE, which is also how a sweep runs each of its rows. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/predict/predict.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "sim/net/spec/spec.h"

#define PARAMETER_FRAMEWORKS "btl,pml,coll,mpi,mpool,rcache,bml,orte,pmix"

static bool set_rank_count(struct options *options, const char *value)
{
    uint64_t count = 0;
    if (!parse_count(value, 1, TRACE_MAX_RANKS, &count)) {
        return report_refusal("np needs a number of ranks from 1 to %d, not '%s'", TRACE_MAX_RANKS,
                              value);
    }
    if (options->part_count != 1) {
        return report_refusal("np can be set only for a job of one program");
    }
    options->parts[0].rank_count = (uint32_t)count;
    return true;
}

static void set_parameter(struct options *options, const char *name, const char *value)
{
    size_t kept = 0;
    for (size_t i = 0; i < options->setting_count; i++) {
        if (strcmp(options->settings[i].name, name) != 0) {
            options->settings[kept++] = options->settings[i];
        }
    }
    options->settings = memory_resize(options->settings, kept + 1, sizeof(*options->settings));
    options->settings[kept] = (struct setting){"--mca", name, value};
    options->setting_count = kept + 1;
}

/* --mca would only warn of it, and every row of a sweep would then be the same. */
static bool refuse_parameter(const char *name)
{
    struct suggestion nearest = {.word = name};
    for (size_t i = 0; param_at(i) != NULL; i++) {
        suggestion_offer(&nearest, param_at(i)->name);
    }
    return nearest.best != NULL
               ? report_refusal("unknown parameter %s; did you mean %s?", name, nearest.best)
               : report_refusal("unknown parameter %s; `hangar info` lists them", name);
}

static bool is_meant_as_parameter(const char *name)
{
    char framework[16];
    snprintf(framework, sizeof(framework), "%.*s", (int)strcspn(name, "_"), name);
    return list_has(PARAMETER_FRAMEWORKS, framework);
}

/* What is none of the command's own is a key of the platform, and goes into `changes`. */
static bool set(struct options *options, const char *name, const char *value, json_t *changes)
{
    if (strcmp(name, "np") == 0) {
        return set_rank_count(options, value);
    }
    if (strcmp(name, "seed") == 0) {
        options->seeded = true;
        return parse_count(value, 0, INT64_MAX, &options->seed) ||
               report_refusal("seed needs a whole number, not '%s'", value);
    }
    if (strcmp(name, "platform") == 0) {
        options->platform_path = value;
    } else if (strcmp(name, "compute_scale") == 0) {
        options->predict.compute_scale = value;
    } else if (param_find(name) != NULL) {
        set_parameter(options, param_find(name)->name, value);
    } else if (is_meant_as_parameter(name)) {
        return refuse_parameter(name);
    } else if (json_object_set_new(changes, name, json_string(value)) != 0) {
        return report_refusal("a value of the platform must be UTF-8 text");
    }
    return true;
}

static bool apply_settings(struct options *options, json_t *changes)
{
    bool good = true;
    for (size_t i = 0; i < options->predict.settings.count && good; i++) {
        const char *word = options->predict.settings.items[i];
        size_t length = strcspn(word, "=");
        char name[128];
        snprintf(name, sizeof(name), "%.*s", (int)length, word);
        good = length > 0 && word[length] == '=' && word[length + 1] != '\0'
                   ? set(options, name, word + length + 1, changes)
                   : report_refusal("--set needs NAME=VALUE, not '%s'", word);
    }
    return good;
}

static bool settle_platform(struct forecast *forecast, json_t *changes)
{
    struct options *options = &forecast->options;
    bool changed = json_object_size(changes) > 0;
    if (forecast->trace != NULL) {
        options->platform_path = platform_of_replay(forecast->trace, options);
    }
    options->platform_path =
        options->platform_path == NULL && changed ? "{}" : options->platform_path;
    struct platform platform;
    bool good = platform_read(&platform, options);
    free(platform.hosts);
    if (!good || platform.spec == NULL) {
        return good;
    }
    field_set_string(forecast->platform, "name", options->platform_path);
    field_set_string(forecast->platform, "calibration",
                     platform.spec->calibration != NULL ? platform.spec->calibration : "");
    if (changed) {
        forecast->platform_text = predict_change_platform(platform.spec, changes);
        options->platform_path = forecast->platform_text;
    }
    return options->platform_path != NULL;
}

static bool asks_for_placement(const struct options *options, const json_t *changes)
{
    const struct job_part *part = options->parts;
    return options->mapped || options->older_mapping != NULL ||
           options->mapping.ranking != RANK_AS_MAPPED || field_has(changes, "cores") ||
           field_has(changes, "hosts") ||
           (options->part_count > 0 && part->hosts.count + part->hostfiles.count > 0);
}

static bool adapt_to_trace(struct forecast *forecast, const json_t *changes)
{
    struct options *options = &forecast->options;
    uint32_t recorded = forecast->trace->header.rank_count;
    uint32_t asked = options->part_count > 0 ? options->parts[0].rank_count : 0;
    options->loose = true;
    forecast->other_platform = options->platform_path != NULL;
    forecast->placed_anew = forecast->other_platform || asks_for_placement(options, changes);
    return asked == 0 || asked == recorded ||
           report_refusal("%s holds the calls of %" PRIu32 " ranks, which say nothing of %" PRIu32
                          "; predict the program, or record it at that size",
                          options->trace_path, recorded, asked);
}

bool forecast_init(struct forecast *forecast, const struct options *options,
                   const struct trace *trace)
{
    json_t *changes = json_object();
    *forecast = (struct forecast){
        .options = *options, .trace = trace, .platform = json_pack("{so}", "changes", changes)};
    forecast->options.parts =
        memory_copy(options->parts, options->part_count * sizeof(*options->parts));
    forecast->options.settings =
        memory_copy(options->settings, options->setting_count * sizeof(*options->settings));
    return apply_settings(&forecast->options, changes) &&
           (trace == NULL || adapt_to_trace(forecast, changes)) &&
           settle_platform(forecast, changes);
}

void forecast_free(struct forecast *forecast)
{
    free(forecast->options.parts);
    free(forecast->options.settings);
    free(forecast->platform_text);
    json_decref(forecast->platform);
}
