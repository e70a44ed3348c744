/* The collectives that move a block for each rank: gathers, scatters and all-to-alls. */
#include "engine/mpi/collective.h"

/* The sending or the receiving arguments of a call. */
struct side {
    struct mpi_data data;
    bool varies; /* `counts` and `displacements` stand in for data.count. */
    const int *counts, *displacements;
    bool used; /* False in place, and off the root for what only the root needs. */
};

static struct side send_side(const void *base, int count, MPI_Datatype datatype)
{
    return (struct side){.data = {base, count, datatype, &mpi_send_names}};
}

static struct side recv_side(const void *base, int count, MPI_Datatype datatype)
{
    return (struct side){.data = {base, count, datatype, &mpi_recv_names}};
}

static struct side varying(struct side side, const int *counts, const int *displacements)
{
    side.varies = true;
    side.counts = counts;
    side.displacements = displacements;
    return side;
}

static void record_side(struct mpi_call *call, struct side *side, bool used, bool may_be_in_place)
{
    side->used = used && !(may_be_in_place && side->data.base == MPI_IN_PLACE);
    mpi_record_buffer(call, used ? side->data.base : NULL);
    if (side->varies) {
        mpi_record_per_rank(call, side->counts, side->used);
        mpi_record_per_rank(call, side->displacements, side->used);
    } else {
        mpi_record(call, side->used ? side->data.count : 0);
    }
    mpi_record(call, side->used ? side->data.datatype : MPI_DATATYPE_NULL);
}

static bool check_varying(struct mpi_call *call, const struct side *side,
                          struct coll_blocks *blocks)
{
    const struct mpi_data_names *names = side->data.names;
    size_t total;
    if (!mpi_check_counts(call, names->count, side->counts, &total)) {
        return false;
    }
    const struct mpi_datatype *type =
        mpi_check_datatype(call, names->datatype, side->data.datatype);
    if (type == NULL) {
        return false;
    }
    *blocks = (struct coll_blocks){(void *)side->data.base, &type->shape, 0, side->counts,
                                   side->displacements};
    return mpi_check_buffer(call, names->buffer, side->data.base, total);
}

/* A side that is not used gets no type. */
static bool check_buffer(struct mpi_call *call, const struct side *side, struct coll_buffer *buffer)
{
    *buffer = (struct coll_buffer){0};
    return !side->used || mpi_check_data(call, side->data, buffer);
}

static bool check_blocks(struct mpi_call *call, const struct side *side, struct coll_blocks *blocks)
{
    if (side->used && side->varies) {
        return check_varying(call, side, blocks);
    }
    struct coll_buffer block;
    bool valid = check_buffer(call, side, &block);
    *blocks = (struct coll_blocks){.base = block.base, .type = block.type, .count = block.count};
    return valid;
}

/* ---- Plans. ---- */

static struct coll_schedule *plan_gather(struct mpi_call *call, int32_t tag, struct side send,
                                         struct side recv, int root, MPI_Comm comm)
{
    bool is_root = mpi_record_root(call, comm, root);
    record_side(call, &send, true, is_root);
    record_side(call, &recv, is_root, false);
    struct coll_buffer own;
    struct coll_blocks all;
    if (!mpi_begin(call) || !mpi_check_root(call, root) || !check_buffer(call, &send, &own) ||
        !check_blocks(call, &recv, &all)) {
        return NULL;
    }
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    (recv.varies ? coll_gatherv : coll_gather)(schedule, own, all, root);
    return schedule;
}

static struct coll_schedule *plan_scatter(struct mpi_call *call, int32_t tag, struct side send,
                                          struct side recv, int root, MPI_Comm comm)
{
    bool is_root = mpi_record_root(call, comm, root);
    record_side(call, &send, is_root, false);
    record_side(call, &recv, true, is_root);
    struct coll_blocks all;
    struct coll_buffer own;
    if (!mpi_begin(call) || !mpi_check_root(call, root) || !check_blocks(call, &send, &all) ||
        !check_buffer(call, &recv, &own)) {
        return NULL;
    }
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    (send.varies ? coll_scatterv : coll_scatter)(schedule, all, own, root);
    return schedule;
}

