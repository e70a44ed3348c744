#include "engine/base/defect.h"

const struct defect_type defect_types[DEFECT_COUNT] = {
    [DEFECT_RDMA_FRAG_LEAK] = {"ob1-rdma-frag-leak",
                               "An RGET that finds no descriptor keeps its RDMA fragment"},
    [DEFECT_RDMACM_FINALIZE] = {"rdmacm-finalize-hang",
                                "Endpoint finalize waits even if it found no client record"},
    [DEFECT_MR_CACHE_RACE] = {"mr-cache-race", "A completion searches the registration cache for "
                                               "stale entries without its lock (a model)"},
    [DEFECT_PENDING_RECURSION] =
        {"ob1-pending-recursion",
         "A queued send that leaves at once drains the queues again, from inside the drain"},
    [DEFECT_GPU_BCAST] =
        {"gpu-bcast-hang",
         "Copies into the device are seen to end only once some send has been queued"},
    [DEFECT_CQ_LOCK_RACE] = {"cq-lock-race",
                             "Reading ofi's error queue releases a lock that it never took"},
    [DEFECT_CQ_LOCK_HELD] = {"cq-lock-held",
                             "With no entry to add, ofi's completion queue keeps its lock"},
    [DEFECT_PMIX_FINALIZE] =
        {"pmix-finalize-race",
         "The runtime tears its state down before it stops its progress thread"},
    [DEFECT_SPLIT_WRITE] =
        {"split-write-slowdown",
         "The control channel writes header and payload apart, under Nagle's algorithm"},
    [DEFECT_TCP_LOCK] =
        {"tcp-lock-deadlock",
         "A peer record that could not be built is destroyed, which takes tcp_lock again"},
    [DEFECT_STRANDED_ACK] = {"ompi-92-stranded-ack", "Nothing tries a queued ACK or FIN again"},
    [DEFECT_FINALIZE_FENCE] = {"ompi-1576-finalize-fence",
                               "The fence of MPI_Finalize makes no progress"},
    [DEFECT_HALF_BUILT_PEER] =
        {"ompi-3035-half-built-peer",
         "A connection from a peer whose record is half built is dropped, for good"},
    [DEFECT_CROSSED_CONNECT] =
        {"libfabric-7396-crossed-connect",
         "The late half of a crossed connect replaces the good connection (a model, on tcp)"},
    [DEFECT_NETWORK_STARVED] = {"mpich-7171-network-starved",
                                "Once it has run out, shared memory claims progress and the "
                                "network is not polled (a model)"},
};
