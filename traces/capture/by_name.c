/* The calls that may block and that are recorded only by name. Any other call that makes a request
 * shows when the program waits for it, since that request has no name.
 *
 * MPI's parameters are all integers and pointers, each passed in a word, so one signature hands on
 * those of any function. That is why this file does without mpi.h. */
#include "traces/capture/recorder.h"

#define PARAMETERS \
    intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g, \
        intptr_t h, intptr_t i, intptr_t j, intptr_t k, intptr_t l

#define BY_NAME(name) \
    __attribute__((weak)) int PMPI_##name(PARAMETERS); \
    int MPI_##name(PARAMETERS); \
    int MPI_##name(PARAMETERS) \
    { \
        struct recorder *recorder = begin("MPI_" #name, CALLER); \
        return recorder_leave(recorder, PMPI_##name(a, b, c, d, e, f, g, h, i, j, k, l)); \
    }

static struct recorder *begin(const char *name, const void *caller)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_UNSUPPORTED, caller);
    if (recorder != NULL) {
        recorder->name = name;
        recorder_commit(recorder);
    }
    return recorder;
}

BY_NAME(Neighbor_allgather)
BY_NAME(Neighbor_allgatherv)
BY_NAME(Neighbor_alltoall)
BY_NAME(Neighbor_alltoallv)
BY_NAME(Neighbor_alltoallw)
BY_NAME(Comm_set_info)
BY_NAME(Intercomm_create)
BY_NAME(Intercomm_merge)
BY_NAME(Graph_create)
BY_NAME(Dist_graph_create)
BY_NAME(Dist_graph_create_adjacent)
BY_NAME(Comm_spawn)
BY_NAME(Comm_spawn_multiple)
BY_NAME(Comm_accept)
BY_NAME(Comm_connect)
BY_NAME(Comm_disconnect)
BY_NAME(Comm_join)
BY_NAME(Lookup_name)
BY_NAME(Publish_name)
BY_NAME(Unpublish_name)
BY_NAME(Win_create)
BY_NAME(Win_create_dynamic)
BY_NAME(Win_allocate)
BY_NAME(Win_allocate_shared)
BY_NAME(Win_free)
BY_NAME(Win_set_info)
BY_NAME(Win_fence)
BY_NAME(Win_start)
BY_NAME(Win_complete)
BY_NAME(Win_post)
BY_NAME(Win_wait)
BY_NAME(Win_lock)
BY_NAME(Win_lock_all)
BY_NAME(Win_unlock)
BY_NAME(Win_unlock_all)
BY_NAME(Win_flush)
BY_NAME(Win_flush_all)
BY_NAME(Win_flush_local)
BY_NAME(Win_flush_local_all)
BY_NAME(File_open)
BY_NAME(File_close)
BY_NAME(File_delete)
BY_NAME(File_sync)
BY_NAME(File_set_size)
BY_NAME(File_preallocate)
BY_NAME(File_set_view)
BY_NAME(File_set_info)
BY_NAME(File_set_atomicity)
BY_NAME(File_seek_shared)
BY_NAME(File_read)
BY_NAME(File_read_at)
BY_NAME(File_read_all)
BY_NAME(File_read_at_all)
BY_NAME(File_read_shared)
BY_NAME(File_read_ordered)
BY_NAME(File_read_all_begin)
BY_NAME(File_read_all_end)
BY_NAME(File_read_at_all_begin)
BY_NAME(File_read_at_all_end)
BY_NAME(File_read_ordered_begin)
BY_NAME(File_read_ordered_end)
BY_NAME(File_write)
BY_NAME(File_write_at)
BY_NAME(File_write_all)
BY_NAME(File_write_at_all)
BY_NAME(File_write_shared)
BY_NAME(File_write_ordered)
BY_NAME(File_write_all_begin)
BY_NAME(File_write_all_end)
BY_NAME(File_write_at_all_begin)
BY_NAME(File_write_at_all_end)
BY_NAME(File_write_ordered_begin)
BY_NAME(File_write_ordered_end)

/* From MPI-4. */
BY_NAME(Comm_create_from_group)
BY_NAME(Intercomm_create_from_groups)
BY_NAME(Isendrecv)
BY_NAME(Isendrecv_replace)
BY_NAME(Send_c)
BY_NAME(Ssend_c)
BY_NAME(Bsend_c)
BY_NAME(Rsend_c)
BY_NAME(Recv_c)
BY_NAME(Mrecv_c)
BY_NAME(Sendrecv_c)
BY_NAME(Sendrecv_replace_c)
BY_NAME(Isend_c)
BY_NAME(Issend_c)
BY_NAME(Irecv_c)
BY_NAME(Bcast_c)
BY_NAME(Gather_c)
BY_NAME(Gatherv_c)
BY_NAME(Scatter_c)
BY_NAME(Scatterv_c)
BY_NAME(Allgather_c)
BY_NAME(Allgatherv_c)
BY_NAME(Alltoall_c)
BY_NAME(Alltoallv_c)
BY_NAME(Alltoallw_c)
BY_NAME(Reduce_c)
BY_NAME(Allreduce_c)
BY_NAME(Reduce_scatter_c)
BY_NAME(Reduce_scatter_block_c)
BY_NAME(Scan_c)
BY_NAME(Exscan_c)
