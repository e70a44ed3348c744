#include "engine/base/defect.h"

const struct defect_type defect_types[DEFECT_COUNT] = {
    [DEFECT_RDMA_FRAG_LEAK] = {"ob1-rdma-frag-leak",
                               "An RGET that finds no descriptor keeps its RDMA fragment"},
    [DEFECT_RDMACM_FINALIZE] = {"rdmacm-finalize-hang",
                                "Endpoint finalize waits even if it found no client record"},
    [DEFECT_MR_CACHE_RACE] =
        {"mr-cache-race", "The registration cache releases an entry without its lock (a model)"},
};
