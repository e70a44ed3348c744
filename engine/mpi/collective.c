/* The collectives' shared steps, barrier and broadcast. */
#include "engine/mpi/collective.h"

#include "engine/mpi/request.h"

struct coll_schedule *mpi_schedule_create(struct mpi_call *call, int32_t tag)
{
    if (tag == NEXT_NONBLOCKING_TAG) {
        lock_acquire(&call->mpi->lock);
        uint32_t ordinal = call->comm->nonblocking_collectives++;
        lock_release(&call->mpi->lock);
        tag = TAG_FIRST_NONBLOCKING - (int32_t)(ordinal % TAG_NONBLOCKING_COUNT);
    }
    return coll_schedule_create(&call->comm->team, tag);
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
        *request =
            mpi_request_create(call, (struct mpi_operation){OPERATION_COLLECTIVE, batch, schedule});
    }
    return mpi_end(call);
}

bool mpi_record_root(struct mpi_call *call, MPI_Comm comm, int root)
{
    mpi_record_comm(call, comm);
    mpi_record(call, root);
    return call->comm != NULL && call->comm->team.rank == root;
}

bool mpi_check_root(struct mpi_call *call, int root)
{
    return mpi_check_rank(call, MPI_ERR_ROOT, "root", root, "");
}

void mpi_record_per_rank(struct mpi_call *call, const int *elements, bool used)
{
    mpi_record_array(call, elements, used && call->comm != NULL ? call->comm->team.size : 0);
}

bool mpi_check_counts(struct mpi_call *call, const char *name, const int *counts, size_t *total)
{
    *total = 0;
    for (int32_t rank = 0; rank < call->comm->team.size; rank++) {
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
    return sendbuf != recvbuf || count == 0 ||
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
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    coll_barrier(schedule);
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
    struct coll_buffer buffer;
    mpi_record_root(call, comm, root);
    mpi_record_data(call, data);
    if (!mpi_begin(call) || !mpi_check_root(call, root) || !mpi_check_data(call, data, &buffer)) {
        return NULL;
    }
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    coll_bcast(schedule, buffer, root);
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
