#include "replay/player/mpi_play.h"

#include "engine/base/memory.h"
#include "engine/mpi/comm.h"
#include "engine/mpi/datatype.h"

bool mpi_player_is_poll(enum call_kind kind)
{
    return kind == CALL_MPI_TEST || kind == CALL_MPI_TESTANY || kind == CALL_MPI_IPROBE;
}

bool mpi_player_play(struct mpi_player *player, const struct call *call)
{
    if (!call_is_well_formed_mpi(call)) {
        return false;
    }
    struct play play = {.player = player, .call = call, .next = call->arguments + 1};
    if (call->kind <= CALL_MPI_GET_COUNT) {
        return play_environment(&play);
    }
    if (call->kind <= CALL_MPI_IPROBE) {
        return play_point_to_point(&play);
    }
    if (call->kind <= CALL_MPI_REQUEST_FREE) {
        return play_completion(&play);
    }
    return call->kind <= CALL_MPI_GROUP_FREE ? play_communicator(&play) : play_collective(&play);
}

MPI_Comm play_comm(struct play *play)
{
    play->comm = play_handle(play, OBJECT_COMM, *play->next++);
    const struct mpi_comm *comm = mpi_find(mpi_current(), OBJECT_COMM, play->comm);
    play->rank = comm != NULL ? comm->team.rank : -1;
    play->size = comm != NULL ? comm->team.size : 0;
    return play->comm;
}

bool play_array(struct play *play, int number, int length, int **elements)
{
    int64_t recorded = *play->next++;
    *elements = NULL;
    if (play_has(play, CALL_NULL_POINTER << number)) {
        play->next += recorded;
        return recorded == 0;
    }
    *elements = memory_zeroed((size_t)recorded, sizeof **elements);
    for (int64_t i = 0; i < recorded; i++) {
        (*elements)[i] = play_int(play);
    }
    return recorded == (length > 0 ? length : 0);
}

struct span play_data(struct play *play, int blocks, int *count)
{
    *count = play_int(play);
    return (struct span){0, *count > 0 ? (int64_t)*count * blocks : 0, play_int(play)};
}

/* ---- Buffers. ---- */

/* In bytes instead of elements. */
static struct span span_bytes(struct span span)
{
    const struct mpi_datatype *type = mpi_datatype_find(span.datatype);
    int64_t extent = type != NULL ? (int64_t)type->shape.extent_bytes : 0;
    return (struct span){span.first * extent, span.end * extent, MPI_BYTE};
}

void *play_buffer(const struct play *play, size_t place, struct span span)
{
    if (play_has(play, CALL_IN_PLACE << place)) {
        return MPI_IN_PLACE;
    }
    span = span_bytes(span);
    char *start = player_buffer(play->call, place, (size_t)(span.end - span.first));
    return start != NULL ? start - span.first : NULL;
}

/* Whether the two buffers have one address is recorded, so it has to come out the same. */
void play_buffers(const struct play *play, struct span send, struct span recv, void *buffers[2])
{
    send = span_bytes(send);
    recv = span_bytes(recv);
    if (play_has(play, CALL_SAME_BUFFERS)) {
        struct span both = {send.first < recv.first ? send.first : recv.first,
                            send.end > recv.end ? send.end : recv.end, MPI_BYTE};
        buffers[0] = play_buffer(play, 0, both);
        buffers[1] = buffers[0];
        return;
    }
    buffers[0] = play_buffer(play, 0, send);
    buffers[1] = play_buffer(play, 1, recv);
    if (buffers[0] == buffers[1] && buffers[1] != NULL && buffers[1] != MPI_IN_PLACE) {
        recv.end += (int64_t)sizeof(max_align_t);
        char *longer = play_buffer(play, 1, recv);
        buffers[1] = longer == buffers[0] ? longer + sizeof(max_align_t) : longer;
    }
}
