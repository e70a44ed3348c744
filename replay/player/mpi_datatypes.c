/* Plays the calls on datatypes, reduction operations and statuses. */
#include "replay/player/mpi_play.h"

/* A trace has no data to combine. */
static void combine(void *invec, void *inoutvec, int *len, MPI_Datatype *datatype)
{
    (void)invec;
    (void)inoutvec;
    (void)len;
    (void)datatype;
}

static void play_packing(struct play *play)
{
    int count = play_in(play, 1), size = play_in(play, 3), *position = play_inout(play, 4);
    void *buffers[2];
    play_buffers(play, play_data(play, 1), play_span(size, MPI_BYTE), buffers);
    if (play->call->kind == CALL_MPI_PACK) {
        MPI_Pack(buffers[0], count, play_in(play, 2), buffers[1], size, position, play_in(play, 0));
    } else {
        MPI_Unpack(buffers[1], size, position, buffers[0], count, play_in(play, 2),
                   play_in(play, 0));
    }
}

static void play_reduce_local(const struct play *play)
{
    void *buffers[2];
    play_buffers(play, play_data(play, 0), play_data(play, 0), buffers);
    MPI_Reduce_local(buffers[0], buffers[1], play_in(play, 0), play_in(play, 1), play_in(play, 2));
}

