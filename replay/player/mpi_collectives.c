#include <stdlib.h>

#include "replay/player/mpi_play.h"

static void play_barrier(const struct play *play)
{
    MPI_Request created = MPI_REQUEST_NULL;
    if (play->call->kind == CALL_MPI_BARRIER) {
        MPI_Barrier(play->comm);
    } else {
        MPI_Ibarrier(play->comm, play_pointer(play, 0, &created));
    }
    play_created(play, OBJECT_REQUEST, created);
}

static void play_bcast(struct play *play)
{
    int root = play_int(play), count;
    struct span span = play_data(play, 1, &count);
    void *buffer = play_buffer(play, 0, span);
    MPI_Request created = MPI_REQUEST_NULL;
    if (play->call->kind == CALL_MPI_BCAST) {
        MPI_Bcast(buffer, count, span.datatype, root, play->comm);
    } else {
        MPI_Ibcast(buffer, count, span.datatype, root, play->comm, play_pointer(play, 0, &created));
    }
    play_created(play, OBJECT_REQUEST, created);
}

/* ---- Gathers, scatters and all-to-alls. ---- */

enum extent {
    ONE_BLOCK,
    EQUAL_BLOCKS,
    VARYING_BLOCKS
};

struct side {
    struct span span;
    int count, *counts, *displacements;
};

static struct span span_of_blocks(const struct side *side, int size, MPI_Datatype datatype)
{
    struct span span = {0, 0, datatype};
    for (int rank = 0; side->counts != NULL && side->displacements != NULL && rank < size; rank++) {
        int64_t first = side->displacements[rank], end = first + side->counts[rank];
        if (end > first) {
            span.first = first < span.first ? first : span.first;
            span.end = end > span.end ? end : span.end;
        }
    }
    return span;
}

/* `pointer` numbers the side's first array among the call's pointers. */
static bool take_side(struct play *play, enum extent extent, bool used, int pointer,
                      struct side *side)
{
    if (extent != VARYING_BLOCKS) {
        side->span = play_data(play, extent == ONE_BLOCK ? 1 : play->size, &side->count);
        return true;
    }
    int length = used ? play->size : 0;
    if (!play_array(play, pointer, length, &side->counts) ||
        !play_array(play, pointer + 1, length, &side->displacements)) {
        return false;
    }
    side->span = span_of_blocks(side, length, play_int(play));
    return true;
}

static void move_blocks(const struct play *play, const struct side *send, const struct side *recv,
                        int root)
{
    void *buffers[2];
    play_buffers(play, send->span, recv->span, buffers);
    void *out = buffers[0], *in = buffers[1];
    MPI_Datatype sendtype = send->span.datatype, recvtype = recv->span.datatype;
    MPI_Comm comm = play->comm;
    switch (play->call->kind) {
    case CALL_MPI_GATHER:
        MPI_Gather(out, send->count, sendtype, in, recv->count, recvtype, root, comm);
        break;
    case CALL_MPI_GATHERV:
        MPI_Gatherv(out, send->count, sendtype, in, recv->counts, recv->displacements, recvtype,
                    root, comm);
        break;
    case CALL_MPI_SCATTER:
        MPI_Scatter(out, send->count, sendtype, in, recv->count, recvtype, root, comm);
        break;
    case CALL_MPI_SCATTERV:
        MPI_Scatterv(out, send->counts, send->displacements, sendtype, in, recv->count, recvtype,
                     root, comm);
        break;
    case CALL_MPI_ALLGATHER:
        MPI_Allgather(out, send->count, sendtype, in, recv->count, recvtype, comm);
        break;
    case CALL_MPI_ALLGATHERV:
        MPI_Allgatherv(out, send->count, sendtype, in, recv->counts, recv->displacements, recvtype,
                       comm);
        break;
    case CALL_MPI_ALLTOALL:
        MPI_Alltoall(out, send->count, sendtype, in, recv->count, recvtype, comm);
        break;
    default:
        MPI_Alltoallv(out, send->counts, send->displacements, sendtype, in, recv->counts,
                      recv->displacements, recvtype, comm);
        break;
    }
}

