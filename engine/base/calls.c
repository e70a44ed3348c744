#include "engine/base/calls.h"

#include "engine/base/call_lists.h"
#include "engine/base/memory.h"

/* Lists of names are in recorded order, separated by spaces. An argument's name is followed by
 * ":64" if it is that wide, by "[]" for an array and by "$" for text. The end of a name says
 * whether it is a handle: see meaning_of(). */
struct call_type {
    const char *name;
    const char *arguments;
    const char *pointers;
    size_t buffer_count; /* Of an MPI call. */
};

static const struct call_type call_types[] = {
    [CALL_EXIT] = {"exit", "status", "", 0},
    [CALL_THREAD_CREATE] = {"pthread_create", "", "", 0},
    [CALL_THREAD_JOIN] = {"pthread_join", "thread", "", 0},
    [CALL_THREAD_EXIT] = {"pthread_exit", "", "", 0},
    [CALL_MUTEX_LOCK] = {"pthread_mutex_lock", "blocking type", "", 0},
    [CALL_MUTEX_UNLOCK] = {"pthread_mutex_unlock", "type", "", 0},
    [CALL_RWLOCK_LOCK] = {"pthread_rwlock_lock", "blocking write", "", 0},
    [CALL_RWLOCK_UNLOCK] = {"pthread_rwlock_unlock", "", "", 0},
    [CALL_COND_WAIT] = {"pthread_cond_wait", "blocking", "", 0},
    [CALL_COND_SIGNAL] = {"pthread_cond_signal", "", "", 0},
    [CALL_COND_BROADCAST] = {"pthread_cond_broadcast", "", "", 0},
    [CALL_SEM_WAIT] = {"sem_wait", "blocking", "", 0},
    [CALL_SEM_POST] = {"sem_post", "", "", 0},
    [CALL_BARRIER_WAIT] = {"pthread_barrier_wait", "count", "", 0},
    [CALL_SLEEP] = {"sleep", "", "", 0},
    [CALL_CLOCK] = {"clock_gettime", "", "", 0},
    [CALL_RANDOM] = {"random", "bytes", "", 0},

    [CALL_MPI_INIT] = {"MPI_Init", "", "", 0},
    [CALL_MPI_INIT_THREAD] = {"MPI_Init_thread", "required", "provided", 0},
    [CALL_MPI_FINALIZE] = {"MPI_Finalize", "", "", 0},
    [CALL_MPI_ABORT] = {"MPI_Abort", "comm errorcode", "", 0},
    [CALL_MPI_INITIALIZED] = {"MPI_Initialized", "", "flag", 0},
    [CALL_MPI_FINALIZED] = {"MPI_Finalized", "", "flag", 0},
    [CALL_MPI_QUERY_THREAD] = {"MPI_Query_thread", "", "provided", 0},
    [CALL_MPI_IS_THREAD_MAIN] = {"MPI_Is_thread_main", "", "flag", 0},
    [CALL_MPI_GET_VERSION] = {"MPI_Get_version", "", "version subversion", 0},
    [CALL_MPI_GET_PROCESSOR_NAME] = {"MPI_Get_processor_name", "", "name resultlen", 0},
    [CALL_MPI_WTIME] = {"MPI_Wtime", "", "", 0},
    [CALL_MPI_WTICK] = {"MPI_Wtick", "", "", 0},
    [CALL_MPI_ERROR_CLASS] = {"MPI_Error_class", "errorcode", "errorclass", 0},
    [CALL_MPI_ERROR_STRING] = {"MPI_Error_string", "errorcode", "string resultlen", 0},
    [CALL_MPI_TYPE_SIZE] = {"MPI_Type_size", "datatype", "size", 0},
    [CALL_MPI_GET_COUNT] = {"MPI_Get_count", "datatype", "status count", 0},
    [CALL_MPI_SEND] = {"MPI_Send", "comm count datatype dest tag", "", 1},
    [CALL_MPI_SSEND] = {"MPI_Ssend", "comm count datatype dest tag", "", 1},
    [CALL_MPI_ISEND] = {"MPI_Isend", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_ISSEND] = {"MPI_Issend", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_RECV] = {"MPI_Recv", "comm count datatype source tag", "status", 1},
    [CALL_MPI_IRECV] = {"MPI_Irecv", "comm count datatype source tag", "request", 1},
    [CALL_MPI_SENDRECV] = {"MPI_Sendrecv",
                           "comm sendcount sendtype dest sendtag recvcount recvtype source recvtag",
                           "status", 2},
    [CALL_MPI_PROBE] = {"MPI_Probe", "comm source tag", "status", 0},
    [CALL_MPI_IPROBE] = {"MPI_Iprobe", "comm source tag", "flag status", 0},
    [CALL_MPI_WAIT] = {"MPI_Wait", "request", "request status", 0},
    [CALL_MPI_WAITALL] = {"MPI_Waitall", "count requests[]", "requests statuses", 0},
    [CALL_MPI_WAITANY] = {"MPI_Waitany", "count requests[]", "requests index status", 0},
    [CALL_MPI_TEST] = {"MPI_Test", "request", "request flag status", 0},
    [CALL_MPI_TESTANY] = {"MPI_Testany", "count requests[]", "requests index flag status", 0},
    [CALL_MPI_REQUEST_FREE] = {"MPI_Request_free", "request", "request", 0},
    [CALL_MPI_COMM_RANK] = {"MPI_Comm_rank", "comm", "rank", 0},
    [CALL_MPI_COMM_SIZE] = {"MPI_Comm_size", "comm", "size", 0},
    [CALL_MPI_COMM_DUP] = {"MPI_Comm_dup", "comm", "newcomm", 0},
    [CALL_MPI_COMM_SPLIT] = {"MPI_Comm_split", "comm color key", "newcomm", 0},
    [CALL_MPI_COMM_CREATE_GROUP] = {"MPI_Comm_create_group", "comm group tag", "newcomm", 0},
    [CALL_MPI_COMM_FREE] = {"MPI_Comm_free", "comm", "comm", 0},
    [CALL_MPI_COMM_SET_ERRHANDLER] = {"MPI_Comm_set_errhandler", "comm errhandler", "", 0},
    [CALL_MPI_COMM_GROUP] = {"MPI_Comm_group", "comm", "group", 0},
    [CALL_MPI_GROUP_INCL] = {"MPI_Group_incl", "group n ranks[]", "ranks newgroup", 0},
    [CALL_MPI_GROUP_SIZE] = {"MPI_Group_size", "group", "size", 0},
    [CALL_MPI_GROUP_RANK] = {"MPI_Group_rank", "group", "rank", 0},
    [CALL_MPI_GROUP_FREE] = {"MPI_Group_free", "group", "group", 0},
    [CALL_MPI_BARRIER] = {"MPI_Barrier", "comm", "", 0},
    [CALL_MPI_IBARRIER] = {"MPI_Ibarrier", "comm", "request", 0},
    [CALL_MPI_BCAST] = {"MPI_Bcast", "comm root count datatype", "", 1},
    [CALL_MPI_IBCAST] = {"MPI_Ibcast", "comm root count datatype", "request", 1},
    [CALL_MPI_GATHER] = {"MPI_Gather", "comm root sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_GATHERV] = {"MPI_Gatherv",
                          "comm root sendcount sendtype recvcounts[] displs[] recvtype",
                          "recvcounts displs", 2},
    [CALL_MPI_SCATTER] = {"MPI_Scatter", "comm root sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_SCATTERV] = {"MPI_Scatterv",
                           "comm root sendcounts[] displs[] sendtype recvcount recvtype",
                           "sendcounts displs", 2},
    [CALL_MPI_ALLGATHER] = {"MPI_Allgather", "comm sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_ALLGATHERV] = {"MPI_Allgatherv",
                             "comm sendcount sendtype recvcounts[] displs[] recvtype",
                             "recvcounts displs", 2},
    [CALL_MPI_ALLTOALL] = {"MPI_Alltoall", "comm sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_ALLTOALLV] = {"MPI_Alltoallv",
                            "comm sendcounts[] sdispls[] sendtype recvcounts[] rdispls[] recvtype",
                            "sendcounts sdispls recvcounts rdispls", 2},
    [CALL_MPI_REDUCE] = {"MPI_Reduce", "comm root count datatype op", "", 2},
    [CALL_MPI_ALLREDUCE] = {"MPI_Allreduce", "comm count datatype op", "", 2},
    [CALL_MPI_REDUCE_SCATTER] = {"MPI_Reduce_scatter", "comm recvcounts[] datatype op",
                                 "recvcounts", 2},
    [CALL_MPI_SCAN] = {"MPI_Scan", "comm count datatype op", "", 2},
    [CALL_MPI_CALLBACK_RETURN] = {"return from a callback", "code flag", "", 0},
    [CALL_MPI_UNSUPPORTED] = {"a missing MPI function", "name$", "name", 0},
    [CALL_MPI_COMM_CREATE_ERRHANDLER] = {"MPI_Comm_create_errhandler", "", "function errhandler",
                                         0},
    [CALL_MPI_ERRHANDLER_FREE] = {"MPI_Errhandler_free", "errhandler", "errhandler", 0},
    [CALL_MPI_COMM_GET_ERRHANDLER] = {"MPI_Comm_get_errhandler", "comm", "errhandler", 0},
    [CALL_MPI_COMM_CALL_ERRHANDLER] = {"MPI_Comm_call_errhandler", "comm errorcode", "", 0},
    [CALL_MPI_INFO_CREATE] = {"MPI_Info_create", "", "info", 0},
    [CALL_MPI_INFO_FREE] = {"MPI_Info_free", "info", "info", 0},
    [CALL_MPI_INFO_DUP] = {"MPI_Info_dup", "info", "newinfo", 0},
    [CALL_MPI_INFO_SET] = {"MPI_Info_set", "info key$ value$", "key value", 0},
    [CALL_MPI_INFO_DELETE] = {"MPI_Info_delete", "info key$", "key", 0},
    [CALL_MPI_INFO_GET] = {"MPI_Info_get", "info key$ valuelen", "key value flag", 0},
    [CALL_MPI_INFO_GET_VALUELEN] = {"MPI_Info_get_valuelen", "info key$", "key valuelen flag", 0},
    [CALL_MPI_INFO_GET_NKEYS] = {"MPI_Info_get_nkeys", "info", "nkeys", 0},
    [CALL_MPI_INFO_GET_NTHKEY] = {"MPI_Info_get_nthkey", "info n", "key", 0},
    [CALL_MPI_ALLOC_MEM] = {"MPI_Alloc_mem", "size:64 info", "baseptr", 0},
    [CALL_MPI_FREE_MEM] = {"MPI_Free_mem", "memory", "", 0},
    [CALL_MPIX_MEMCPY] = {"MPIX_Memcpy", "bytes:64", "", 2},
    [CALL_MPI_TYPE_COMMIT] = {"MPI_Type_commit", "datatype", "datatype", 0},
    [CALL_MPI_TYPE_FREE] = {"MPI_Type_free", "datatype", "datatype", 0},
    [CALL_MPI_TYPE_CONTIGUOUS] = {"MPI_Type_contiguous", "count oldtype", "newtype", 0},
    [CALL_MPI_TYPE_VECTOR] = {"MPI_Type_vector", "count blocklength stride oldtype", "newtype", 0},
    [CALL_MPI_TYPE_CREATE_HVECTOR] = {"MPI_Type_create_hvector",
                                      "count blocklength stride:64 oldtype", "newtype", 0},
    [CALL_MPI_TYPE_DUP] = {"MPI_Type_dup", "oldtype", "newtype", 0},
    [CALL_MPI_TYPE_CREATE_RESIZED] = {"MPI_Type_create_resized", "lb:64 extent:64 oldtype",
                                      "newtype", 0},
    [CALL_MPI_TYPE_INDEXED] = {"MPI_Type_indexed", "count blocklengths[] displacements[] oldtype",
                               "blocklengths displacements newtype", 0},
    [CALL_MPI_TYPE_CREATE_HINDEXED] = {"MPI_Type_create_hindexed",
                                       "count blocklengths[] displacements:64[] oldtype",
                                       "blocklengths displacements newtype", 0},
    [CALL_MPI_TYPE_CREATE_INDEXED_BLOCK] = {"MPI_Type_create_indexed_block",
                                            "count blocklength displacements[] oldtype",
                                            "displacements newtype", 0},
    [CALL_MPI_TYPE_CREATE_HINDEXED_BLOCK] = {"MPI_Type_create_hindexed_block",
                                             "count blocklength displacements:64[] oldtype",
                                             "displacements newtype", 0},
    [CALL_MPI_TYPE_CREATE_STRUCT] = {"MPI_Type_create_struct",
                                     "count blocklengths[] displacements:64[] types[]",
                                     "blocklengths displacements types newtype", 0},
    [CALL_MPI_TYPE_CREATE_SUBARRAY] = {"MPI_Type_create_subarray",
                                       "ndims sizes[] subsizes[] starts[] order oldtype",
                                       "sizes subsizes starts newtype", 0},
    [CALL_MPI_TYPE_SIZE_X] = {"MPI_Type_size_x", "datatype", "size", 0},
    [CALL_MPI_TYPE_GET_EXTENT] = {"MPI_Type_get_extent", "datatype", "lb extent", 0},
    [CALL_MPI_TYPE_GET_TRUE_EXTENT] = {"MPI_Type_get_true_extent", "datatype",
                                       "true_lb true_extent", 0},
    [CALL_MPI_TYPE_EXTENT] = {"MPI_Type_extent", "datatype", "extent", 0},
    [CALL_MPI_TYPE_LB] = {"MPI_Type_lb", "datatype", "displacement", 0},
    [CALL_MPI_TYPE_UB] = {"MPI_Type_ub", "datatype", "displacement", 0},
    [CALL_MPI_GET_ADDRESS] = {"MPI_Get_address", "", "address", 0},
    [CALL_MPI_TYPE_GET_ENVELOPE] = {"MPI_Type_get_envelope", "datatype",
                                    "num_integers num_addresses num_datatypes combiner", 0},
    [CALL_MPI_TYPE_GET_CONTENTS] = {"MPI_Type_get_contents",
                                    "datatype max_integers max_addresses max_datatypes",
                                    "integers addresses datatypes", 0},
    [CALL_MPI_PACK] = {"MPI_Pack", "comm incount datatype outsize position", "position", 2},
    [CALL_MPI_UNPACK] = {"MPI_Unpack", "comm outcount datatype insize position", "position", 2},
    [CALL_MPI_PACK_SIZE] = {"MPI_Pack_size", "comm incount datatype", "size", 0},
    [CALL_MPI_COMM_SET_NAME] = {"MPI_Comm_set_name", "comm name$", "name", 0},
    [CALL_MPI_COMM_GET_NAME] = {"MPI_Comm_get_name", "comm", "name resultlen", 0},
    [CALL_MPI_TYPE_SET_NAME] = {"MPI_Type_set_name", "datatype name$", "name", 0},
    [CALL_MPI_TYPE_GET_NAME] = {"MPI_Type_get_name", "datatype", "name resultlen", 0},
    [CALL_MPI_BSEND] = {"MPI_Bsend", "comm count datatype dest tag", "", 1},
    [CALL_MPI_RSEND] = {"MPI_Rsend", "comm count datatype dest tag", "", 1},
    [CALL_MPI_SENDRECV_REPLACE] = {"MPI_Sendrecv_replace",
                                   "comm count datatype dest sendtag source recvtag", "status", 1},
    [CALL_MPI_IBSEND] = {"MPI_Ibsend", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_IRSEND] = {"MPI_Irsend", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_SEND_INIT] = {"MPI_Send_init", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_SSEND_INIT] = {"MPI_Ssend_init", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_BSEND_INIT] = {"MPI_Bsend_init", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_RSEND_INIT] = {"MPI_Rsend_init", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_RECV_INIT] = {"MPI_Recv_init", "comm count datatype source tag", "request", 1},
    [CALL_MPI_MPROBE] = {"MPI_Mprobe", "comm source tag", "message status", 0},
    [CALL_MPI_IMPROBE] = {"MPI_Improbe", "comm source tag", "flag message status", 0},
    [CALL_MPI_MRECV] = {"MPI_Mrecv", "message count datatype", "message status", 1},
    [CALL_MPI_IMRECV] = {"MPI_Imrecv", "message count datatype", "message request", 1},
    [CALL_MPI_BUFFER_ATTACH] = {"MPI_Buffer_attach", "size", "", 1},
    [CALL_MPI_BUFFER_DETACH] = {"MPI_Buffer_detach", "", "buffer_addr size", 0},
    [CALL_MPI_CANCEL] = {"MPI_Cancel", "request", "request", 0},
    [CALL_MPI_START] = {"MPI_Start", "request", "request", 0},
    [CALL_MPI_STARTALL] = {"MPI_Startall", "count requests[]", "requests", 0},
    [CALL_MPI_TESTALL] = {"MPI_Testall", "count requests[]", "requests flag statuses", 0},
    [CALL_MPI_WAITSOME] = {"MPI_Waitsome", "count requests[]", "requests outcount indices statuses",
                           0},
    [CALL_MPI_TESTSOME] = {"MPI_Testsome", "count requests[]", "requests outcount indices statuses",
                           0},
    [CALL_MPI_REQUEST_GET_STATUS] = {"MPI_Request_get_status", "request", "flag status", 0},
    [CALL_MPI_GREQUEST_START] = {"MPI_Grequest_start", "", "request query_fn free_fn cancel_fn", 0},
    [CALL_MPI_GREQUEST_COMPLETE] = {"MPI_Grequest_complete", "request", "", 0},
    [CALL_MPI_GET_ELEMENTS] = {"MPI_Get_elements", "datatype", "status count", 0},
    [CALL_MPI_GET_ELEMENTS_X] = {"MPI_Get_elements_x", "datatype", "status count", 0},
    [CALL_MPI_STATUS_SET_ELEMENTS] = {"MPI_Status_set_elements", "count datatype", "status", 0},
    [CALL_MPI_STATUS_SET_ELEMENTS_X] = {"MPI_Status_set_elements_x", "count:64 datatype", "status",
                                        0},
    [CALL_MPI_STATUS_SET_CANCELLED] = {"MPI_Status_set_cancelled", "flag", "status", 0},
    [CALL_MPI_TEST_CANCELLED] = {"MPI_Test_cancelled", "", "status flag", 0},
    [CALL_MPI_COMM_IDUP] = {"MPI_Comm_idup", "comm", "request newcomm", 0},
    [CALL_MPI_COMM_COMPARE] = {"MPI_Comm_compare", "comm other_comm", "result", 0},
    [CALL_MPI_COMM_SPLIT_TYPE] = {"MPI_Comm_split_type", "comm split key info", "newcomm", 0},
    [CALL_MPI_COMM_CREATE] = {"MPI_Comm_create", "comm group", "newcomm", 0},
    [CALL_MPI_GROUP_COMPARE] = {"MPI_Group_compare", "group other_group", "result", 0},
    [CALL_MPI_GROUP_TRANSLATE_RANKS] = {"MPI_Group_translate_ranks", "group n ranks[] other_group",
                                        "ranks other_ranks", 0},
    [CALL_MPI_GROUP_EXCL] = {"MPI_Group_excl", "group n ranks[]", "ranks newgroup", 0},
    [CALL_MPI_GROUP_RANGE_INCL] = {"MPI_Group_range_incl", "group n ranges[]", "ranges newgroup",
                                   0},
    [CALL_MPI_GROUP_RANGE_EXCL] = {"MPI_Group_range_excl", "group n ranges[]", "ranges newgroup",
                                   0},
    [CALL_MPI_GROUP_UNION] = {"MPI_Group_union", "group other_group", "newgroup", 0},
    [CALL_MPI_GROUP_INTERSECTION] = {"MPI_Group_intersection", "group other_group", "newgroup", 0},
    [CALL_MPI_GROUP_DIFFERENCE] = {"MPI_Group_difference", "group other_group", "newgroup", 0},
    [CALL_MPI_INTERCOMM_CREATE] = {"MPI_Intercomm_create",
                                   "comm local_leader peer_comm remote_leader tag", "newintercomm",
                                   0},
    [CALL_MPI_COMM_TEST_INTER] = {"MPI_Comm_test_inter", "comm", "flag", 0},
    [CALL_MPI_COMM_REMOTE_SIZE] = {"MPI_Comm_remote_size", "comm", "size", 0},
    [CALL_MPI_COMM_REMOTE_GROUP] = {"MPI_Comm_remote_group", "comm", "group", 0},
    [CALL_MPI_INTERCOMM_MERGE] = {"MPI_Intercomm_merge", "comm high", "newintracomm", 0},
    [CALL_MPI_COMM_CREATE_KEYVAL] = {"MPI_Comm_create_keyval", "copy_fn delete_fn", "keyval", 0},
    [CALL_MPI_COMM_FREE_KEYVAL] = {"MPI_Comm_free_keyval", "keyval", "keyval", 0},
    [CALL_MPI_COMM_SET_ATTR] = {"MPI_Comm_set_attr", "comm keyval", "", 0},
    [CALL_MPI_COMM_DELETE_ATTR] = {"MPI_Comm_delete_attr", "comm keyval", "", 0},
    [CALL_MPI_COMM_GET_ATTR] = {"MPI_Comm_get_attr", "comm keyval", "value flag", 0},
    [CALL_MPI_TOPO_TEST] = {"MPI_Topo_test", "comm", "kind", 0},
    [CALL_MPI_DIST_GRAPH_CREATE_ADJACENT] =
        {"MPI_Dist_graph_create_adjacent",
         "comm indegree sources[] sourceweights[] outdegree destinations[] destweights[] weighted "
         "info reorder",
         "sources sourceweights destinations destweights newcomm", 0},
    [CALL_MPI_DIST_GRAPH_NEIGHBORS_COUNT] = {"MPI_Dist_graph_neighbors_count", "comm",
                                             "indegree outdegree weighted", 0},
    [CALL_MPI_DIST_GRAPH_NEIGHBORS] = {"MPI_Dist_graph_neighbors", "comm maxindegree maxoutdegree",
                                       "sources destinations", 0},
    [CALL_MPI_CART_CREATE] = {"MPI_Cart_create", "comm ndims dims[] periods[] reorder",
                              "dims periods newcomm", 0},
    [CALL_MPI_CART_SUB] = {"MPI_Cart_sub", "comm remain_dims[]", "remain_dims newcomm", 0},
    [CALL_MPI_CARTDIM_GET] = {"MPI_Cartdim_get", "comm", "ndims", 0},
    [CALL_MPI_CART_GET] = {"MPI_Cart_get", "comm maxdims", "dims periods coords", 0},
    [CALL_MPI_CART_COORDS] = {"MPI_Cart_coords", "comm rank maxdims", "coords", 0},
    [CALL_MPI_CART_RANK] = {"MPI_Cart_rank", "comm coords[]", "coords rank", 0},
    [CALL_MPI_CART_SHIFT] = {"MPI_Cart_shift", "comm direction disp", "source dest", 0},
    [CALL_MPI_DIMS_CREATE] = {"MPI_Dims_create", "nnodes ndims dims[]", "dims", 0},
    [CALL_MPI_IGATHER] = {"MPI_Igather", "comm root sendcount sendtype recvcount recvtype",
                          "request", 2},
    [CALL_MPI_IGATHERV] = {"MPI_Igatherv",
                           "comm root sendcount sendtype recvcounts[] displs[] recvtype",
                           "request recvcounts displs", 2},
    [CALL_MPI_ISCATTER] = {"MPI_Iscatter", "comm root sendcount sendtype recvcount recvtype",
                           "request", 2},
    [CALL_MPI_ISCATTERV] = {"MPI_Iscatterv",
                            "comm root sendcounts[] displs[] sendtype recvcount recvtype",
                            "request sendcounts displs", 2},
    [CALL_MPI_IALLGATHER] = {"MPI_Iallgather", "comm sendcount sendtype recvcount recvtype",
                             "request", 2},
    [CALL_MPI_IALLGATHERV] = {"MPI_Iallgatherv",
                              "comm sendcount sendtype recvcounts[] displs[] recvtype",
                              "request recvcounts displs", 2},
    [CALL_MPI_IALLTOALL] = {"MPI_Ialltoall", "comm sendcount sendtype recvcount recvtype",
                            "request", 2},
    [CALL_MPI_IALLTOALLV] = {"MPI_Ialltoallv",
                             "comm sendcounts[] sdispls[] sendtype recvcounts[] rdispls[] recvtype",
                             "request sendcounts sdispls recvcounts rdispls", 2},
    [CALL_MPI_ALLTOALLW] =
        {"MPI_Alltoallw",
         "comm sendcounts[] sdispls[] sendtypes[] recvcounts[] rdispls[] recvtypes[]",
         "sendcounts sdispls sendtypes recvcounts rdispls recvtypes", 2},
    [CALL_MPI_IALLTOALLW] =
        {"MPI_Ialltoallw",
         "comm sendcounts[] sdispls[] sendtypes[] recvcounts[] rdispls[] recvtypes[]",
         "request sendcounts sdispls sendtypes recvcounts rdispls recvtypes", 2},
    [CALL_MPI_NEIGHBOR_ALLGATHER] = {"MPI_Neighbor_allgather",
                                     "comm sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_INEIGHBOR_ALLGATHER] = {"MPI_Ineighbor_allgather",
                                      "comm sendcount sendtype recvcount recvtype", "request", 2},
    [CALL_MPI_NEIGHBOR_ALLGATHERV] = {"MPI_Neighbor_allgatherv",
                                      "comm sendcount sendtype recvcounts[] displs[] recvtype",
                                      "recvcounts displs", 2},
    [CALL_MPI_INEIGHBOR_ALLGATHERV] = {"MPI_Ineighbor_allgatherv",
                                       "comm sendcount sendtype recvcounts[] displs[] recvtype",
                                       "request recvcounts displs", 2},
    [CALL_MPI_NEIGHBOR_ALLTOALL] = {"MPI_Neighbor_alltoall",
                                    "comm sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_INEIGHBOR_ALLTOALL] = {"MPI_Ineighbor_alltoall",
                                     "comm sendcount sendtype recvcount recvtype", "request", 2},
    [CALL_MPI_NEIGHBOR_ALLTOALLV] =
        {"MPI_Neighbor_alltoallv",
         "comm sendcounts[] sdispls[] sendtype recvcounts[] rdispls[] recvtype",
         "sendcounts sdispls recvcounts rdispls", 2},
    [CALL_MPI_INEIGHBOR_ALLTOALLV] =
        {"MPI_Ineighbor_alltoallv",
         "comm sendcounts[] sdispls[] sendtype recvcounts[] rdispls[] recvtype",
         "request sendcounts sdispls recvcounts rdispls", 2},
    [CALL_MPI_NEIGHBOR_ALLTOALLW] =
        {"MPI_Neighbor_alltoallw",
         "comm sendcounts[] sdispls:64[] sendtypes[] recvcounts[] rdispls:64[] recvtypes[]",
         "sendcounts sdispls sendtypes recvcounts rdispls recvtypes", 2},
    [CALL_MPI_INEIGHBOR_ALLTOALLW] =
        {"MPI_Ineighbor_alltoallw",
         "comm sendcounts[] sdispls:64[] sendtypes[] recvcounts[] rdispls:64[] recvtypes[]",
         "request sendcounts sdispls sendtypes recvcounts rdispls recvtypes", 2},
    [CALL_MPI_IREDUCE] = {"MPI_Ireduce", "comm root count datatype op", "request", 2},
    [CALL_MPI_IALLREDUCE] = {"MPI_Iallreduce", "comm count datatype op", "request", 2},
    [CALL_MPI_IREDUCE_SCATTER] = {"MPI_Ireduce_scatter", "comm recvcounts[] datatype op",
                                  "request recvcounts", 2},
    [CALL_MPI_REDUCE_SCATTER_BLOCK] = {"MPI_Reduce_scatter_block", "comm recvcount datatype op", "",
                                       2},
    [CALL_MPI_IREDUCE_SCATTER_BLOCK] = {"MPI_Ireduce_scatter_block", "comm recvcount datatype op",
                                        "request", 2},
    [CALL_MPI_ISCAN] = {"MPI_Iscan", "comm count datatype op", "request", 2},
    [CALL_MPI_EXSCAN] = {"MPI_Exscan", "comm count datatype op", "", 2},
    [CALL_MPI_IEXSCAN] = {"MPI_Iexscan", "comm count datatype op", "request", 2},
    [CALL_MPI_REDUCE_LOCAL] = {"MPI_Reduce_local", "count datatype op", "", 2},
    [CALL_MPI_OP_CREATE] = {"MPI_Op_create", "commute", "user_fn op", 0},
    [CALL_MPI_OP_FREE] = {"MPI_Op_free", "op", "op", 0},
    [CALL_MPI_OP_COMMUTATIVE] = {"MPI_Op_commutative", "op", "commute", 0},
};

