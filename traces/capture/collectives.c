/* Collectives. Each is described once, for its blocking and its non-blocking form. */
#include "traces/capture/handles.h"

#define LIST(...) __VA_ARGS__

/* `describe` adds the arguments to `recorder`. */
#define COLLECTIVE(blocking, nonblocking, KIND, parameters, arguments, describe) \
    int MPI_##blocking(LIST parameters) \
    { \
        struct recorder *recorder = recorder_enter(CALL_MPI_##KIND, CALLER); \
        describe; \
        recorder_commit(recorder); \
        return recorder_leave(recorder, ONWARD(MPI_##blocking)(LIST arguments)); \
    } \
    int MPI_##nonblocking(LIST parameters, MPI_Request *request) \
    { \
        struct recorder *recorder = recorder_enter(CALL_MPI_I##KIND, CALLER); \
        describe; \
        recorder_commit_nonblocking(recorder); \
        int code = ONWARD(MPI_##nonblocking)(LIST arguments, request); \
        return handles_leave_with_request(recorder, code, request, (struct handle){0}); \
    }

/* ---- Gathers, scatters and all-to-alls. ---- */

struct side {
    const void *buffer;
    MPI_Datatype datatype;
    int count;
    bool varies;
    const int *counts, *displacements;
};

static struct side even(const void *buffer, int count, MPI_Datatype datatype)
{
    return (struct side){buffer, datatype, .count = count};
}

static struct side varying(const void *buffer, const int *counts, const int *displacements,
                           MPI_Datatype datatype)
{
    return (struct side){buffer, datatype, .varies = true, counts, displacements};
}

static void add_buffer_if(struct recorder *recorder, const void *buffer, bool used)
{
    if (used) {
        handles_add_buffer(recorder, buffer);
    } else {
        handles_add_no_buffer(recorder);
    }
}

/* What means nothing on this rank is not even read. */
static void add_side(struct recorder *recorder, struct side side, int blocks, bool present)
{
    bool used = present && blocks > 0 && side.buffer != MPI_IN_PLACE;
    add_buffer_if(recorder, side.buffer, present);
    if (side.varies) {
        recorder_add_array(recorder, side.counts, used ? blocks : 0);
        recorder_add_array(recorder, side.displacements, used ? blocks : 0);
    } else {
        recorder_add(recorder, used ? side.count : 0);
    }
    handles_add_datatype(recorder, used ? side.datatype : MPI_DATATYPE_NULL);
}

static void add_rooted(struct recorder *recorder, MPI_Comm comm, int root, bool gathers,
                       struct side send, struct side recv)
{
    struct handle team = handles_add_team(recorder, comm);
    recorder_add(recorder, root);
    add_side(recorder, send, team.size, gathers || team.rank == root);
    add_side(recorder, recv, team.size, !gathers || team.rank == root);
}

static void add_among_all(struct recorder *recorder, MPI_Comm comm, struct side send,
                          struct side recv)
{
    int size = handles_add_team(recorder, comm).size;
    add_side(recorder, send, size, true);
    add_side(recorder, recv, size, true);
}

static void add_bcast(struct recorder *recorder, MPI_Comm comm, int root, struct side data)
{
    handles_add_team(recorder, comm);
    recorder_add(recorder, root);
    add_side(recorder, data, 1, true);
}

#define SEND_EVEN const void *sendbuf, int sendcount, MPI_Datatype sendtype
#define RECV_EVEN void *recvbuf, int recvcount, MPI_Datatype recvtype
#define SEND_VARYING \
    const void *sendbuf, const int sendcounts[], const int sdispls[], MPI_Datatype sendtype
#define RECV_VARYING \
    void *recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype
#define SENT_EVEN sendbuf, sendcount, sendtype
#define RECEIVED_EVEN recvbuf, recvcount, recvtype
#define SENT_VARYING sendbuf, sendcounts, sdispls, sendtype
#define RECEIVED_VARYING recvbuf, recvcounts, rdispls, recvtype
#define SIDE_EVEN(values) even(values)
#define SIDE_VARYING(values) varying(values)

/* `out` and `in` are EVEN or VARYING. */
#define ROOTED(blocking, nonblocking, KIND, gathers, out, in) \
    COLLECTIVE(blocking, nonblocking, KIND, (SEND_##out, RECV_##in, int root, MPI_Comm comm), \
               (SENT_##out, RECEIVED_##in, root, comm), \
               add_rooted(recorder, comm, root, gathers, SIDE_##out(SENT_##out), \
                          SIDE_##in(RECEIVED_##in)))
#define AMONG_ALL(blocking, nonblocking, KIND, out, in) \
    COLLECTIVE(blocking, nonblocking, KIND, (SEND_##out, RECV_##in, MPI_Comm comm), \
               (SENT_##out, RECEIVED_##in, comm), \
               add_among_all(recorder, comm, SIDE_##out(SENT_##out), SIDE_##in(RECEIVED_##in)))

COLLECTIVE(Barrier, Ibarrier, BARRIER, (MPI_Comm comm), (comm), handles_add_team(recorder, comm))
COLLECTIVE(Bcast, Ibcast, BCAST,
           (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm),
           (buffer, count, datatype, root, comm),
           add_bcast(recorder, comm, root, even(buffer, count, datatype)))
ROOTED(Gather, Igather, GATHER, true, EVEN, EVEN)
ROOTED(Gatherv, Igatherv, GATHERV, true, EVEN, VARYING)
ROOTED(Scatter, Iscatter, SCATTER, false, EVEN, EVEN)
ROOTED(Scatterv, Iscatterv, SCATTERV, false, VARYING, EVEN)
AMONG_ALL(Allgather, Iallgather, ALLGATHER, EVEN, EVEN)
AMONG_ALL(Allgatherv, Iallgatherv, ALLGATHERV, EVEN, VARYING)
AMONG_ALL(Alltoall, Ialltoall, ALLTOALL, EVEN, EVEN)
AMONG_ALL(Alltoallv, Ialltoallv, ALLTOALLV, VARYING, VARYING)

/* The datatype of an empty block is not read. */
static void add_typed_side(struct recorder *recorder, const void *buffer, const int *counts,
                           const int *displacements, const MPI_Datatype *datatypes, int size)
{
    int blocks = buffer != MPI_IN_PLACE ? size : 0;
    handles_add_buffer(recorder, buffer);
    recorder_add_array(recorder, counts, blocks);
    recorder_add_array(recorder, displacements, blocks);
    recorder_add(recorder, blocks);
    if (blocks > 0 && (counts == NULL || datatypes == NULL)) {
        recorder_give_up(recorder);
        return;
    }
    for (int i = 0; i < blocks; i++) {
        handles_add_datatype(recorder, counts[i] != 0 ? datatypes[i] : MPI_BYTE);
    }
}

#define SENT_TYPED sendbuf, sendcounts, sdispls, sendtypes
#define RECEIVED_TYPED recvbuf, recvcounts, rdispls, recvtypes

COLLECTIVE(Alltoallw, Ialltoallw, ALLTOALLW,
           (const void *sendbuf, const int sendcounts[], const int sdispls[],
            const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
            const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm),
           (SENT_TYPED, RECEIVED_TYPED, comm), {
               int size = handles_add_team(recorder, comm).size;
               add_typed_side(recorder, SENT_TYPED, size);
               add_typed_side(recorder, RECEIVED_TYPED, size);
           })

/* ---- Reductions. ---- */

static void add_operands(struct recorder *recorder, const void *sendbuf, const void *recvbuf,
                         MPI_Datatype datatype, MPI_Op op, bool receives)
{
    handles_add_buffer(recorder, sendbuf);
    add_buffer_if(recorder, recvbuf, receives);
    handles_add_datatype(recorder, datatype);
    handles_add_op(recorder, op, datatype);
}

static void add_reduce(struct recorder *recorder, const void *sendbuf, const void *recvbuf,
                       int count, MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm)
{
    int rank = handles_add_team(recorder, comm).rank;
    recorder_add(recorder, root);
    recorder_add(recorder, count);
    add_operands(recorder, sendbuf, recvbuf, datatype, op, rank == root);
}

static void add_rootless(struct recorder *recorder, bool exclusive, const void *sendbuf,
                         const void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                         MPI_Comm comm)
{
    int rank = handles_add_team(recorder, comm).rank;
    recorder_add(recorder, count);
    add_operands(recorder, sendbuf, recvbuf, datatype, op,
                 !exclusive || rank > 0 || sendbuf == MPI_IN_PLACE);
}

static void add_parts(struct recorder *recorder, const void *sendbuf, const void *recvbuf,
                      const int *counts, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    recorder_add_array(recorder, counts, handles_add_team(recorder, comm).size);
    add_operands(recorder, sendbuf, recvbuf, datatype, op, true);
}

#define OPERANDS const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op
#define REDUCED sendbuf, recvbuf, count, datatype, op
#define ROOTLESS(blocking, nonblocking, KIND, exclusive) \
    COLLECTIVE(blocking, nonblocking, KIND, (OPERANDS, MPI_Comm comm), (REDUCED, comm), \
               add_rootless(recorder, exclusive, REDUCED, comm))

COLLECTIVE(Reduce, Ireduce, REDUCE, (OPERANDS, int root, MPI_Comm comm), (REDUCED, root, comm),
           add_reduce(recorder, REDUCED, root, comm))
ROOTLESS(Allreduce, Iallreduce, ALLREDUCE, false)
ROOTLESS(Scan, Iscan, SCAN, false)
ROOTLESS(Exscan, Iexscan, EXSCAN, true)
ROOTLESS(Reduce_scatter_block, Ireduce_scatter_block, REDUCE_SCATTER_BLOCK, false)
COLLECTIVE(Reduce_scatter, Ireduce_scatter, REDUCE_SCATTER,
           (const void *sendbuf, void *recvbuf, const int counts[], MPI_Datatype datatype,
            MPI_Op op, MPI_Comm comm),
           (sendbuf, recvbuf, counts, datatype, op, comm),
           add_parts(recorder, sendbuf, recvbuf, counts, datatype, op, comm))

int MPI_Op_create(MPI_User_function *function, int commute, MPI_Op *op)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_OP_CREATE, CALLER);
    int code = ONWARD(MPI_Op_create)(function, commute, op);
    if (recorder != NULL && code == MPI_SUCCESS) {
        recorder_add(recorder, commute != 0);
        recorder_commit(recorder);
        handles_define(HANDLE_OP,
                       (struct handle){.key = KEY(*op), handles_next_name(recorder, HANDLE_OP)});
    }
    return recorder_leave(recorder, code);
}

int MPI_Op_free(MPI_Op *op)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_OP_FREE, CALLER);
    handles_add_freed(recorder, HANDLE_OP, op != NULL ? KEY(*op) : 0);
    return recorder_leave(recorder, ONWARD(MPI_Op_free)(op));
}
