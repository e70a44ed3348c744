/* Plays the calls that involve no other rank's messages. */
#include "engine/mpi/allocation.h"
#include "replay/player/mpi_play.h"

/* The program's handler ran after the call that failed, so its own calls are simply the next ones.
 */
static void handle_error(MPI_Comm *comm, int *errorcode, ...)
{
    (void)comm;
    (void)errorcode;
}

static void *allocation_of(const struct play *play)
{
    static char stray;
    const struct mpi_memory *memory = mpi_find(mpi_current(), OBJECT_MEMORY, play_in(play, 0));
    return memory != NULL ? memory->base : play_wide(play, 0) < 0 ? &stray : NULL;
}

static void play_memcpy(const struct play *play)
{
    struct coll_span span = play_span(play_wide(play, 0), MPI_BYTE);
    void *buffers[2];
    play_buffers(play, span, span, buffers);
    MPIX_Memcpy(buffers[1], buffers[0], play_wide(play, 0));
}

static bool play_info(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_INFO_CREATE:
        MPI_Info_create(play_out(play, 0));
        return true;
    case CALL_MPI_INFO_FREE:
        MPI_Info_free(play_inout(play, 0));
        return true;
    case CALL_MPI_INFO_DUP:
        MPI_Info_dup(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_INFO_SET:
        MPI_Info_set(play_in(play, 0), play_text(play, 1), play_text(play, 2));
        return true;
    case CALL_MPI_INFO_DELETE:
        MPI_Info_delete(play_in(play, 0), play_text(play, 1));
        return true;
    case CALL_MPI_INFO_GET_VALUELEN:
        MPI_Info_get_valuelen(play_in(play, 0), play_text(play, 1), play_out(play, 1),
                              play_out(play, 2));
        return true;
    case CALL_MPI_INFO_GET_NKEYS:
        MPI_Info_get_nkeys(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_INFO_GET:
        MPI_Info_get(play_in(play, 0), play_text(play, 1), play_in(play, 2),
                     play_outs(play, 1, MPI_MAX_INFO_VAL), play_out(play, 2));
        return true;
    case CALL_MPI_INFO_GET_NTHKEY:
        MPI_Info_get_nthkey(play_in(play, 0), play_in(play, 1),
                            play_outs(play, 0, MPI_MAX_INFO_VAL));
        return true;
    case CALL_MPI_ALLOC_MEM:
        MPI_Alloc_mem(play_wide(play, 0), play_in(play, 1), play_out(play, 0));
        return true;
    case CALL_MPI_FREE_MEM:
        MPI_Free_mem(allocation_of(play));
        return true;
    case CALL_MPIX_MEMCPY:
        play_memcpy(play);
        return true;
    default:
        return false;
    }
}

static bool play_error(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_ERROR_CLASS:
        MPI_Error_class(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_ERROR_STRING:
        MPI_Error_string(play_in(play, 0), play_outs(play, 0, MPI_MAX_ERROR_STRING),
                         play_out(play, 1));
        return true;
    case CALL_MPI_COMM_CREATE_ERRHANDLER:
        MPI_Comm_create_errhandler(play_is_null(play, 0) ? NULL : handle_error, play_out(play, 1));
        return true;
    case CALL_MPI_ERRHANDLER_FREE:
        MPI_Errhandler_free(play_inout(play, 0));
        return true;
    case CALL_MPI_COMM_SET_ERRHANDLER:
        MPI_Comm_set_errhandler(play_in(play, 0), play_in(play, 1));
        return true;
    case CALL_MPI_COMM_GET_ERRHANDLER:
        MPI_Comm_get_errhandler(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_COMM_CALL_ERRHANDLER:
        MPI_Comm_call_errhandler(play_in(play, 0), play_in(play, 1));
        return true;
    case CALL_MPI_UNSUPPORTED:
        mpi_unsupported(play_is_null(play, 0) ? "" : play_text(play, 0), NULL);
        return true;
    default:
        return false;
    }
}

bool play_environment(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_INIT:
        MPI_Init(NULL, NULL);
        return true;
    case CALL_MPI_INIT_THREAD:
        MPI_Init_thread(NULL, NULL, play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_FINALIZE:
        MPI_Finalize();
        return true;
    case CALL_MPI_ABORT:
        MPI_Abort(play_in(play, 0), play_in(play, 1));
        return true;
    case CALL_MPI_INITIALIZED:
        MPI_Initialized(play_out(play, 0));
        return true;
    case CALL_MPI_FINALIZED:
        MPI_Finalized(play_out(play, 0));
        return true;
    case CALL_MPI_QUERY_THREAD:
        MPI_Query_thread(play_out(play, 0));
        return true;
    case CALL_MPI_IS_THREAD_MAIN:
        MPI_Is_thread_main(play_out(play, 0));
        return true;
    case CALL_MPI_GET_VERSION:
        MPI_Get_version(play_out(play, 0), play_out(play, 1));
        return true;
    case CALL_MPI_GET_PROCESSOR_NAME:
        MPI_Get_processor_name(play_outs(play, 0, MPI_MAX_PROCESSOR_NAME), play_out(play, 1));
        return true;
    case CALL_MPI_WTIME:
        MPI_Wtime();
        return true;
    case CALL_MPI_WTICK:
        MPI_Wtick();
        return true;
    default:
        return play_info(play) || play_error(play);
    }
}