static struct coll_schedule *plan_allgather(struct mpi_call *call, int32_t tag, struct side send,
                                            struct side recv, MPI_Comm comm)
{
    mpi_record_comm(call, comm);
    record_side(call, &send, true, true);
    record_side(call, &recv, true, false);
    struct coll_buffer own;
    struct coll_blocks all;
    if (!mpi_begin(call) || !check_buffer(call, &send, &own) || !check_blocks(call, &recv, &all)) {
        return NULL;
    }
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    (recv.varies ? coll_allgatherv : coll_allgather)(schedule, own, all);
    return schedule;
}

static struct coll_schedule *plan_alltoall(struct mpi_call *call, int32_t tag, struct side send,
                                           struct side recv, MPI_Comm comm)
{
    mpi_record_comm(call, comm);
    record_side(call, &send, true, true);
    record_side(call, &recv, true, false);
    struct coll_blocks out, in;
    if (!mpi_begin(call) || !check_blocks(call, &send, &out) || !check_blocks(call, &recv, &in) ||
        !mpi_check_apart(call, out.base, in.base, out.count)) {
        return NULL;
    }
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    (recv.varies ? coll_alltoallv : coll_alltoall)(schedule, out, in);
    return schedule;
}

/* ---- The calls. ---- */

int PMPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_GATHER);
    struct side send = send_side(sendbuf, sendcount, sendtype);
    struct side recv = recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_gather(&call, TAG_GATHER, send, recv, root, comm));
}
MPI_ALIAS(MPI_Gather);

int PMPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                 MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_GATHERV);
    struct side send = send_side(sendbuf, sendcount, sendtype);
    struct side recv = varying(recv_side(recvbuf, 0, recvtype), recvcounts, displs);
    return mpi_end_blocking(&call, plan_gather(&call, TAG_GATHERV, send, recv, root, comm));
}
MPI_ALIAS(MPI_Gatherv);

int PMPI_Scatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_SCATTER);
    struct side send = send_side(sendbuf, sendcount, sendtype);
    struct side recv = recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_scatter(&call, TAG_SCATTER, send, recv, root, comm));
}
MPI_ALIAS(MPI_Scatter);

int PMPI_Scatterv(const void *sendbuf, const int sendcounts[], const int displs[],
                  MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_SCATTERV);
    struct side send = varying(send_side(sendbuf, 0, sendtype), sendcounts, displs);
    struct side recv = recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_scatter(&call, TAG_SCATTERV, send, recv, root, comm));
}
MPI_ALIAS(MPI_Scatterv);

int PMPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLGATHER);
    struct side send = send_side(sendbuf, sendcount, sendtype);
    struct side recv = recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_allgather(&call, TAG_ALLGATHER, send, recv, comm));
}
MPI_ALIAS(MPI_Allgather);

int PMPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                    MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLGATHERV);
    struct side send = send_side(sendbuf, sendcount, sendtype);
    struct side recv = varying(recv_side(recvbuf, 0, recvtype), recvcounts, displs);
    return mpi_end_blocking(&call, plan_allgather(&call, TAG_ALLGATHERV, send, recv, comm));
}
MPI_ALIAS(MPI_Allgatherv);

int PMPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLTOALL);
    struct side send = send_side(sendbuf, sendcount, sendtype);
    struct side recv = recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_alltoall(&call, TAG_ALLTOALL, send, recv, comm));
}
MPI_ALIAS(MPI_Alltoall);

int PMPI_Alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLTOALLV);
    struct side send = varying(send_side(sendbuf, 0, sendtype), sendcounts, sdispls);
    struct side recv = varying(recv_side(recvbuf, 0, recvtype), recvcounts, rdispls);
    return mpi_end_blocking(&call, plan_alltoall(&call, TAG_ALLTOALLV, send, recv, comm));
}
MPI_ALIAS(MPI_Alltoallv);
