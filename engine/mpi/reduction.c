/* The collectives that combine values. */
#include "engine/mpi/collective.h"

struct reduction {
    const void *sendbuf;
    void *recvbuf;
    MPI_Datatype datatype;
    MPI_Op op_handle;

    /* Once checked. */
    struct coll_buffer input;
    struct coll_op op;
};

static void record_reduction(struct mpi_call *call, const struct reduction *reduction,
                             bool receives)
{
    mpi_record_buffer(call, reduction->sendbuf);
    mpi_record_buffer(call, receives ? reduction->recvbuf : NULL);
    mpi_record(call, reduction->datatype);
    mpi_record(call, reduction->op_handle);
}

static bool check_buffers(struct mpi_call *call, const struct reduction *reduction, bool receives,
                          size_t input_count, size_t result_count)
{
    if (receives && reduction->sendbuf == MPI_IN_PLACE) {
        return mpi_check_buffer(call, "recvbuf", reduction->recvbuf, input_count);
    }
    return mpi_check_buffer(call, "sendbuf", reduction->sendbuf, input_count) &&
           (!receives ||
            (mpi_check_buffer(call, "recvbuf", reduction->recvbuf, result_count) &&
             mpi_check_apart(call, reduction->sendbuf, reduction->recvbuf, result_count)));
}

static bool check_reduction(struct mpi_call *call, struct reduction *reduction, bool receives,
                            size_t input_count, size_t result_count)
{
    const struct mpi_datatype *type = mpi_check_datatype(call, "datatype", reduction->datatype);
    if (type == NULL) {
        return false;
    }
    void *base =
        reduction->sendbuf == MPI_IN_PLACE ? reduction->recvbuf : (void *)reduction->sendbuf;
    reduction->input = (struct coll_buffer){base, input_count, &type->shape};
    return mpi_check_op(call, reduction->op_handle, reduction->datatype, &reduction->op) &&
           check_buffers(call, reduction, receives, input_count, result_count);
}

/* ---- Plans. ---- */

static struct coll_schedule *plan_reduce(struct mpi_call *call, int32_t tag,
                                         struct reduction reduction, int count, int root,
                                         MPI_Comm comm)
{
    bool is_root = mpi_record_root(call, comm, root);
    mpi_record(call, count);
    record_reduction(call, &reduction, is_root);
    if (!mpi_begin(call) || !mpi_check_root(call, root) || !mpi_check_count(call, "count", count) ||
        !check_reduction(call, &reduction, is_root, (size_t)count, (size_t)count)) {
        return NULL;
    }
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    coll_reduce(schedule, reduction.input, reduction.recvbuf, reduction.op, root);
    return schedule;
}

/* For the reductions that give every rank `count` elements. */
static struct coll_schedule *plan_for_all(struct mpi_call *call, int32_t tag,
                                          __typeof__(coll_allreduce) *algorithm,
                                          struct reduction reduction, int count, MPI_Comm comm)
{
    mpi_record_comm(call, comm);
    mpi_record(call, count);
    record_reduction(call, &reduction, true);
    if (!mpi_begin(call) || !mpi_check_count(call, "count", count) ||
        !check_reduction(call, &reduction, true, (size_t)count, (size_t)count)) {
        return NULL;
    }
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    algorithm(schedule, reduction.input, reduction.recvbuf, reduction.op);
    return schedule;
}

static struct coll_schedule *plan_reduce_scatter(struct mpi_call *call, int32_t tag,
                                                 struct reduction reduction, const int *counts,
                                                 MPI_Comm comm)
{
    mpi_record_comm(call, comm);
    mpi_record_per_rank(call, counts, true);
    record_reduction(call, &reduction, true);
    size_t total;
    if (!mpi_begin(call) || !mpi_check_counts(call, "recvcount", counts, &total) ||
        !check_reduction(call, &reduction, true, total, (size_t)counts[call->comm->team.rank])) {
        return NULL;
    }
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    coll_reduce_scatter(schedule, reduction.input, reduction.recvbuf, counts, reduction.op);
    return schedule;
}

/* ---- The calls. ---- */

int PMPI_Reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                int root, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_REDUCE);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_blocking(&call, plan_reduce(&call, TAG_REDUCE, reduction, count, root, comm));
}
MPI_ALIAS(MPI_Reduce);

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLREDUCE);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_blocking(
        &call, plan_for_all(&call, TAG_ALLREDUCE, coll_allreduce, reduction, count, comm));
}
MPI_ALIAS(MPI_Allreduce);

int PMPI_Reduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
                        MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_REDUCE_SCATTER);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_blocking(
        &call, plan_reduce_scatter(&call, TAG_REDUCE_SCATTER, reduction, recvcounts, comm));
}
MPI_ALIAS(MPI_Reduce_scatter);

int PMPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
              MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_SCAN);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_blocking(&call,
                            plan_for_all(&call, TAG_SCAN, coll_scan, reduction, count, comm));
}
MPI_ALIAS(MPI_Scan);