const char *call_name(enum call_kind kind)
{
    return (size_t)kind < ARRAY_LENGTH(call_types) ? call_types[kind].name : NULL;
}

/* ---- The lists of names. ---- */

static enum call_meaning meaning_of(const struct call_argument *argument)
{
    static const struct {
        char suffix[12];
        enum call_meaning meaning;
    } handles[] = {
        {"comm", CALL_MEANS_COMM},       {"type", CALL_MEANS_DATATYPE},
        {"request", CALL_MEANS_REQUEST}, {"requests", CALL_MEANS_REQUEST},
        {"op", CALL_MEANS_OP},           {"group", CALL_MEANS_GROUP},
        {"types", CALL_MEANS_DATATYPE},  {"message", CALL_MEANS_MESSAGE},
        {"memory", CALL_MEANS_MEMORY},   {"errhandler", CALL_MEANS_ERRHANDLER},
        {"info", CALL_MEANS_INFO},       {"keyval", CALL_MEANS_KEYVAL},
    };
    char mark = argument->name[argument->name_length];
    if (mark == ':' || mark == '$') {
        return mark == ':' ? CALL_MEANS_WIDE : CALL_MEANS_TEXT;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(handles); i++) {
        if (call_name_ends_with(argument, handles[i].suffix)) {
            return handles[i].meaning;
        }
    }
    return CALL_MEANS_INT;
}

