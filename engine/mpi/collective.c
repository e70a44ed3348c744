/* The collectives' shared steps, barrier and broadcast. */
#include "engine/mpi/collective.h"

#include <assert.h>

#include "engine/base/gate.h"
#include "engine/mpi/audit.h"
#include "engine/mpi/request.h"

struct coll_schedule *mpi_schedule_create(struct mpi_call *call, int32_t tag)
{
    struct coll_schedule *schedule = coll_schedule_create(
        &call->comm->team, tag == NEXT_NONBLOCKING_TAG ? mpi_comm_next_tag(call) : tag);
    if (gate_place()->board->job.params.explore.synchronous_collectives) {
        coll_synchronise(schedule);
    }
    return schedule;
}

int mpi_end_blocking(struct mpi_call *call, struct coll_schedule *schedule)
{
    if (schedule != NULL) {
        mpi_run_collective(call, schedule);
    }
    return mpi_end(call);
}

int mpi_end_nonblocking(struct mpi_call *call, struct coll_schedule *schedule, MPI_Request *request)
{
    if (schedule != NULL) {
        struct pml_request *batch = coll_schedule_start(schedule, true);
        *request = mpi_request_create(
            call, (struct mpi_operation){OPERATION_COLLECTIVE, batch, .schedule = schedule});
    }
    return mpi_end(call);
}

struct mpi_role mpi_record_root(struct mpi_call *call, MPI_Comm comm, int root)
{
    mpi_record_comm(call, comm);
    mpi_record(call, root);
    if (call->comm != NULL && call->comm->remote != NULL) {
        return (struct mpi_role){root == MPI_ROOT, root >= 0};
    }
    return (struct mpi_role){call->comm != NULL && call->comm->team.rank == root, true};
}

bool mpi_check_root(struct mpi_call *call, int root)
{
    static_assert(MPI_ROOT == COLL_ROOT_HERE && MPI_PROC_NULL == COLL_ROOT_BESIDE,
                  "passed as they are");
    if (call->comm->remote == NULL) {
        return mpi_check_rank(call, MPI_ERR_ROOT, "root", root, "");
    }
    return root == MPI_ROOT || root == MPI_PROC_NULL ||
           mpi_check_rank(call, MPI_ERR_ROOT, "root", root, ", MPI_ROOT or MPI_PROC_NULL");
}

bool mpi_check_counts(struct mpi_call *call, const char *name, const int *counts, int length,
                      size_t *total)
{
    *total = 0;
    for (int32_t rank = 0; rank < length; rank++) {
        if (counts[rank] < 0) {
            return mpi_fail(call, MPI_ERR_COUNT, "%ss[%d] is %d, but must be 0 or more", name, rank,
                            counts[rank]);
        }
        *total += (size_t)counts[rank];
    }
    return true;
}

bool mpi_check_apart(struct mpi_call *call, const void *sendbuf, const void *recvbuf, size_t count)
{
    return sendbuf != recvbuf || sendbuf == MPI_BOTTOM || count == 0 ||
           mpi_fail(call, MPI_ERR_BUFFER,
                    "sendbuf and recvbuf are the same buffer; pass MPI_IN_PLACE as sendbuf");
}

/* ---- Barrier. ---- */

static struct coll_schedule *plan_barrier(struct mpi_call *call, int32_t tag, MPI_Comm comm)
{
    mpi_record_comm(call, comm);
    if (!mpi_begin(call)) {
        return NULL;
    }
    mpi_audit_call(call);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    mpi_operations(call)->barrier(schedule);
    return schedule;
}

int PMPI_Barrier(MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_BARRIER);
    return mpi_end_blocking(&call, plan_barrier(&call, TAG_BARRIER, comm));
}
MPI_ALIAS(MPI_Barrier);

int PMPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IBARRIER);
    mpi_record_pointer(&call, request, true);
    return mpi_end_nonblocking(&call, plan_barrier(&call, NEXT_NONBLOCKING_TAG, comm), request);
}
MPI_ALIAS(MPI_Ibarrier);

/* ---- Broadcast. ---- */

static struct coll_schedule *plan_bcast(struct mpi_call *call, int32_t tag, void *base, int count,
                                        MPI_Datatype datatype, int root, MPI_Comm comm)
{
    static const struct mpi_data_names names = {"buffer", "count", "datatype"};
    struct mpi_data data = {base, count, datatype, &names};
    struct coll_buffer buffer = {0};
    struct mpi_role role = mpi_record_root(call, comm, root);
    bool used = role.root || role.leaf;
    mpi_record_data(call, used ? data : (struct mpi_data){.datatype = MPI_DATATYPE_NULL});
    if (!mpi_begin(call) || !mpi_check_root(call, root) ||
        (used && !mpi_check_data(call, data, &buffer))) {
        return NULL;
    }
    mpi_audit_collective(call, root, mpi_audit_bytes(buffer.type, buffer.count), MPI_OP_NULL);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    mpi_operations(call)->bcast(schedule, buffer, root);
    return schedule;
}

int PMPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_BCAST);
    return mpi_end_blocking(&call,
                            plan_bcast(&call, TAG_BCAST, buffer, count, datatype, root, comm));
}
MPI_ALIAS(MPI_Bcast);

int PMPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IBCAST);
    mpi_record_pointer(&call, request, true);
    return mpi_end_nonblocking(
        &call, plan_bcast(&call, NEXT_NONBLOCKING_TAG, buffer, count, datatype, root, comm),
        request);
}
MPI_ALIAS(MPI_Ibcast);
