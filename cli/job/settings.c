#include "cli/job/settings.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "cli/job/components.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

static const struct {
    const char *world, *name, *value;
} world_defaults[] = {
    {"roce", "btl", "self,openib"},
};

/* Hangar records no parameter that describes a machine, and a stranger may not choose an interface
 * or a file here. Names are looked at once their aliases have been resolved. */
static void add_recorded(struct assignments *all, json_t *values)
{
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (values, name, value) {
        struct assignments one = {0};
        assignments_add(&one, LAYER_TRACE, "", name, "");
        const struct param *param = param_find(one.items[0].name);
        if (param != NULL && param->local) {
            report_notice("ignoring %s (from the trace), which only you may set", name);
        } else {
            assignments_add(all, LAYER_TRACE, "the trace", name, json_string_value(value));
        }
        assignments_free(&one);
    }
}

static void add_defaults(struct assignments *all, const struct world *world,
                         const struct platform *platform)
{
    for (size_t i = 0; i < ARRAY_LENGTH(world_defaults); i++) {
        if (strcmp(world_defaults[i].world, world->name) == 0) {
            assignments_add(all, LAYER_WORLD, "the world", world_defaults[i].name,
                            world_defaults[i].value);
        }
    }
    platform_add_parameters(platform, all);
}

/* A trace's values are resolved already, and nothing may stand in for one. */
static bool apply(struct params *params, const struct assignment *assignment,
                  const struct world *world)
{
    const struct param *param = param_find(assignment->name);
    const char *text = assignment->value;
    char list[PARAM_TEXT_BYTES];
    if (param->type == PARAM_COMPONENTS && assignment->layer != LAYER_TRACE) {
        params_format(params, param, list);
        if (!components_choose(list, param, assignment, world)) {
            return false;
        }
        text = list;
    }
    struct hangar_error error;
    enum hangar_status status = assignment->layer <= LAYER_PLATFORM
                                    ? params_set_default(params, param, text, &error)
                                    : params_set(params, param, text, &error);
    return status == HANGAR_OK || report_refusal("%s (from %s)", error.text, assignment->source);
}

static bool apply_all(struct params *params, const struct assignments *all, enum layer lowest,
                      const struct world *world)
{
    for (size_t i = 0; i < all->count; i++) {
        const struct assignment *item = &all->items[i];
        if (item->layer >= lowest && param_find(item->name) != NULL &&
            !apply(params, item, world)) {
            return false;
        }
    }
    return true;
}

/* Whether the command line names the source, as opposed to its lying about on this machine. */
static bool is_deliberate(const struct assignment *item)
{
    return item->layer == LAYER_COMMAND_LINE || item->layer == LAYER_NAMED_FILE;
}

static void overlay_trace(struct assignments *all, json_t *recorded)
{
    struct assignments kept = {.exports = all->exports};
    all->exports = (struct words){0};
    add_recorded(&kept, recorded);
    for (size_t i = 0; i < all->count; i++) {
        const struct assignment *item = &all->items[i];
        const struct param *param = param_find(item->name);
        if (is_deliberate(item) || (param != NULL && param->local)) {
            assignments_add(&kept, item->layer, item->source, item->name, item->value);
        }
    }
    assignments_free(all);
    *all = kept;
}

/* btl_if_include, which reports often have, lacks the name of the transport. */
static const char *with_component(const struct params *params, const char *name)
{
    const char *rest = after_prefix(name, "btl_");
    const struct param *found = NULL;
    struct words selected = {0};
    words_append_split(&selected, params->btl, ",");
    for (size_t i = 0; i < selected.count && rest != NULL; i++) {
        char longer[PARAM_TEXT_BYTES];
        snprintf(longer, sizeof(longer), "btl_%s_%s", selected.items[i], rest);
        found = param_find(longer) != NULL ? param_find(longer) : found;
    }
    words_free(&selected);
    return found != NULL ? found->name : NULL;
}

static void notice_unknown(const struct params *params, const struct assignment *item)
{
    struct suggestion nearest = {.word = item->name, .best = with_component(params, item->name)};
    bool foreign = components_is_foreign_parameter(item->name);
    const struct param *param = NULL;
    for (size_t i = 0; !foreign && (param = param_at(i)) != NULL; i++) {
        suggestion_offer(&nearest, param->name);
    }
    bool close = nearest.best != NULL;
    report_notice("ignoring %s (from %s), which is not a parameter here%s%s%s", item->name,
                  item->source, close ? "; did you mean " : "", close ? nearest.best : "",
                  close ? "?" : "");
}

/* Open MPI says nothing of this, and people measure the wrong algorithm. */
static bool forces_in_vain(const struct params *params, const struct assignment *item)
{
    return !params->coll.use_dynamic_rules && !list_has("0,ignore", item->value) &&
           fnmatch("coll_tuned_*_algorithm", item->name, 0) == 0;
}

static void notice_absent_provider(const struct settings *settings)
{
    const struct ofi_params *ofi = &settings->params.ofi;
    const struct assignment *item =
        assignments_find(&settings->sources, "btl_ofi_provider_include");
    if (item != NULL && list_has(settings->params.btl, "ofi") && ofi_params_include_nothing(ofi)) {
        report_notice("there is no libfabric provider %s here (from %s); %s takes its place",
                      item->value, item->source, ofi_params_provider(ofi));
    }
}