const char *call_argument_list(enum call_kind kind)
{
    return call_name(kind) != NULL ? call_types[kind].arguments : "";
}

const char *call_pointer_list(enum call_kind kind)
{
    return call_name(kind) != NULL ? call_types[kind].pointers : "";
}

const char *call_pointer_name(enum call_kind kind, size_t number, int *length)
{
    const char *list = call_pointer_list(kind);
    struct call_argument pointer = call_list_next(&list);
    for (size_t i = 0; i < number; i++) {
        pointer = call_list_next(&list);
    }
    *length = pointer.name_length;
    return pointer.name_length > 0 ? pointer.name : NULL;
}

size_t call_buffer_count(enum call_kind kind)
{
    return call_name(kind) != NULL ? call_types[kind].buffer_count : 0;
}

/* ---- Validation. ---- */

static bool in_range(enum call_meaning meaning, int64_t value)
{
    bool small = value >= INT32_MIN && value <= INT32_MAX;
    switch (meaning) {
    case CALL_MEANS_INT:
        return small;
    case CALL_MEANS_WIDE:
        return true;
    case CALL_MEANS_TEXT:
        return value > 0 && value <= UINT8_MAX;
    default:
        return meaning >= CALL_MEANS_DATATYPE ? small || call_object_thread(value) >= 0
                                              : value >= -1 - (int64_t)UINT32_MAX;
    }
}

