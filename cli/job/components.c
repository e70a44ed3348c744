#include "cli/job/components.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/support/report.h"
#include "engine/base/memory.h"

#define PMLS_WITHOUT_BTLS "ucx,cm,yalla"

static const struct {
    const char *framework, *names;
    const char *nearest; /* What does the same job here. */
} foreigners[] = {
    {"btl", "smcuda", "vader"},
    {"btl", "uct,usnic,ugni,portals4,scif,mx,udapl", "tcp"},
    {"pml", PMLS_WITHOUT_BTLS ",bfo,monitoring,v", "ob1"},
};

struct choice {
    const struct param *param;
    const struct assignment *assignment;
    bool negated;
    struct words named; /* Of the components here. */
};

bool components_is_foreign_parameter(const char *name)
{
    static const char *const patterns[] = {
        "@(mtl|osc|oob|plm|ras|rml|rmaps|routed|ess|odls|iof|grpcomm|errmgr|state)?(_*)",
        "@(orte|prte|opal|ompi|hwloc|io|fs|fbtl|fcoll|sharedfp|topo|op|shmem|spml|scoll)?(_*)",
        "@(memory|mpool|gds|psec|ptl|accelerator|crcp|crs|dl|hook|if|regx|rtc|rte)?(_*)",
        "@(bml|coll|pmix|rcache|mca_base_verbose)",
        "btl_@(smcuda|uct|usnic|ugni|portals4|vader_fbox)_*",
        "btl_*_@(get|put)_limit",
        "pml_@(ucx|cm|yalla|monitoring|v)_*",
        "coll_@(hcoll|ucc|han|adapt|sm|basic|libnbc|ml|fca|sync|cuda)_*",
        "coll_tuned_@(reduce|scan|exscan|alltoallv|allgather|allgatherv|gather|scatter)_*",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
        if (fnmatch(patterns[i], name, FNM_EXTMATCH) == 0) {
            return true;
        }
    }
    return false;
}

static const char *nearest_to(const struct param *param, const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(foreigners); i++) {
        if (strcmp(foreigners[i].framework, param->name) == 0 &&
            list_has(foreigners[i].names, name)) {
            return foreigners[i].nearest;
        }
    }
    return NULL;
}

bool components_bypass_btls(const char *pml)
{
    struct words names = {0};
    words_append_split(&names, pml, ", \t");
    bool bypasses = false;
    for (size_t i = 0; i < names.count && pml[0] != '^'; i++) {
        bypasses |= list_has(PMLS_WITHOUT_BTLS, names.items[i]);
    }
    words_free(&names);
    return bypasses;
}

bool components_have_network(const char *btl)
{
    return list_has(btl, "tcp") || list_has(btl, "openib") || list_has(btl, "ofi");
}

static void add_name(struct words *names, const char *name)
{
    if (!words_hold(*names, name)) {
        words_append_copy(names, name, strlen(name));
    }
}

static void notice_absent(const struct choice *choice, const char *name, bool foreign)
{
    struct words ours = {0};
    words_append_split(&ours, choice->param->names, ",");
    const char *nearest = foreign ? NULL : words_nearest(ours, name);
    bool close = nearest != NULL;
    report_notice("ignoring %s%s in %s (from %s), which is not a component here; %s %s%s",
                  choice->negated ? "^" : "", name, choice->param->name, choice->assignment->source,
                  close ? "did you mean" : "there is", close ? nearest : choice->param->names,
                  close ? "?" : "");
    words_free(&ours);
}

static void take_name(struct choice *choice, const char *name)
{
    const struct param *param = choice->param;
    name = strcmp(name, "sm") == 0 && list_has(param->names, "vader") ? "vader" : name;
    const char *nearest = nearest_to(param, name);
    if (list_has(param->names, name)) {
        add_name(&choice->named, name);
    } else if (!choice->negated && nearest != NULL && list_has(param->names, nearest)) {
        report_notice("there is no %s %s here (from %s); %s takes its place", param->name, name,
                      choice->assignment->source, nearest);
        add_name(&choice->named, nearest);
    } else {
        notice_absent(choice, name, nearest != NULL);
    }
}

/* With Open MPI, "all but these" comes down to what the machine offers, which here is the default.
 * If what is left has lost its network, the world's other one steps in. */
static void subtract(struct words *kept, const struct choice *choice, const char *defaults,
                     const struct world *world)
{
    struct words usual = {0};
    words_append_split(&usual, defaults[0] != '\0' ? defaults : choice->param->names, ",");
    for (size_t i = 0; i < usual.count; i++) {
        const char *name = usual.items[i];
        if (kept->count > 0 && words_hold(choice->named, name) && components_have_network(name)) {
            bool has_verbs = strcmp(world->name, "host") != 0;
            name = words_hold(choice->named, "tcp") && has_verbs ? "openib" : "tcp";
        }
        if (!words_hold(choice->named, name) && list_has(choice->param->names, name)) {
            add_name(kept, name);
        }
    }
    words_free(&usual);
}

static bool check_syntax(const struct assignment *assignment)
{
    const char *names = assignment->value + (assignment->value[0] == '^');
    if (strchr(names, '^') != NULL) {
        return report_refusal("in %s '%s', ^ may only come first, and then negates the whole list "
                              "(from %s)",
                              assignment->name, assignment->value, assignment->source);
    }
    return names[strcspn(names, ";:=\"'")] == '\0' ||
           report_refusal("%s needs names with commas between them, not '%s' (from %s)",
                          assignment->name, assignment->value, assignment->source);
}

bool components_choose(char list[PARAM_TEXT_BYTES], const struct param *param,
                       const struct assignment *assignment, const struct world *world)
{
    if (!check_syntax(assignment)) {
        return false;
    }
    struct choice choice = {param, assignment, assignment->value[0] == '^', {0}};
    struct words given = {0};
    struct words kept = {0};
    words_append_split(&given, assignment->value + choice.negated, ", \t");
    for (size_t i = 0; i < given.count; i++) {
        take_name(&choice, given.items[i]);
    }
    if (choice.negated || choice.named.count == 0) {
        subtract(&kept, &choice, list, world);
    }
    words_join(choice.negated || kept.count > 0 ? kept : choice.named, ",", list, PARAM_TEXT_BYTES);
    words_free(&kept);
    words_free(&given);
    words_free(&choice.named);
    return list[0] != '\0' ||
           report_refusal("%s '%s' leaves no %s; there is %s (from %s)", param->name,
                          assignment->value,
                          strcmp(param->name, "btl") == 0 ? "transport" : "component", param->names,
                          assignment->source);
}
