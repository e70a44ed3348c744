#include "engine/base/params/core.h"

#include "engine/base/params/group.h"

static const struct param table[] = {
    {"pml", PARAM_COMPONENTS, FIELD(pml), "", "Point-to-point layer", .names = "ob1"},
    INTEGER("mpi_add_procs_cutoff", add_procs_cutoff, 0, 0, UINT32_MAX,
            "A job with fewer ranks sets up every peer in MPI_Init; others on first use"),
    BOOLEAN("mpi_preconnect_all", preconnect_all, false, "Connect to every peer in MPI_Init"),
    BOOLEAN("mpi_yield_when_idle", yield_when_idle, false, "Block at once instead of spinning"),
    BOOLEAN("pmix_base_async_modex", async_modex, false,
            "Do not wait in MPI_Init for the exchange of addresses"),
    BOOLEAN("pmix_base_collect_data", collect_data, true,
            "With an asynchronous exchange, still run its fence, in the background"),

    FREE_LIST("pml_ob1", ob1.free_list, 4, -1, 64),
    INTEGER("pml_ob1_send_pipeline_depth", ob1.send_pipeline_depth, 3, 1, INT32_MAX,
            "Fragments in flight for one send"),
    INTEGER("pml_ob1_recv_pipeline_depth", ob1.recv_pipeline_depth, 4, 1, INT32_MAX,
            "PUT requests in flight for one receive"),
    INTEGER("pml_ob1_unexpected_limit", ob1.unexpected_limit, 128, 0, 1 << 20,
            "An unexpected message up to this size is kept inside its receive fragment"),

    SEND_LIMITS("btl_self", self, 1024, 131072, 16384),
    RDMA_LIMITS("btl_self", self, 2147483647, 2147483647, 0),
    RANKING("btl_self", self, 65536, 0, 100, 15),
};

static enum hangar_status resolve(struct params *params, struct hangar_error *error)
{
    if (!params_selects(params->pml, "ob1")) {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "pml '%s' leaves out ob1, which is the only one", params->pml);
    }
    params_resolve_limits(&params->self);
    return HANGAR_OK;
}

const struct param_group params_core = {table, ARRAY_LENGTH(table), resolve};
