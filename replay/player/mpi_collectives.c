#include "engine/mpi/datatype.h"
#include "engine/mpi/topology.h"
#include "replay/player/mpi_play.h"

/* Makes the blocking call or the non-blocking one, whichever was recorded. It adds the
 * communicator. */
#define EITHER(blocking, nonblocking, ...) \
    (is_nonblocking(play) ? MPI_##nonblocking(__VA_ARGS__, play_in(play, 0), play_out(play, 0)) \
                          : MPI_##blocking(__VA_ARGS__, play_in(play, 0)))

static bool is_nonblocking(const struct play *play)
{
    return call_name(play->call->kind)[sizeof "MPI_" - 1] == 'I';
}

/* ---- Gathers, scatters and all-to-alls. ---- */

/* How many blocks a side has: one, one for each rank, or one for each edge of the topology. */
enum blocks {
    ONE,
    EACH,
    EDGES
};

struct side {
    void *base;
    struct coll_span span;
    int count, *counts;
    void *displacements;
    MPI_Datatype datatype, *datatypes;
};

static int count_blocks(const struct play *play, enum blocks blocks, bool sending)
{
    const struct mpi_comm *comm = play_comm(play);
    if (blocks == EDGES) {
        struct coll_neighbours edges = mpi_neighbours_of(comm);
        return sending ? edges.destination_count : edges.source_count;
    }
    return blocks == ONE ? 1 : comm != NULL ? mpi_comm_peers(comm) : 0;
}

static void span_blocks(struct side *side, int length, bool wide, bool mixed)
{
    const struct mpi_datatype *type = mpi_datatype_find(side->datatype);
    uint64_t unit_bytes = type != NULL ? (uint64_t)type->shape.extent_bytes : 1;
    bool whole =
        side->counts != NULL && side->displacements != NULL && (!mixed || side->datatypes != NULL);
    for (int i = 0; whole && i < length; i++) {
        int64_t displacement =
            wide ? ((MPI_Aint *)side->displacements)[i] : ((int *)side->displacements)[i];
        play_span_add(&side->span, (int64_t)((uint64_t)displacement * unit_bytes), side->counts[i],
                      mixed ? side->datatypes[i] : side->datatype);
    }
}

/* Returns the index of the argument after the side's. */
static int take_side(struct play *play, int index, int length, struct side *side)
{
    if (!play->arguments[index].array) {
        *side = (struct side){.count = play_in(play, index), .datatype = play_in(play, index + 1)};
        side->span = play_span((int64_t)side->count * length, side->datatype);
        return index + 2;
    }
    bool wide = play->arguments[index + 1].meaning == CALL_MEANS_WIDE,
         mixed = play->arguments[index + 2].array;
    *side = (struct side){.counts = play_optional_ints(play, index, length)};
    side->displacements = wide ? (void *)play_wides(play, index + 1, length)
                               : play_optional_ints(play, index + 1, length);
    side->datatypes = mixed ? play_optional_ints(play, index + 2, length) : NULL;
    side->datatype = mixed ? MPI_DATATYPE_NULL : play_in(play, index + 2);
    span_blocks(side, length, wide, mixed);
    return index + 3;
}

static void take_sides(struct play *play, int index, enum blocks sent, enum blocks received,
                       struct side *send, struct side *recv)
{
    index = take_side(play, index, count_blocks(play, sent, true), send);
    take_side(play, index, count_blocks(play, received, false), recv);
    void *buffers[2];
    play_buffers(play, send->span, recv->span, buffers);
    send->base = buffers[0];
    recv->base = buffers[1];
}

static bool play_rooted(struct play *play)
{
    struct side send, recv;
    switch (play->call->kind) {
    case CALL_MPI_GATHER:
    case CALL_MPI_IGATHER:
        take_sides(play, 2, ONE, EACH, &send, &recv);
        EITHER(Gather, Igather, send.base, send.count, send.datatype, recv.base, recv.count,
               recv.datatype, play_in(play, 1));
        return true;
    case CALL_MPI_GATHERV:
    case CALL_MPI_IGATHERV:
        take_sides(play, 2, ONE, EACH, &send, &recv);
        EITHER(Gatherv, Igatherv, send.base, send.count, send.datatype, recv.base, recv.counts,
               recv.displacements, recv.datatype, play_in(play, 1));
        return true;
    case CALL_MPI_SCATTER:
    case CALL_MPI_ISCATTER:
        take_sides(play, 2, EACH, ONE, &send, &recv);
        EITHER(Scatter, Iscatter, send.base, send.count, send.datatype, recv.base, recv.count,
               recv.datatype, play_in(play, 1));
        return true;
    case CALL_MPI_SCATTERV:
    case CALL_MPI_ISCATTERV:
        take_sides(play, 2, EACH, ONE, &send, &recv);
        EITHER(Scatterv, Iscatterv, send.base, send.counts, send.displacements, send.datatype,
               recv.base, recv.count, recv.datatype, play_in(play, 1));
        return true;
    default:
        return false;
    }
}

static bool play_among_all(struct play *play)
{
    struct side send, recv;
    switch (play->call->kind) {
    case CALL_MPI_ALLGATHER:
    case CALL_MPI_IALLGATHER:
        take_sides(play, 1, ONE, EACH, &send, &recv);
        EITHER(Allgather, Iallgather, send.base, send.count, send.datatype, recv.base, recv.count,
               recv.datatype);
        return true;
    case CALL_MPI_ALLGATHERV:
    case CALL_MPI_IALLGATHERV:
        take_sides(play, 1, ONE, EACH, &send, &recv);
        EITHER(Allgatherv, Iallgatherv, send.base, send.count, send.datatype, recv.base,
               recv.counts, recv.displacements, recv.datatype);
        return true;
    case CALL_MPI_ALLTOALL:
    case CALL_MPI_IALLTOALL:
        take_sides(play, 1, EACH, EACH, &send, &recv);
        EITHER(Alltoall, Ialltoall, send.base, send.count, send.datatype, recv.base, recv.count,
               recv.datatype);
        return true;
    case CALL_MPI_ALLTOALLV:
    case CALL_MPI_IALLTOALLV:
        take_sides(play, 1, EACH, EACH, &send, &recv);
        EITHER(Alltoallv, Ialltoallv, send.base, send.counts, send.displacements, send.datatype,
               recv.base, recv.counts, recv.displacements, recv.datatype);
        return true;
    case CALL_MPI_ALLTOALLW:
    case CALL_MPI_IALLTOALLW:
        take_sides(play, 1, EACH, EACH, &send, &recv);
        EITHER(Alltoallw, Ialltoallw, send.base, send.counts, send.displacements, send.datatypes,
               recv.base, recv.counts, recv.displacements, recv.datatypes);
        return true;
    default:
        return false;
    }
}

static bool play_among_neighbours(struct play *play)
{
    struct side send, recv;
    switch (play->call->kind) {
    case CALL_MPI_NEIGHBOR_ALLGATHER:
    case CALL_MPI_INEIGHBOR_ALLGATHER:
        take_sides(play, 1, ONE, EDGES, &send, &recv);
        EITHER(Neighbor_allgather, Ineighbor_allgather, send.base, send.count, send.datatype,
               recv.base, recv.count, recv.datatype);
        return true;
    case CALL_MPI_NEIGHBOR_ALLGATHERV:
    case CALL_MPI_INEIGHBOR_ALLGATHERV:
        take_sides(play, 1, ONE, EDGES, &send, &recv);
        EITHER(Neighbor_allgatherv, Ineighbor_allgatherv, send.base, send.count, send.datatype,
               recv.base, recv.counts, recv.displacements, recv.datatype);
        return true;
    case CALL_MPI_NEIGHBOR_ALLTOALL:
    case CALL_MPI_INEIGHBOR_ALLTOALL:
        take_sides(play, 1, EDGES, EDGES, &send, &recv);
        EITHER(Neighbor_alltoall, Ineighbor_alltoall, send.base, send.count, send.datatype,
               recv.base, recv.count, recv.datatype);
        return true;
    case CALL_MPI_NEIGHBOR_ALLTOALLV:
    case CALL_MPI_INEIGHBOR_ALLTOALLV:
        take_sides(play, 1, EDGES, EDGES, &send, &recv);
        EITHER(Neighbor_alltoallv, Ineighbor_alltoallv, send.base, send.counts, send.displacements,
               send.datatype, recv.base, recv.counts, recv.displacements, recv.datatype);
        return true;
    case CALL_MPI_NEIGHBOR_ALLTOALLW:
    case CALL_MPI_INEIGHBOR_ALLTOALLW:
        take_sides(play, 1, EDGES, EDGES, &send, &recv);
        EITHER(Neighbor_alltoallw, Ineighbor_alltoallw, send.base, send.counts, send.displacements,
               send.datatypes, recv.base, recv.counts, recv.displacements, recv.datatypes);
        return true;
    default:
        return false;
    }
}

/* ---- Reductions. ---- */

/* For a reduction that gives each rank a part: `counts`, or if that is NULL `count` each. */
static void take_parts(const struct play *play, const int *counts, int count, void *buffers[2])
{
    const struct mpi_comm *comm = play_comm(play);
    int64_t total = 0, own = 0;
    for (int rank = 0; comm != NULL && rank < comm->team.size; rank++) {
        int part = counts != NULL ? counts[rank] : count;
        total += part > 0 ? part : 0;
        own = rank == comm->team.rank ? part : own;
    }
    MPI_Datatype datatype = play_in(play, 2);
    play_buffers(play, play_span(total, datatype),
                 play_span(play_has(play, CALL_IN_PLACE) ? total : own, datatype), buffers);
}

static bool play_reduction(struct play *play)
{
    void *buffers[2];
    const int *counts;
    switch (play->call->kind) {
    case CALL_MPI_REDUCE:
    case CALL_MPI_IREDUCE:
        play_buffers(play, play_data(play, 2), play_data(play, 2), buffers);
        EITHER(Reduce, Ireduce, buffers[0], buffers[1], play_in(play, 2), play_in(play, 3),
               play_in(play, 4), play_in(play, 1));
        return true;
    case CALL_MPI_ALLREDUCE:
    case CALL_MPI_IALLREDUCE:
        play_buffers(play, play_data(play, 1), play_data(play, 1), buffers);
        EITHER(Allreduce, Iallreduce, buffers[0], buffers[1], play_in(play, 1), play_in(play, 2),
               play_in(play, 3));
        return true;
    case CALL_MPI_SCAN:
    case CALL_MPI_ISCAN:
        play_buffers(play, play_data(play, 1), play_data(play, 1), buffers);
        EITHER(Scan, Iscan, buffers[0], buffers[1], play_in(play, 1), play_in(play, 2),
               play_in(play, 3));
        return true;
    case CALL_MPI_EXSCAN:
    case CALL_MPI_IEXSCAN:
        play_buffers(play, play_data(play, 1), play_data(play, 1), buffers);
        EITHER(Exscan, Iexscan, buffers[0], buffers[1], play_in(play, 1), play_in(play, 2),
               play_in(play, 3));
        return true;
    case CALL_MPI_REDUCE_SCATTER_BLOCK:
    case CALL_MPI_IREDUCE_SCATTER_BLOCK:
        take_parts(play, NULL, play_in(play, 1), buffers);
        EITHER(Reduce_scatter_block, Ireduce_scatter_block, buffers[0], buffers[1],
               play_in(play, 1), play_in(play, 2), play_in(play, 3));
        return true;
    case CALL_MPI_REDUCE_SCATTER:
    case CALL_MPI_IREDUCE_SCATTER:
        counts = play_ints(play, 1, play_comm(play) != NULL ? play_comm(play)->team.size : 0);
        take_parts(play, counts, 0, buffers);
        EITHER(Reduce_scatter, Ireduce_scatter, buffers[0], buffers[1], counts, play_in(play, 2),
               play_in(play, 3));
        return true;
    default:
        return false;
    }
}

bool play_collective(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_BARRIER:
        MPI_Barrier(play_in(play, 0));
        return true;
    case CALL_MPI_IBARRIER:
        MPI_Ibarrier(play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_BCAST:
    case CALL_MPI_IBCAST:
        EITHER(Bcast, Ibcast, play_buffer(play, 0, play_data(play, 2)), play_in(play, 2),
               play_in(play, 3), play_in(play, 1));
        return true;
    default:
        return play_reduction(play) || play_rooted(play) || play_among_all(play) ||
               play_among_neighbours(play);
    }
}
