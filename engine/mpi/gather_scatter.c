/* The collectives that move a block for each rank: gathers, scatters and all-to-alls. */
#include "engine/mpi/audit.h"
#include "engine/mpi/collective.h"
#include "engine/mpi/side.h"

static int peers_of(const struct mpi_call *call)
{
    return call->comm != NULL ? mpi_comm_peers(call->comm) : 0;
}

/* `all` is NULL on a rank that has just its `own` block. */
static void audit(const struct mpi_call *call, int root, bool varies, const struct coll_blocks *all,
                  struct coll_buffer own)
{
    int64_t bytes =
        all != NULL ? mpi_audit_bytes(all->type, all->count) : mpi_audit_bytes(own.type, own.count);
    mpi_audit_collective(call, root, varies ? COLLECTIVE_UNKNOWN : bytes, MPI_OP_NULL);
}

/* ---- Plans. ---- */

static struct coll_schedule *plan_gather(struct mpi_call *call, int32_t tag, struct mpi_side send,
                                         struct mpi_side recv, int root, MPI_Comm comm)
{
    struct mpi_role role = mpi_record_root(call, comm, root);
    mpi_record_side(call, &send, 1, role.leaf, role.root);
    mpi_record_side(call, &recv, peers_of(call), role.root, false);
    struct coll_buffer own;
    struct coll_blocks all;
    if (!mpi_begin(call) || !mpi_check_root(call, root) || !mpi_check_block(call, &send, &own) ||
        !mpi_check_blocks(call, &recv, &all)) {
        return NULL;
    }
    audit(call, root, recv.varies, role.root ? &all : NULL, own);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    const struct coll_operations *coll = mpi_operations(call);
    (recv.varies ? coll->gatherv : coll->gather)(schedule, own, all, root);
    return schedule;
}

static struct coll_schedule *plan_scatter(struct mpi_call *call, int32_t tag, struct mpi_side send,
                                          struct mpi_side recv, int root, MPI_Comm comm)
{
    struct mpi_role role = mpi_record_root(call, comm, root);
    mpi_record_side(call, &send, peers_of(call), role.root, false);
    mpi_record_side(call, &recv, 1, role.leaf, role.root);
    struct coll_blocks all;
    struct coll_buffer own;
    if (!mpi_begin(call) || !mpi_check_root(call, root) || !mpi_check_blocks(call, &send, &all) ||
        !mpi_check_block(call, &recv, &own)) {
        return NULL;
    }
    audit(call, root, send.varies, role.root ? &all : NULL, own);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    const struct coll_operations *coll = mpi_operations(call);
    (send.varies ? coll->scatterv : coll->scatter)(schedule, all, own, root);
    return schedule;
}

static bool begin_among_all(struct mpi_call *call, MPI_Comm comm, struct mpi_side *send,
                            struct mpi_side *recv)
{
    mpi_record_comm(call, comm);
    mpi_record_side(call, send, peers_of(call), true, mpi_allows_in_place(call));
    mpi_record_side(call, recv, peers_of(call), true, false);
    return mpi_begin(call);
}

static struct coll_schedule *plan_allgather(struct mpi_call *call, int32_t tag,
                                            struct mpi_side send, struct mpi_side recv,
                                            MPI_Comm comm)
{
    struct coll_buffer own;
    struct coll_blocks all;
    if (!begin_among_all(call, comm, &send, &recv) || !mpi_check_block(call, &send, &own) ||
        !mpi_check_blocks(call, &recv, &all)) {
        return NULL;
    }
    audit(call, COLLECTIVE_UNKNOWN, recv.varies, &all, own);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    const struct coll_operations *coll = mpi_operations(call);
    (recv.varies ? coll->allgatherv : coll->allgather)(schedule, own, all);
    return schedule;
}

static struct coll_schedule *plan_alltoall(struct mpi_call *call, int32_t tag, struct mpi_side send,
                                           struct mpi_side recv, MPI_Comm comm)
{
    struct coll_blocks out, in;
    if (!begin_among_all(call, comm, &send, &recv) || !mpi_check_blocks(call, &send, &out) ||
        !mpi_check_blocks(call, &recv, &in) ||
        !mpi_check_apart(call, out.base, in.base, in.count > 0 ? out.count : 0)) {
        return NULL;
    }
    audit(call, COLLECTIVE_UNKNOWN, recv.varies, &in, (struct coll_buffer){0});
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    const struct coll_operations *coll = mpi_operations(call);
    (recv.varies ? coll->alltoallv : coll->alltoall)(schedule, out, in);
    return schedule;
}

/* ---- The calls. ---- */

int PMPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_GATHER);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_gather(&call, TAG_GATHER, send, recv, root, comm));
}
MPI_ALIAS(MPI_Gather);

int PMPI_Igather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                 MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IGATHER);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_nonblocking(
        &call, plan_gather(&call, NEXT_NONBLOCKING_TAG, send, recv, root, comm), request);
}
MPI_ALIAS(MPI_Igather);

int PMPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                 MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_GATHERV);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, displs);
    return mpi_end_blocking(&call, plan_gather(&call, TAG_GATHERV, send, recv, root, comm));
}
MPI_ALIAS(MPI_Gatherv);

int PMPI_Igatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                  MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IGATHERV);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, displs);
    return mpi_end_nonblocking(
        &call, plan_gather(&call, NEXT_NONBLOCKING_TAG, send, recv, root, comm), request);
}
MPI_ALIAS(MPI_Igatherv);

int PMPI_Scatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_SCATTER);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_scatter(&call, TAG_SCATTER, send, recv, root, comm));
}
MPI_ALIAS(MPI_Scatter);

int PMPI_Iscatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_ISCATTER);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_nonblocking(
        &call, plan_scatter(&call, NEXT_NONBLOCKING_TAG, send, recv, root, comm), request);
}
MPI_ALIAS(MPI_Iscatter);

int PMPI_Scatterv(const void *sendbuf, const int sendcounts[], const int displs[],
                  MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_SCATTERV);
    struct mpi_side send = mpi_varying(mpi_send_side(sendbuf, 0, sendtype), sendcounts, displs);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_scatter(&call, TAG_SCATTERV, send, recv, root, comm));
}
MPI_ALIAS(MPI_Scatterv);

int PMPI_Iscatterv(const void *sendbuf, const int sendcounts[], const int displs[],
                   MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                   int root, MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_ISCATTERV);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_varying(mpi_send_side(sendbuf, 0, sendtype), sendcounts, displs);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_nonblocking(
        &call, plan_scatter(&call, NEXT_NONBLOCKING_TAG, send, recv, root, comm), request);
}
MPI_ALIAS(MPI_Iscatterv);

int PMPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLGATHER);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_allgather(&call, TAG_ALLGATHER, send, recv, comm));
}
MPI_ALIAS(MPI_Allgather);

int PMPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IALLGATHER);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_nonblocking(&call, plan_allgather(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Iallgather);

int PMPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                    MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLGATHERV);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, displs);
    return mpi_end_blocking(&call, plan_allgather(&call, TAG_ALLGATHERV, send, recv, comm));
}
MPI_ALIAS(MPI_Allgatherv);

int PMPI_Iallgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                     MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IALLGATHERV);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, displs);
    return mpi_end_nonblocking(&call, plan_allgather(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Iallgatherv);

int PMPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLTOALL);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_alltoall(&call, TAG_ALLTOALL, send, recv, comm));
}
MPI_ALIAS(MPI_Alltoall);

int PMPI_Ialltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IALLTOALL);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_nonblocking(&call, plan_alltoall(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Ialltoall);

int PMPI_Alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLTOALLV);
    struct mpi_side send = mpi_varying(mpi_send_side(sendbuf, 0, sendtype), sendcounts, sdispls);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, rdispls);
    return mpi_end_blocking(&call, plan_alltoall(&call, TAG_ALLTOALLV, send, recv, comm));
}
MPI_ALIAS(MPI_Alltoallv);

int PMPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                    MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                    const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IALLTOALLV);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_varying(mpi_send_side(sendbuf, 0, sendtype), sendcounts, sdispls);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, rdispls);
    return mpi_end_nonblocking(&call, plan_alltoall(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Ialltoallv);

int PMPI_Alltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                   const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLTOALLW);
    struct mpi_side send =
        mpi_mixed(mpi_send_side(sendbuf, 0, 0), sendcounts, sdispls, false, sendtypes);
    struct mpi_side recv =
        mpi_mixed(mpi_recv_side(recvbuf, 0, 0), recvcounts, rdispls, false, recvtypes);
    return mpi_end_blocking(&call, plan_alltoall(&call, TAG_ALLTOALLW, send, recv, comm));
}
MPI_ALIAS(MPI_Alltoallw);

int PMPI_Ialltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
                    const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                    const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                    MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IALLTOALLW);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send =
        mpi_mixed(mpi_send_side(sendbuf, 0, 0), sendcounts, sdispls, false, sendtypes);
    struct mpi_side recv =
        mpi_mixed(mpi_recv_side(recvbuf, 0, 0), recvcounts, rdispls, false, recvtypes);
    return mpi_end_nonblocking(&call, plan_alltoall(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Ialltoallw);