/* Takes the argument's values from *next on. */
static bool take_values(struct call_argument *argument, const int64_t **next, const int64_t *end)
{
    int64_t count = argument->array && *next < end ? *(*next)++ : 1;
    if (count < 0 || count > end - *next) {
        return false;
    }
    argument->meaning = meaning_of(argument);
    argument->values = *next;
    argument->count = (size_t)count;
    for (; count > 0; count--) {
        if (!in_range(argument->meaning, *(*next)++)) {
            return false;
        }
    }
    return true;
}

int call_split_mpi(const struct call *call, struct call_argument arguments[CALL_MAX_PARAMETERS])
{
    if (call->kind < CALL_FIRST_MPI || call_name(call->kind) == NULL || call->argument_count == 0) {
        return -1;
    }
    const int64_t *next = call->arguments + 1, *end = call->arguments + call->argument_count;
    int count = 0;
    for (const char *list = call_types[call->kind].arguments; *list != '\0'; count++) {
        arguments[count] = call_list_next(&list);
        if (!take_values(&arguments[count], &next, end)) {
            return -1;
        }
    }
    return next == end ? count : -1;
}

bool call_is_well_formed_mpi(const struct call *call)
{
    struct call_argument arguments[CALL_MAX_PARAMETERS];
    return call_split_mpi(call, arguments) >= 0 &&
           call->place_count == call_buffer_count(call->kind);
}
