/* Hangar's own addition to mpi.h. It is not an MPI call, so a trace does not hold it. */
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/usage.h"
#include "engine/mpi/mpi.h"

long long hangar_memory_usage(const char *what)
{
    static const char *const names[USAGE_KIND_COUNT] = {[USAGE_HEAP] = "heap",
                                                        [USAGE_POOLS] = "pools",
                                                        [USAGE_REGISTERED] = "registered",
                                                        [USAGE_PINNED] = "pinned",
                                                        [USAGE_QUEUE_PAIRS] = "queue_pairs"};
    if (what == NULL || usage_of(USAGE_HEAP) < 0) {
        return -1;
    }
    for (enum usage_kind kind = 0; kind < USAGE_KIND_COUNT; kind++) {
        if (strcmp(what, names[kind]) == 0) {
            return usage_of(kind);
        }
    }
    return strcmp(what, "launcher") == 0 ? gate_place()->board->job.server_bytes : -1;
}
