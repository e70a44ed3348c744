/* The components that have parameters, and the choice among the transports. */
#include <stdio.h>
#include <string.h>

#include "engine/base/params/group.h"

extern const struct param_group params_core, params_coll, params_explore, params_rcache,
    params_openib, params_tcp, params_vader, params_ofi;

static const struct param table[] = {
    {"btl", PARAM_COMPONENTS, FIELD(btl), "self,vader,tcp",
     "Transports to use, or with ^ those to leave out of self,vader,tcp",
     .names = "self,vader,tcp,openib,ofi"},
};

/* The other transports need a device or a costly library, so they are used only when named. */
static enum hangar_status spell_out(struct params *params, struct hangar_error *error)
{
    static const char *const implied[] = {"self", "vader", "tcp"};
    if (params->btl[0] != '^' && params->btl[0] != '\0') {
        return HANGAR_OK;
    }
    char list[PARAM_TEXT_BYTES] = "";
    for (size_t i = 0; i < ARRAY_LENGTH(implied); i++) {
        size_t used = strlen(list);
        if (params_selects(params->btl, implied[i])) {
            snprintf(list + used, sizeof(list) - used, "%s%s", used > 0 ? "," : "", implied[i]);
        }
    }
    if (list[0] == '\0') {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "btl '%s' leaves no transport; name the ones to use", params->btl);
    }
    memcpy(params->btl, list, sizeof(list));
    return HANGAR_OK;
}

static const struct param_group selection = {table, ARRAY_LENGTH(table), spell_out};

const struct param_group *const param_groups[] = {
    &selection,     &params_core, &params_coll,  &params_explore, &params_rcache,
    &params_openib, &params_tcp,  &params_vader, &params_ofi,     NULL,
};