static bool play_blocks(struct play *play, bool rooted, enum extent sent, enum extent received)
{
    int root = rooted ? play_int(play) : play->rank;
    bool has_blocks = root == play->rank;
    bool sends = has_blocks && (rooted || !play_has(play, CALL_IN_PLACE));
    struct side send = {0}, recv = {0};
    bool consistent = take_side(play, sent, sends, 0, &send) &&
                      take_side(play, received, has_blocks, sent == VARYING_BLOCKS ? 2 : 0, &recv);
    if (consistent) {
        move_blocks(play, &send, &recv, root);
    }
    free(send.counts);
    free(send.displacements);
    free(recv.counts);
    free(recv.displacements);
    return consistent;
}

/* ---- Reductions. ---- */

static void play_reduction(struct play *play)
{
    int root = play->call->kind == CALL_MPI_REDUCE ? play_int(play) : 0, count;
    struct span span = play_data(play, 1, &count);
    MPI_Op op = play_int(play);
    void *buffers[2];
    play_buffers(play, span, span, buffers);
    if (play->call->kind == CALL_MPI_REDUCE) {
        MPI_Reduce(buffers[0], buffers[1], count, span.datatype, op, root, play->comm);
    } else if (play->call->kind == CALL_MPI_ALLREDUCE) {
        MPI_Allreduce(buffers[0], buffers[1], count, span.datatype, op, play->comm);
    } else {
        MPI_Scan(buffers[0], buffers[1], count, span.datatype, op, play->comm);
    }
}

static bool play_reduce_scatter(struct play *play)
{
    int *counts;
    bool consistent = play_array(play, 0, play->size, &counts);
    if (consistent) {
        struct span all = {0, 0, play_int(play)}, own = all;
        for (int rank = 0; counts != NULL && rank < play->size; rank++) {
            int count = counts[rank] > 0 ? counts[rank] : 0;
            all.end += count;
            own.end += rank == play->rank ? count : 0;
        }
        void *buffers[2];
        play_buffers(play, all, play_has(play, CALL_IN_PLACE) ? all : own, buffers);
        MPI_Reduce_scatter(buffers[0], buffers[1], counts, all.datatype, play_int(play),
                           play->comm);
    }
    free(counts);
    return consistent;
}

bool play_collective(struct play *play)
{
    play_comm(play);
    switch (play->call->kind) {
    case CALL_MPI_BARRIER:
    case CALL_MPI_IBARRIER:
        play_barrier(play);
        return true;
    case CALL_MPI_BCAST:
    case CALL_MPI_IBCAST:
        play_bcast(play);
        return true;
    case CALL_MPI_GATHER:
        return play_blocks(play, true, ONE_BLOCK, EQUAL_BLOCKS);
    case CALL_MPI_GATHERV:
        return play_blocks(play, true, ONE_BLOCK, VARYING_BLOCKS);
    case CALL_MPI_SCATTER:
        return play_blocks(play, true, EQUAL_BLOCKS, ONE_BLOCK);
    case CALL_MPI_SCATTERV:
        return play_blocks(play, true, VARYING_BLOCKS, ONE_BLOCK);
    case CALL_MPI_ALLGATHER:
        return play_blocks(play, false, ONE_BLOCK, EQUAL_BLOCKS);
    case CALL_MPI_ALLGATHERV:
        return play_blocks(play, false, ONE_BLOCK, VARYING_BLOCKS);
    case CALL_MPI_ALLTOALL:
        return play_blocks(play, false, EQUAL_BLOCKS, EQUAL_BLOCKS);
    case CALL_MPI_ALLTOALLV:
        return play_blocks(play, false, VARYING_BLOCKS, VARYING_BLOCKS);
    case CALL_MPI_REDUCE:
    case CALL_MPI_ALLREDUCE:
    case CALL_MPI_SCAN:
        play_reduction(play);
        return true;
    case CALL_MPI_REDUCE_SCATTER:
        return play_reduce_scatter(play);
    default:
        return false;
    }
}
