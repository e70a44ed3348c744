#include "engine/base/params/rcache.h"

#include "engine/base/params/group.h"

static const struct param table[] = {
    BOOLEAN("mpi_leave_pinned", rcache.leave_pinned, true,
            "Keep memory registered after use; false turns the registration cache off"),
    BOOLEAN("rcache_grdma_print_stats", rcache.print_stats, false,
            "Print the cache's hits, misses and evictions in MPI_Finalize"),
    INTEGER("rcache_grdma_size_limit", rcache.size_limit, 0, 0, INT64_MAX,
            "Most bytes that a rank registers with a transport; 0 leaves it to the system"),
};

const struct param_group params_rcache = {table, ARRAY_LENGTH(table), NULL};
