/* Plays the calls that involve no other rank's messages, and those on communicators and groups. */
#include <stdlib.h>

#include "engine/mpi/comm.h"
#include "replay/player/mpi_play.h"

bool play_environment(struct play *play)
{
    int results[2];
    char text[MPI_MAX_ERROR_STRING];
    MPI_Status status = {0};
    int *first = play_pointer(play, 0, &results[0]), *second = play_pointer(play, 1, &results[1]);
    switch (play->call->kind) {
    case CALL_MPI_INIT:
        MPI_Init(NULL, NULL);
        return true;
    case CALL_MPI_INIT_THREAD:
        MPI_Init_thread(NULL, NULL, play_int(play), first);
        return true;
    case CALL_MPI_FINALIZE:
        MPI_Finalize();
        return true;
    case CALL_MPI_ABORT:
        play_comm(play);
        MPI_Abort(play->comm, play_int(play));
        return true;
    case CALL_MPI_INITIALIZED:
        MPI_Initialized(first);
        return true;
    case CALL_MPI_FINALIZED:
        MPI_Finalized(first);
        return true;
    case CALL_MPI_QUERY_THREAD:
        MPI_Query_thread(first);
        return true;
    case CALL_MPI_IS_THREAD_MAIN:
        MPI_Is_thread_main(first);
        return true;
    case CALL_MPI_GET_VERSION:
        MPI_Get_version(first, second);
        return true;
    case CALL_MPI_GET_PROCESSOR_NAME:
        MPI_Get_processor_name(play_pointer(play, 0, text), second);
        return true;
    case CALL_MPI_WTIME:
        MPI_Wtime();
        return true;
    case CALL_MPI_WTICK:
        MPI_Wtick();
        return true;
    case CALL_MPI_ERROR_CLASS:
        MPI_Error_class(play_int(play), first);
        return true;
    case CALL_MPI_ERROR_STRING:
        MPI_Error_string(play_int(play), play_pointer(play, 0, text), second);
        return true;
    case CALL_MPI_TYPE_SIZE:
        MPI_Type_size(play_int(play), first);
        return true;
    case CALL_MPI_GET_COUNT:
        MPI_Get_count(play_pointer(play, 0, &status), play_int(play), second);
        return true;
    default:
        return false;
    }
}

static void play_free(struct play *play, enum object_kind kind, int (*release)(int *handle))
{
    int64_t recorded = *play->next++;
    int handle = play_handle(play, kind, recorded);
    release(play_pointer(play, 0, &handle));
    play_released(play, kind, recorded, handle);
}

static MPI_Group play_group(struct play *play)
{
    return play_handle(play, OBJECT_GROUP, *play->next++);
}

static bool play_group_incl(struct play *play)
{
    MPI_Group group = play_group(play), created = MPI_GROUP_NULL;
    const struct mpi_group *from = mpi_find(mpi_current(), OBJECT_GROUP, group);
    int n = play_int(play), *ranks;
    bool consistent = play_array(play, 0, from != NULL && n <= from->members->size ? n : 0, &ranks);
    if (consistent) {
        MPI_Group_incl(group, n, ranks, play_pointer(play, 1, &created));
        play_created(play, OBJECT_GROUP, created);
    }
    free(ranks);
    return consistent;
}

static void play_comm_creation(struct play *play)
{
    MPI_Comm comm = play_comm(play), created = MPI_COMM_NULL;
    MPI_Comm *newcomm = play_pointer(play, 0, &created);
    if (play->call->kind == CALL_MPI_COMM_DUP) {
        MPI_Comm_dup(comm, newcomm);
    } else if (play->call->kind == CALL_MPI_COMM_SPLIT) {
        int color = play_int(play);
        MPI_Comm_split(comm, color, play_int(play), newcomm);
    } else {
        MPI_Group group = play_group(play);
        MPI_Comm_create_group(comm, group, play_int(play), newcomm);
    }
    play_created(play, OBJECT_COMM, created);
}

bool play_communicator(struct play *play)
{
    int value = MPI_GROUP_NULL, *result = play_pointer(play, 0, &value);
    switch (play->call->kind) {
    case CALL_MPI_COMM_RANK:
        MPI_Comm_rank(play_comm(play), result);
        return true;
    case CALL_MPI_COMM_SIZE:
        MPI_Comm_size(play_comm(play), result);
        return true;
    case CALL_MPI_COMM_DUP:
    case CALL_MPI_COMM_SPLIT:
    case CALL_MPI_COMM_CREATE_GROUP:
        play_comm_creation(play);
        return true;
    case CALL_MPI_COMM_FREE:
        play_free(play, OBJECT_COMM, MPI_Comm_free);
        return true;
    case CALL_MPI_COMM_SET_ERRHANDLER:
        play_comm(play);
        MPI_Comm_set_errhandler(play->comm, play_int(play));
        return true;
    case CALL_MPI_COMM_GROUP:
        MPI_Comm_group(play_comm(play), result);
        play_created(play, OBJECT_GROUP, value);
        return true;
    case CALL_MPI_GROUP_INCL:
        return play_group_incl(play);
    case CALL_MPI_GROUP_SIZE:
        MPI_Group_size(play_group(play), result);
        return true;
    case CALL_MPI_GROUP_RANK:
        MPI_Group_rank(play_group(play), result);
        return true;
    case CALL_MPI_GROUP_FREE:
        play_free(play, OBJECT_GROUP, MPI_Group_free);
        return true;
    default:
        return false;
    }
}
