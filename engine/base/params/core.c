#include "engine/base/params/core.h"

#include "engine/base/params/group.h"

#define VERBOSITY(name, topic, meaning) \
    { \
        name, PARAM_VERBOSITY, FIELD(verbosity[topic]), "0", meaning, -1, INT32_MAX, NULL, true \
    }

static const struct param table[] = {
    {"pml", PARAM_COMPONENTS, FIELD(pml), "", "Point-to-point layer", .names = "ob1"},
    INTEGER("mpi_add_procs_cutoff", add_procs_cutoff, 0, 0, UINT32_MAX,
            "A job with fewer ranks sets up every peer in MPI_Init; others on first use"),
    BOOLEAN("mpi_preconnect_all", preconnect_all, false, "Connect to every peer in MPI_Init"),
    BOOLEAN("mpi_yield_when_idle", yield_when_idle, false, "Block at once instead of spinning"),
    BOOLEAN("pmix_base_async_modex", async_modex, false,
            "Do not wait in MPI_Init for the exchange of addresses"),
    BOOLEAN("pmix_base_collect_data", collect_data, true,
            "Collect addresses in MPI_Init's fence, which an asynchronous exchange runs in the "
            "background; otherwise ask the launcher for each"),
    INTEGER("orte_hostname_cutoff", memory.hostname_cutoff, 1000, 0, UINT32_MAX,
            "In a job with fewer hosts, a rank keeps the host name of each peer that it sets up"),
    BOOLEAN("mpi_memory_accounting", memory.accounting, false,
            "Count what each rank's engine holds, for hangar_memory_usage()"),

    {"mca_base_param_files", PARAM_TEXT, FIELD(launcher.param_files), "",
     "Files to read in place of the user's and the system's, or none", .local = true},
    {"mpi_show_mca_params", PARAM_TEXT, FIELD(launcher.show_mca_params), "",
     "Print values and their sources before the job: all, or any of default,file,enviro",
     .local = true},
    VERBOSITY("btl_base_verbose", VERBOSE_BTL,
              "From 1, log the transports that open; from 20, each connection's state"),
    VERBOSITY("bml_base_verbose", VERBOSE_BML, "From 1, log the routes to each peer"),
    VERBOSITY("pml_base_verbose", VERBOSE_PML,
              "From 1, log ob1's settings and the largest eager message to each peer"),
    VERBOSITY("coll_base_verbose", VERBOSE_COLL,
              "From 1, log how algorithms are chosen; from 20, which one each call uses"),
    VERBOSITY("pmix_base_verbose", VERBOSE_RUNTIME,
              "From 1, log how addresses are exchanged; from 20, each fence"),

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
    const char *shown = params->launcher.show_mca_params;
    if (params_list_stranger(shown, "all,default,file,api,enviro,none,0,1") != NULL) {
        return hangar_error_set(
            error, HANGAR_ERR_INVALID,
            "mpi_show_mca_params needs all, or any of default,file,enviro, not '%s'", shown);
    }
    params_resolve_limits(&params->self);
    return HANGAR_OK;
}

const struct param_group params_core = {table, ARRAY_LENGTH(table), resolve};
