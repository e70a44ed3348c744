/* The collectives that move a block along each edge of a topology. */
#include "engine/mpi/audit.h"
#include "engine/mpi/collective.h"
#include "engine/mpi/side.h"
#include "engine/mpi/topology.h"

static struct coll_schedule *plan(struct mpi_call *call, int32_t tag, struct mpi_side send,
                                  struct mpi_side recv, MPI_Comm comm, bool same_to_all)
{
    mpi_record_comm(call, comm);
    struct coll_neighbours edges = mpi_neighbours_of(call->comm);
    mpi_record_side(call, &send, edges.destination_count, true, false);
    mpi_record_side(call, &recv, edges.source_count, true, false);
    struct coll_blocks out, in;
    if (!mpi_begin(call) || mpi_check_topology(call, MPI_UNDEFINED) == NULL ||
        !mpi_check_blocks(call, &send, &out) || !mpi_check_blocks(call, &recv, &in)) {
        return NULL;
    }
    mpi_audit_call(call);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    coll_neighbours(schedule, &edges, out, same_to_all, in);
    return schedule;
}

static struct coll_schedule *plan_gather(struct mpi_call *call, int32_t tag, struct mpi_side send,
                                         struct mpi_side recv, MPI_Comm comm)
{
    return plan(call, tag, send, recv, comm, true);
}

static struct coll_schedule *plan_exchange(struct mpi_call *call, int32_t tag, struct mpi_side send,
                                           struct mpi_side recv, MPI_Comm comm)
{
    return plan(call, tag, send, recv, comm, false);
}

int PMPI_Neighbor_allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                            void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_NEIGHBOR_ALLGATHER);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_gather(&call, TAG_NEIGHBOR_ALLGATHER, send, recv, comm));
}
MPI_ALIAS(MPI_Neighbor_allgather);

int PMPI_Ineighbor_allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                             void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                             MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_INEIGHBOR_ALLGATHER);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_nonblocking(&call, plan_gather(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Ineighbor_allgather);

int PMPI_Neighbor_allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                             void *recvbuf, const int recvcounts[], const int displs[],
                             MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_NEIGHBOR_ALLGATHERV);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, displs);
    return mpi_end_blocking(&call, plan_gather(&call, TAG_NEIGHBOR_ALLGATHERV, send, recv, comm));
}
MPI_ALIAS(MPI_Neighbor_allgatherv);

int PMPI_Ineighbor_allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                              void *recvbuf, const int recvcounts[], const int displs[],
                              MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_INEIGHBOR_ALLGATHERV);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, displs);
    return mpi_end_nonblocking(&call, plan_gather(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Ineighbor_allgatherv);

int PMPI_Neighbor_alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                           int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_NEIGHBOR_ALLTOALL);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_blocking(&call, plan_exchange(&call, TAG_NEIGHBOR_ALLTOALL, send, recv, comm));
}
MPI_ALIAS(MPI_Neighbor_alltoall);

int PMPI_Ineighbor_alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                            void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                            MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_INEIGHBOR_ALLTOALL);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_send_side(sendbuf, sendcount, sendtype);
    struct mpi_side recv = mpi_recv_side(recvbuf, recvcount, recvtype);
    return mpi_end_nonblocking(&call, plan_exchange(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Ineighbor_alltoall);

int PMPI_Neighbor_alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                            MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                            const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_NEIGHBOR_ALLTOALLV);
    struct mpi_side send = mpi_varying(mpi_send_side(sendbuf, 0, sendtype), sendcounts, sdispls);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, rdispls);
    return mpi_end_blocking(&call, plan_exchange(&call, TAG_NEIGHBOR_ALLTOALLV, send, recv, comm));
}
MPI_ALIAS(MPI_Neighbor_alltoallv);

int PMPI_Ineighbor_alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                             MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                             const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                             MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_INEIGHBOR_ALLTOALLV);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send = mpi_varying(mpi_send_side(sendbuf, 0, sendtype), sendcounts, sdispls);
    struct mpi_side recv = mpi_varying(mpi_recv_side(recvbuf, 0, recvtype), recvcounts, rdispls);
    return mpi_end_nonblocking(&call, plan_exchange(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Ineighbor_alltoallv);

int PMPI_Neighbor_alltoallw(const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                            const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                            const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_NEIGHBOR_ALLTOALLW);
    struct mpi_side send =
        mpi_mixed(mpi_send_side(sendbuf, 0, 0), sendcounts, sdispls, true, sendtypes);
    struct mpi_side recv =
        mpi_mixed(mpi_recv_side(recvbuf, 0, 0), recvcounts, rdispls, true, recvtypes);
    return mpi_end_blocking(&call, plan_exchange(&call, TAG_NEIGHBOR_ALLTOALLW, send, recv, comm));
}
MPI_ALIAS(MPI_Neighbor_alltoallw);

int PMPI_Ineighbor_alltoallw(const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                             const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                             const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                             MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_INEIGHBOR_ALLTOALLW);
    mpi_record_pointer(&call, request, true);
    struct mpi_side send =
        mpi_mixed(mpi_send_side(sendbuf, 0, 0), sendcounts, sdispls, true, sendtypes);
    struct mpi_side recv =
        mpi_mixed(mpi_recv_side(recvbuf, 0, 0), recvcounts, rdispls, true, recvtypes);
    return mpi_end_nonblocking(&call, plan_exchange(&call, NEXT_NONBLOCKING_TAG, send, recv, comm),
                               request);
}
MPI_ALIAS(MPI_Ineighbor_alltoallw);
