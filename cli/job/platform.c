#include "cli/job/platform.h"

#include <stdlib.h>
#include <string.h>

#include "cli/job/planning.h"
#include "cli/job/platform_xml.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "sim/net/spec/spec.h"

/* A command asks several times, and a pipe can be read only once. NULL after a refusal. */
static const struct spec *load(const char *source)
{
    static struct spec spec;
    static char *loaded_source;
    if (loaded_source != NULL && strcmp(loaded_source, source) == 0) {
        return &spec;
    }
    spec_free(&spec);
    free(loaded_source);
    struct hangar_error error;
    bool good = spec_load(&spec, source, nearest_of, &error) || report_refusal("%s", error.text);
    loaded_source = good ? memory_copy_text(source) : NULL;
    return good ? &spec : NULL;
}

static int compare_hosts(const void *a, const void *b)
{
    return strverscmp(((const struct platform_host *)a)->host.name,
                      ((const struct platform_host *)b)->host.name);
}

static void list_hosts(struct platform *platform, const struct spec *spec)
{
    platform->cores = spec->host_count == 0 ? spec->machine->cores : 0;
    platform->host_count = spec->host_count;
    platform->hosts = memory_zeroed(spec->host_count, sizeof(*platform->hosts));
    for (size_t i = 0; i < spec->host_count; i++) {
        struct platform_host *host = &platform->hosts[i];
        snprintf(host->host.name, sizeof(host->host.name), "%s", spec->hosts[i].name);
        host->cores = spec->hosts[i].machine->cores;
    }
}

bool platform_read(struct platform *platform, const struct options *options)
{
    *platform = (struct platform){0};
    if (options->platform_path == NULL) {
        return true;
    }
    if (!options->world->simulated) {
        return report_refusal("--platform describes a simulation, so it cannot go with --on %s",
                              options->world->name);
    }
    platform->spec = load(options->platform_path);
    if (platform->spec == NULL ||
        (platform->spec->is_xml && !platform_xml_list_hosts(platform, options->platform_path))) {
        return false;
    }
    if (!platform->spec->is_xml) {
        list_hosts(platform, platform->spec);
    }
    qsort(platform->hosts, platform->host_count, sizeof(*platform->hosts), compare_hosts);
    return true;
}

bool platform_has_host(const struct platform *platform, const char *name)
{
    struct platform_host key;
    snprintf(key.host.name, sizeof(key.host.name), "%s", name);
    return bsearch(&key, platform->hosts, platform->host_count, sizeof(key), compare_hosts) != NULL;
}

void platform_add_parameters(const struct platform *platform, struct assignments *all)
{
    const struct spec *spec = platform->spec;
    for (size_t i = 0; spec != NULL && i < spec->parameter_count; i++) {
        char source[PATH_MAX];
        snprintf(source, sizeof(source), "%s:%zu", spec->label, spec->parameters[i].line);
        assignments_add(all, LAYER_PLATFORM, source, spec->parameters[i].name,
                        spec->parameters[i].value);
    }
}

/* ---- In a trace. ---- */

/* A trace leaves out the parameters that describe a machine, such as btl_tcp_if_exclude. On a
 * simulated platform they describe that, so they travel as part of it. */
static json_t *machine_parameters(const struct params *params)
{
    json_t *values = json_object();
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        char text[PARAM_TEXT_BYTES];
        params_format(params, param, text);
        if (param->local && param->type != PARAM_VERBOSITY && spec_may_set(param->name) &&
            strcmp(text, param->default_text) != 0) {
            json_object_set_new(values, param->name, json_string(text));
        }
    }
    return values;
}

/* JSON is YAML too, so it can go in before the closing brace. */
static char *describe(const struct spec *spec, const struct params *params)
{
    json_t *values = machine_parameters(params);
    char *mca = json_object_size(values) > 0 ? json_dumps(values, 0) : NULL;
    size_t length = strlen(spec->text);
    size_t capacity = length + sizeof(", mca: ") + (mca != NULL ? strlen(mca) : 0);
    char *text = memory_alloc(capacity);
    memcpy(text, spec->text, length + 1);
    if (mca != NULL) {
        snprintf(text + length - 1, capacity - length + 1, "%smca: %s}", length > 2 ? ", " : "",
                 mca);
    }
    free(mca);
    json_decref(values);
    return text;
}

bool platform_settle(struct plan *plan, struct trace_header *header, const struct options *options)
{
    const char *source = options->platform_path;
    const struct spec *spec = source != NULL ? load(source) : NULL;
    free(header->platform);
    header->platform = NULL;
    plan->platform_path = source;
    if (spec == NULL) {
        return source == NULL;
    }
    if (spec->is_xml) {
        header->platform = memory_copy_text(basename(source));
        return true;
    }
    header->platform = describe(spec, &plan->params);
    plan->platform_path = header->platform;
    struct hangar_error error;
    return spec->host_count > 0 || spec_holds(spec, header->host_count, &error) ||
           report_refusal("%s", error.text);
}

/* Only a description is taken from a trace, never the name of a file. */
static const char *description_in(const struct trace *trace)
{
    const char *recorded = trace->header.platform;
    return recorded != NULL && spec_is_inline(recorded) ? recorded : NULL;
}

const char *platform_of_replay(const struct trace *trace, const struct options *options)
{
    return options->platform_path == NULL && options->world->simulated ? description_in(trace)
                                                                       : options->platform_path;
}

void platform_explain_divergence(const struct plan *plan)
{
    const struct trace *trace = plan->replay.trace;
    const char *recorded = description_in(trace);
    if (recorded == NULL ||
        (plan->platform_path != NULL && strcmp(plan->platform_path, recorded) == 0)) {
        return;
    }
    size_t index = 0;
    const json_t *link = NULL;
    json_array_foreach (json_object_get(trace->result, "broken_links"), index, link) {
        const char *state = field_string(link, "state");
        if (after_prefix(state, "cannot connect") != NULL) {
            report_notice("this network cannot honour the trace, whose hang needs the simulated "
                          "one that it holds (%s); replay it on sim with no other settings",
                          state);
            return;
        }
    }
}

json_t *platform_list_presets(void)
{
    json_t *list = json_array();
    puts("Platforms (--platform NAME, a YAML file or SimGrid XML); each preset is a star");
    const struct spec_preset *preset = NULL;
    for (size_t i = 0; (preset = spec_preset_at(i)) != NULL; i++) {
        printf("  %-15s %s\n      %s\n", preset->name, preset->text, preset->source);
        json_array_append_new(list, json_pack("{ssssss}", "name", preset->name, "description",
                                              preset->text, "source", preset->source));
    }
    return list;
}
