/* What a prediction rests on, as a sentence for each matter. */
#include <stdlib.h>
#include <string.h>

#include "cli/predict/predict.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/text.h"
#include "sim/net/spec/spec.h"

#define ORDERED_CALLS \
    "MPI_Probe,MPI_Iprobe,MPI_Mprobe,MPI_Improbe,MPI_Waitany,MPI_Waitsome,MPI_Testany,MPI_" \
    "Testsome"

static void add_changes(struct text *text, const struct forecast *forecast, const char *lead)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(forecast->platform, "changes"), name, value) {
        text_add(text, "%s%s: %s", lead, name, json_string_value(value));
        lead = ", ";
    }
}

static json_t *describe_platform(const struct forecast *forecast, const struct plan *plan)
{
    struct text text = {0};
    const char *name = field_string(forecast->platform, "name");
    if (name[0] == '\0') {
        text_add(&text, "none was given, so the default star");
    } else if (name[0] == '{' || forecast->platform_text != NULL ||
               strcmp(basename(name), plan->header->platform) == 0) {
        text_add(&text, "%s", name);
    } else {
        text_add(&text, "%s, which is %s", name, plan->header->platform);
    }
    add_changes(&text, forecast, ", with ");
    return text_take(&text);
}

static bool is_preset(const char *name)
{
    for (size_t i = 0; spec_preset_at(i) != NULL; i++) {
        if (strcmp(spec_preset_at(i)->name, name) == 0) {
            return true;
        }
    }
    return false;
}

static json_t *describe_calibration(const struct forecast *forecast)
{
    struct text text = {0};
    const char *calibration = field_string(forecast->platform, "calibration");
    if (calibration[0] == '\0') {
        text_add(&text, "none, so the error is unknown; `hangar calibrate` fits a platform");
    } else {
        bool preset = is_preset(field_string(forecast->platform, "name"));
        text_add(&text, "%s%s", preset ? "none, so the error is unknown. " : "", calibration);
        add_changes(&text, forecast, " (before the change to ");
        text_add(&text, "%s", forecast->platform_text != NULL ? ")" : "");
    }
    return text_take(&text);
}

static json_t *describe_placement(const struct forecast *forecast,
                                  const struct trace_header *header)
{
    uint32_t *residents = memory_zeroed(header->host_count, sizeof(*residents));
    size_t most = 0;
    bool in_order = true;
    for (uint32_t rank = 0; rank < header->rank_count; rank++) {
        most = max_size(most, ++residents[header->placement[rank]]);
        in_order &= rank == 0 || header->placement[rank] >= header->placement[rank - 1];
    }
    free(residents);
    struct text text = {0};
    text_add_count(&text, header->rank_count, "rank");
    text_add(&text, " on ");
    text_add_count(&text, header->host_count, "host");
    if (header->host_count == 1) {
        text_add(&text, ", so no link is used");
    } else {
        text_add(&text, ", %s%zu to a host, %s",
                 most * header->host_count == header->rank_count ? "" : "up to ", most,
                 in_order ? "in order" : "interleaved");
    }
    text_add(&text, "%s", forecast->trace != NULL && !forecast->placed_anew ? "; as recorded" : "");
    return text_take(&text);
}

/* A planner would expect copy_bandwidth to set it. */
static const char intranode[] =
    "vader copies at 10 GB/s, whatever the platform says; ranks never compete for cores or memory";

static json_t *describe_parameters(const struct forecast *forecast, const struct plan *plan)
{
    struct text text = {0};
    const struct options *options = &forecast->options;
    text_add(&text, "btl %s", plan->params.btl);
    for (size_t i = 0; i < options->setting_count; i++) {
        if (strcmp(options->settings[i].name, "btl") != 0) {
            text_add(&text, "; %s %s", options->settings[i].name, options->settings[i].value);
        }
    }
    if (forecast->trace != NULL) {
        text_add(&text, "; the rest %s",
                 forecast->other_platform ? "are the platform's, not the trace's" : "as recorded");
    }
    return text_take(&text);
}

static json_t *describe_algorithms(const json_t *measured)
{
    struct text text = {0};
    size_t index = 0;
    const json_t *used = NULL;
    json_array_foreach (json_object_get(measured, "algorithms"), index, used) {
        text_add(&text, "%s by %s; ", field_string(used, "operation"),
                 field_string(used, "algorithm"));
    }
    text_add(&text, "%s by Hangar's fixed rules",
             index > 0 ? "any other collective" : "collectives");
    return text_take(&text);
}

static json_t *describe_compute(const struct forecast *forecast, struct meter_settings settings)
{
    struct text text = {0};
    if (settings.compute == COMPUTE_FROM_TRACE && forecast->trace != NULL) {
        const char *world = forecast->trace->header.world;
        text_add(&text, "the trace's gaps between calls and its sleeps, as recorded on %s%s", world,
                 strcmp(world, "sim") == 0 ? ", where computing is free unless measured" : "");
    } else if (settings.compute == COMPUTE_MEASURED) {
        text_add(&text, "this machine's processor time between calls, and sleeps");
    } else {
        text_add(&text, "only sleeps take time%s",
                 forecast->trace == NULL ? "; --compute measure times the program" : "");
    }
    if (settings.compute_scale != 1) {
        text_add(&text, "; scaled by %g", settings.compute_scale);
    }
    return text_take(&text);
}

/* Those that take whatever is ready first, and so keep the order of the recorded network. */
static void add_ordered_calls(struct text *text, const json_t *measured)
{
    const char *lead = ". The recorded order of ";
    size_t index = 0;
    const json_t *call = NULL;
    json_array_foreach (json_object_get(measured, "calls"), index, call) {
        if (list_has(ORDERED_CALLS, field_string(call, "name"))) {
            text_add(text, "%s%s", lead, field_string(call, "name"));
            lead = ", ";
        }
    }
    if (lead[0] == ',') {
        text_add(text, " may add waiting that the program would avoid; predict it to compare");
    }
}

static json_t *describe_outcomes(const struct plan *plan, const json_t *measured)
{
    struct text text = {0};
    const char *wildcards =
        plan->measuring.settings.follows_matches ? "take what comes first, and replies follow them"
        : plan->params.explore.free_wildcards ? "take what comes first, and replies go as recorded"
                                              : "match as recorded, which may add waiting";
    text_add(&text, "wildcard receives %s; tests and probes go as recorded", wildcards);
    add_ordered_calls(&text, measured);
    return text_take(&text);
}

json_t *predict_assumptions(const struct forecast *forecast, const struct plan *plan,
                            const json_t *measured)
{
    json_t *all = json_object();
    json_object_set_new(all, "platform", describe_platform(forecast, plan));
    json_object_set_new(all, "calibration", describe_calibration(forecast));
    json_object_set_new(all, "placement", describe_placement(forecast, plan->header));
    if (plan->header->host_count < plan->header->rank_count &&
        list_has(plan->params.btl, "vader")) {
        field_set_string(all, "intranode", intranode);
    }
    json_object_set_new(all, "parameters", describe_parameters(forecast, plan));
    json_object_set_new(all, "algorithms", describe_algorithms(measured));
    json_object_set_new(all, "compute", describe_compute(forecast, plan->measuring.settings));
    if (plan->fault_count > 0 || plan->defects != 0) {
        field_set_string(all, "faults", "the job's faults and defects are in force");
    }
    if (forecast->trace != NULL) {
        json_object_set_new(all, "outcomes", describe_outcomes(plan, measured));
    }
    return all;
}