/* A file that nobody named may have been forgotten, and it changes the reporter's configuration. */
static void give_notices(const struct settings *settings)
{
    const struct assignments *all = &settings->sources;
    for (size_t i = 0; i < all->count; i++) {
        const struct assignment *item = &all->items[i];
        if (param_find(item->name) == NULL) {
            notice_unknown(&settings->params, item);
        } else if (item->layer != LAYER_TRACE && forces_in_vain(&settings->params, item)) {
            report_notice("ignoring %s (from %s), as Open MPI does without --mca "
                          "coll_tuned_use_dynamic_rules 1",
                          item->name, item->source);
        } else if (item->layer == LAYER_USUAL_FILE || item->layer == LAYER_OVERRIDE_FILE) {
            report_notice("using %s = %s from %s", item->name, item->value, item->source);
        }
    }
}

static bool mentions(const char *text, const char *name)
{
    struct words words = {0};
    words_append_split(&words, text, " ,.:;'()");
    bool found = words_hold(words, name);
    words_free(&words);
    return found;
}

/* Values that do not go together: adds the sources of those that the message names. */
static bool refuse_combination(const struct assignments *all, const char *message)
{
    char sources[1024] = "";
    for (size_t i = 0; i < all->count; i++) {
        const struct assignment *item = &all->items[i];
        size_t used = strlen(sources);
        if (mentions(message, item->name)) {
            snprintf(sources + used, sizeof(sources) - used, "%s%s is from %s",
                     used == 0 ? " (" : "; ", item->name, item->source);
        }
    }
    return report_refusal("%s%s%s", message, sources, sources[0] != '\0' ? ")" : "");
}

/* UCX's own advice is "pml ucx" with the BTLs turned off. ob1, which stands in, needs them back. */
static void restore_transports(struct settings *settings, const char *usual)
{
    struct assignments *all = &settings->sources;
    const struct assignment *pml = assignments_find(all, "pml");
    const struct assignment *btl = assignments_find(all, "btl");
    if (pml != NULL && btl != NULL && components_bypass_btls(pml->value) &&
        !components_have_network(settings->params.btl) && components_have_network(usual)) {
        report_notice("ignoring btl %s (from %s), as pml %s does; ob1 needs a network, and uses %s",
                      btl->value, btl->source, pml->value, usual);
        memcpy(settings->params.btl, usual, sizeof(settings->params.btl));
    }
}

/* openib has no loopback: it takes an adapter's own address. That needs the user's word. */
static bool spares_adapters(const struct settings *settings, const struct world *world)
{
    const struct assignment *btl = assignments_find(&settings->sources, "btl");
    return world->simulated || world_is_roce(world) || btl == NULL || btl->layer != LAYER_TRACE ||
           !params_selects(settings->params.btl, "openib") ||
           settings->params.openib.if_include[0] != '\0' || access("/dev/infiniband", F_OK) != 0 ||
           report_refusal(
               "the trace uses openib, which would open an RDMA adapter of this machine; "
               "to allow that, name one with --mca btl_openib_if_include");
}

/* The defaults are applied by themselves first, so that a list with ^ subtracts from them. */
bool settings_resolve(struct settings *settings, const struct options *options,
                      const struct platform *platform, json_t *recorded)
{
    struct assignments *all = &settings->sources;
    *all = (struct assignments){0};
    params_init(&settings->params);
    add_defaults(all, options->world, platform);
    if (!apply_all(&settings->params, all, LAYER_WORLD, options->world) ||
        !assignments_gather(all, options)) {
        return false;
    }
    if (recorded != NULL) {
        overlay_trace(all, recorded);
    }
    char usual_btl[PARAM_TEXT_BYTES];
    memcpy(usual_btl, settings->params.btl, sizeof(usual_btl));
    if (!apply_all(&settings->params, all, LAYER_TRACE, options->world)) {
        return false;
    }
    restore_transports(settings, usual_btl);
    struct hangar_error error;
    settings->stated = settings->params;
    if (params_resolve(&settings->params, &error) != HANGAR_OK) {
        return refuse_combination(all, error.text);
    }
    if (!spares_adapters(settings, options->world)) {
        return false;
    }
    give_notices(settings);
    notice_absent_provider(settings);
    return true;
}

void settings_free(struct settings *settings)
{
    assignments_free(&settings->sources);
}

const char *settings_source(const struct settings *settings, const struct param *param)
{
    const struct assignment *item = assignments_find(&settings->sources, param->name);
    return item != NULL ? item->source : "default";
}

/* The word by which mpi_show_mca_params asks for it. */
static const char *show_class(const struct assignment *item)
{
    if (item == NULL || item->layer <= LAYER_PLATFORM) {
        return "default";
    }
    return item->layer == LAYER_ENVIRONMENT || item->layer == LAYER_COMMAND_LINE ? "enviro"
                                                                                 : "file";
}

void settings_show(const struct settings *settings)
{
    const char *wanted = settings->params.launcher.show_mca_params;
    bool all = list_has(wanted, "all") || list_has(wanted, "1");
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        if (all ||
            list_has(wanted, show_class(assignments_find(&settings->sources, param->name)))) {
            char text[PARAM_TEXT_BYTES];
            params_format(&settings->params, param, text);
            report_notice("%s = %s (%s)", param->name, text, settings_source(settings, param));
        }
    }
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
