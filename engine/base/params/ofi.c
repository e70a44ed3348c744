#include "engine/base/params/ofi.h"

#include "engine/base/params/group.h"

static const struct param table[] = {
    SEND_LIMITS("btl_ofi", ofi.limits, 4096, 4096, 4096),
    RDMA_LIMITS("btl_ofi", ofi.limits, 8192, 4194304, 0),
    RANKING("btl_ofi", ofi.limits, 65486, 100, 100, 15),
    FREE_LIST("btl_ofi", ofi.limits.free_list, 8, -1, 32),
    INTEGER("btl_ofi_mode", ofi.mode, 2, 0, 2,
            "0 one-sided only, which ob1 cannot use; 1 two-sided only; 2 both"),
    {"btl_ofi_provider_include", PARAM_TEXT, FIELD(ofi.provider_include), "",
     "libfabric providers to choose from; there are sockets, which is preferred, and tcp",
     .local = false},
    {"btl_ofi_provider_exclude", PARAM_TEXT, FIELD(ofi.provider_exclude), "",
     "libfabric providers not to use", .local = false},
    {"btl_ofi_interface", PARAM_TEXT, FIELD(ofi.interface), "",
     "The interface to use; by default loopback, or in sim the one that the host's name resolves "
     "to",
     .local = true},
    ENUMERATION("btl_ofi_progress_mode", ofi.progress_mode, "unspec", "unspec,auto,manual",
                "Whether the provider moves data on a thread of its own; sockets always does"),
    INTEGER("btl_ofi_num_cq_read", ofi.num_cq_read, 64, 1, 1024, "Completions taken in one read"),
    INTEGER("btl_ofi_rd_num", ofi.rd_num, 10, 1, 256, "Receives that are kept posted"),
    INTEGER("btl_ofi_progress_threshold", ofi.progress_threshold, 64, 0, INT32_MAX,
            "With this many sends outstanding, a sender polls the completion queue itself"),
    BOOLEAN("btl_ofi_serialize_polling", ofi.serialize_polling, false,
            "Let only one thread at a time poll the completion queue"),
};

static bool lists(const char *list, const char *name)
{
    return list[0] != '\0' && params_selects(list, name);
}

static bool includes_tcp(const char *include)
{
    return params_selects(include, "tcp") || lists(include, "tcp;ofi_rxm");
}

bool ofi_params_include_nothing(const struct ofi_params *params)
{
    const char *include = params->provider_include;
    return include[0] != '^' && !params_selects(include, "sockets") && !includes_tcp(include);
}

const char *ofi_params_provider(const struct ofi_params *params)
{
    const char *include = ofi_params_include_nothing(params) ? "" : params->provider_include;
    const char *exclude = params->provider_exclude;
    if (params_selects(include, "sockets") && !lists(exclude, "sockets")) {
        return "sockets";
    }
    return includes_tcp(include) && !lists(exclude, "tcp") ? "tcp" : NULL;
}

static enum hangar_status resolve(struct params *params, struct hangar_error *error)
{
    struct ofi_params *ofi = &params->ofi;
    params_resolve_limits(&ofi->limits);
    if (!params_selects(params->btl, "ofi")) {
        return HANGAR_OK;
    }
    if (ofi_params_provider(ofi) == NULL) {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "btl_ofi_provider_include '%s' and btl_ofi_provider_exclude '%s' "
                                "leave no provider; there are sockets and tcp",
                                ofi->provider_include, ofi->provider_exclude);
    }
    return HANGAR_OK;
}

const struct param_group params_ofi = {table, ARRAY_LENGTH(table), resolve};