static bool play_constructor(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_TYPE_CONTIGUOUS:
        MPI_Type_contiguous(play_in(play, 0), play_in(play, 1), play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_VECTOR:
        MPI_Type_vector(play_in(play, 0), play_in(play, 1), play_in(play, 2), play_in(play, 3),
                        play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_CREATE_HVECTOR:
        MPI_Type_create_hvector(play_in(play, 0), play_in(play, 1), play_wide(play, 2),
                                play_in(play, 3), play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_DUP:
        MPI_Type_dup(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_CREATE_RESIZED:
        MPI_Type_create_resized(play_in(play, 2), play_wide(play, 0), play_wide(play, 1),
                                play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_INDEXED:
        MPI_Type_indexed(play_in(play, 0), play_ints(play, 1, play_in(play, 0)),
                         play_ints(play, 2, play_in(play, 0)), play_in(play, 3), play_out(play, 2));
        return true;
    case CALL_MPI_TYPE_CREATE_HINDEXED:
        MPI_Type_create_hindexed(play_in(play, 0), play_ints(play, 1, play_in(play, 0)),
                                 play_wides(play, 2, play_in(play, 0)), play_in(play, 3),
                                 play_out(play, 2));
        return true;
    case CALL_MPI_TYPE_CREATE_INDEXED_BLOCK:
        MPI_Type_create_indexed_block(play_in(play, 0), play_in(play, 1),
                                      play_ints(play, 2, play_in(play, 0)), play_in(play, 3),
                                      play_out(play, 1));
        return true;
    case CALL_MPI_TYPE_CREATE_HINDEXED_BLOCK:
        MPI_Type_create_hindexed_block(play_in(play, 0), play_in(play, 1),
                                       play_wides(play, 2, play_in(play, 0)), play_in(play, 3),
                                       play_out(play, 1));
        return true;
    case CALL_MPI_TYPE_CREATE_STRUCT:
        MPI_Type_create_struct(play_in(play, 0), play_ints(play, 1, play_in(play, 0)),
                               play_wides(play, 2, play_in(play, 0)),
                               play_ints(play, 3, play_in(play, 0)), play_out(play, 3));
        return true;
    case CALL_MPI_TYPE_CREATE_SUBARRAY:
        MPI_Type_create_subarray(play_in(play, 0), play_ints(play, 1, play_in(play, 0)),
                                 play_ints(play, 2, play_in(play, 0)),
                                 play_ints(play, 3, play_in(play, 0)), play_in(play, 4),
                                 play_in(play, 5), play_out(play, 3));
        return true;
    default:
        return false;
    }
}

static bool play_question(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_TYPE_SIZE:
        MPI_Type_size(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_SIZE_X:
        MPI_Type_size_x(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_GET_EXTENT:
        MPI_Type_get_extent(play_in(play, 0), play_out(play, 0), play_out(play, 1));
        return true;
    case CALL_MPI_TYPE_GET_TRUE_EXTENT:
        MPI_Type_get_true_extent(play_in(play, 0), play_out(play, 0), play_out(play, 1));
        return true;
    case CALL_MPI_TYPE_EXTENT:
        MPI_Type_extent(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_LB:
        MPI_Type_lb(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_UB:
        MPI_Type_ub(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_GET_ENVELOPE:
        MPI_Type_get_envelope(play_in(play, 0), play_out(play, 0), play_out(play, 1),
                              play_out(play, 2), play_out(play, 3));
        return true;
    case CALL_MPI_PACK_SIZE:
        MPI_Pack_size(play_in(play, 1), play_in(play, 2), play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_TYPE_GET_NAME:
        MPI_Type_get_name(play_in(play, 0), play_outs(play, 0, MPI_MAX_OBJECT_NAME),
                          play_out(play, 1));
        return true;
    case CALL_MPI_TYPE_GET_CONTENTS:
        MPI_Type_get_contents(play_in(play, 0), play_in(play, 1), play_in(play, 2),
                              play_in(play, 3), play_outs(play, 0, play_in(play, 1)),
                              play_outs(play, 1, play_in(play, 2)),
                              play_outs(play, 2, play_in(play, 3)));
        return true;
    case CALL_MPI_GET_ADDRESS:
        MPI_Get_address(NULL, play_out(play, 0));
        return true;
    default:
        return false;
    }
}

static bool play_status(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_GET_COUNT:
        MPI_Get_count(play_out(play, 0), play_in(play, 0), play_out(play, 1));
        return true;
    case CALL_MPI_GET_ELEMENTS:
        MPI_Get_elements(play_out(play, 0), play_in(play, 0), play_out(play, 1));
        return true;
    case CALL_MPI_GET_ELEMENTS_X:
        MPI_Get_elements_x(play_out(play, 0), play_in(play, 0), play_out(play, 1));
        return true;
    case CALL_MPI_STATUS_SET_ELEMENTS:
        MPI_Status_set_elements(play_out(play, 0), play_in(play, 1), play_in(play, 0));
        return true;
    case CALL_MPI_STATUS_SET_ELEMENTS_X:
        MPI_Status_set_elements_x(play_out(play, 0), play_in(play, 1), play_wide(play, 0));
        return true;
    case CALL_MPI_STATUS_SET_CANCELLED:
        MPI_Status_set_cancelled(play_out(play, 0), play_in(play, 0));
        return true;
    case CALL_MPI_TEST_CANCELLED:
        MPI_Test_cancelled(play_out(play, 0), play_out(play, 1));
        return true;
    default:
        return false;
    }
}

bool play_datatype(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_TYPE_COMMIT:
        MPI_Type_commit(play_inout(play, 0));
        return true;
    case CALL_MPI_TYPE_FREE:
        MPI_Type_free(play_inout(play, 0));
        return true;
    case CALL_MPI_TYPE_SET_NAME:
        MPI_Type_set_name(play_in(play, 0), play_text(play, 1));
        return true;
    case CALL_MPI_PACK:
    case CALL_MPI_UNPACK:
        play_packing(play);
        return true;
    case CALL_MPI_OP_CREATE:
        MPI_Op_create(play_is_null(play, 0) ? NULL : combine, play_in(play, 0), play_out(play, 1));
        return true;
    case CALL_MPI_OP_FREE:
        MPI_Op_free(play_inout(play, 0));
        return true;
    case CALL_MPI_OP_COMMUTATIVE:
        MPI_Op_commutative(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_REDUCE_LOCAL:
        play_reduce_local(play);
        return true;
    default:
        return play_constructor(play) || play_question(play) || play_status(play);
    }
}
