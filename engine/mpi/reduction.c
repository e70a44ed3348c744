/* The collectives that combine values. */
#include "engine/base/memory.h"
#include "engine/mpi/audit.h"
#include "engine/mpi/collective.h"

struct reduction {
    const void *sendbuf;
    void *recvbuf;
    MPI_Datatype datatype;
    MPI_Op op_handle;
    bool sends, receives; /* Once recorded. */

    /* Once checked. */
    struct coll_buffer input;
    struct coll_op op;
};

static void record_reduction(struct mpi_call *call, struct reduction *reduction, bool sends,
                             bool receives)
{
    reduction->sends = sends;
    reduction->receives = receives;
    mpi_record_buffer(call, sends ? reduction->sendbuf : NULL);
    mpi_record_buffer(call, receives ? reduction->recvbuf : NULL);
    mpi_record_datatype(call, reduction->datatype);
    mpi_record_object(call, OBJECT_OP, reduction->op_handle);
}

static bool check_buffers(struct mpi_call *call, const struct reduction *reduction,
                          size_t result_count)
{
    struct coll_buffer input = reduction->input;
    bool sends = reduction->sends, receives = reduction->receives;
    if (receives && reduction->sendbuf == MPI_IN_PLACE && mpi_allows_in_place(call) &&
        call->kind != CALL_MPI_REDUCE_LOCAL) {
        return mpi_check_typed_buffer(call, "recvbuf", reduction->recvbuf, input.count, input.type);
    }
    return (!sends ||
            mpi_check_typed_buffer(call, "sendbuf", reduction->sendbuf, input.count, input.type)) &&
           (!receives || mpi_check_typed_buffer(call, "recvbuf", reduction->recvbuf, result_count,
                                                input.type)) &&
           (!sends || !receives ||
            mpi_check_apart(call, reduction->sendbuf, reduction->recvbuf, result_count));
}

static bool check_reduction(struct mpi_call *call, struct reduction *reduction, size_t input_count,
                            size_t result_count)
{
    const struct mpi_datatype *type = mpi_check_datatype(call, "datatype", reduction->datatype);
    if (type == NULL) {
        return false;
    }
    void *base =
        reduction->sendbuf == MPI_IN_PLACE ? reduction->recvbuf : (void *)reduction->sendbuf;
    reduction->input = (struct coll_buffer){base, input_count, &type->shape};
    return mpi_check_op(call, reduction->op_handle, reduction->datatype, &reduction->op) &&
           check_buffers(call, reduction, result_count);
}

/* For a reduction whose result has as many elements as its input. */
static bool begin_reduction(struct mpi_call *call, struct reduction *reduction, int count,
                            bool sends, bool receives)
{
    mpi_record(call, count);
    record_reduction(call, reduction, sends, receives);
    return mpi_begin(call) && mpi_check_count(call, "count", count) &&
           check_reduction(call, reduction, (size_t)count, (size_t)count);
}

static void audit(const struct mpi_call *call, int root, const struct reduction *reduction)
{
    mpi_audit_collective(call, root, mpi_audit_bytes(reduction->input.type, reduction->input.count),
                         reduction->op_handle);
}

/* ---- Plans. ---- */

static struct coll_schedule *plan_reduce(struct mpi_call *call, int32_t tag,
                                         struct reduction reduction, int count, int root,
                                         MPI_Comm comm)
{
    struct mpi_role role = mpi_record_root(call, comm, root);
    if (!begin_reduction(call, &reduction, count, role.leaf, role.root) ||
        !mpi_check_root(call, root)) {
        return NULL;
    }
    audit(call, root, &reduction);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    mpi_operations(call)->reduce(schedule, reduction.input, reduction.recvbuf, reduction.op, root);
    return schedule;
}

static struct coll_schedule *plan_allreduce(struct mpi_call *call, int32_t tag,
                                            struct reduction reduction, int count, MPI_Comm comm)
{
    mpi_record_comm(call, comm);
    if (!begin_reduction(call, &reduction, count, true, true)) {
        return NULL;
    }
    audit(call, COLLECTIVE_UNKNOWN, &reduction);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    mpi_operations(call)->allreduce(schedule, reduction.input, reduction.recvbuf, reduction.op);
    return schedule;
}

/* Rank 0 gets no result from an exclusive scan. */
static struct coll_schedule *plan_scan(struct mpi_call *call, int32_t tag,
                                       struct reduction reduction, int count, MPI_Comm comm,
                                       bool exclusive)
{
    mpi_record_comm(call, comm);
    bool receives = !exclusive || reduction.sendbuf == MPI_IN_PLACE || call->comm == NULL ||
                    call->comm->team.rank > 0;
    if (!begin_reduction(call, &reduction, count, true, receives) || !mpi_check_intra(call)) {
        return NULL;
    }
    audit(call, COLLECTIVE_UNKNOWN, &reduction);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    (exclusive ? coll_exscan : coll_scan)(schedule, reduction.input, reduction.recvbuf,
                                          reduction.op);
    return schedule;
}

static struct coll_schedule *plan_parts(struct mpi_call *call, int32_t tag,
                                        struct reduction *reduction, const int *counts)
{
    const struct coll_team *team = &call->comm->team;
    size_t total;
    if (!mpi_check_counts(call, "recvcount", counts, team->size, &total) ||
        !check_reduction(call, reduction, total, (size_t)counts[team->rank])) {
        return NULL;
    }
    audit(call, COLLECTIVE_UNKNOWN, reduction);
    struct coll_schedule *schedule = mpi_schedule_create(call, tag);
    mpi_operations(call)->reduce_scatter(schedule, reduction->input, reduction->recvbuf, counts,
                                         reduction->op);
    return schedule;
}

static struct coll_schedule *plan_reduce_scatter(struct mpi_call *call, int32_t tag,
                                                 struct reduction reduction, const int *counts,
                                                 MPI_Comm comm)
{
    mpi_record_comm(call, comm);
    mpi_record_array(call, counts, call->comm != NULL ? call->comm->team.size : 0);
    record_reduction(call, &reduction, true, true);
    return mpi_begin(call) ? plan_parts(call, tag, &reduction, counts) : NULL;
}

static struct coll_schedule *plan_equal_parts(struct mpi_call *call, int32_t tag,
                                              struct reduction reduction, int count, MPI_Comm comm)
{
    mpi_record_comm(call, comm);
    mpi_record(call, count);
    record_reduction(call, &reduction, true, true);
    if (!mpi_begin(call) || !mpi_check_count(call, "recvcount", count)) {
        return NULL;
    }
    int *counts = call->scratch[0] = memory_zeroed((size_t)call->comm->team.size, sizeof *counts);
    for (int32_t rank = 0; rank < call->comm->team.size; rank++) {
        counts[rank] = count;
    }
    return plan_parts(call, tag, &reduction, counts);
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

int PMPI_Ireduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                 int root, MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IREDUCE);
    mpi_record_pointer(&call, request, true);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_nonblocking(
        &call, plan_reduce(&call, NEXT_NONBLOCKING_TAG, reduction, count, root, comm), request);
}
MPI_ALIAS(MPI_Ireduce);

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_ALLREDUCE);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_blocking(&call, plan_allreduce(&call, TAG_ALLREDUCE, reduction, count, comm));
}
MPI_ALIAS(MPI_Allreduce);

int PMPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                    MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IALLREDUCE);
    mpi_record_pointer(&call, request, true);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_nonblocking(
        &call, plan_allreduce(&call, NEXT_NONBLOCKING_TAG, reduction, count, comm), request);
}
MPI_ALIAS(MPI_Iallreduce);

int PMPI_Reduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
                        MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_REDUCE_SCATTER);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_blocking(
        &call, plan_reduce_scatter(&call, TAG_REDUCE_SCATTER, reduction, recvcounts, comm));
}
MPI_ALIAS(MPI_Reduce_scatter);

int PMPI_Ireduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
                         MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IREDUCE_SCATTER);
    mpi_record_pointer(&call, request, true);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_nonblocking(
        &call, plan_reduce_scatter(&call, NEXT_NONBLOCKING_TAG, reduction, recvcounts, comm),
        request);
}
MPI_ALIAS(MPI_Ireduce_scatter);

int PMPI_Reduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
                              MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_REDUCE_SCATTER_BLOCK);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_blocking(
        &call, plan_equal_parts(&call, TAG_REDUCE_SCATTER_BLOCK, reduction, recvcount, comm));
}
MPI_ALIAS(MPI_Reduce_scatter_block);

int PMPI_Ireduce_scatter_block(const void *sendbuf, void *recvbuf, int recvcount,
                               MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                               MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IREDUCE_SCATTER_BLOCK);
    mpi_record_pointer(&call, request, true);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_nonblocking(
        &call, plan_equal_parts(&call, NEXT_NONBLOCKING_TAG, reduction, recvcount, comm), request);
}
MPI_ALIAS(MPI_Ireduce_scatter_block);

int PMPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
              MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_SCAN);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_blocking(&call, plan_scan(&call, TAG_SCAN, reduction, count, comm, false));
}
MPI_ALIAS(MPI_Scan);

int PMPI_Iscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_ISCAN);
    mpi_record_pointer(&call, request, true);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_nonblocking(
        &call, plan_scan(&call, NEXT_NONBLOCKING_TAG, reduction, count, comm, false), request);
}
MPI_ALIAS(MPI_Iscan);

int PMPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_EXSCAN);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_blocking(&call, plan_scan(&call, TAG_EXSCAN, reduction, count, comm, true));
}
MPI_ALIAS(MPI_Exscan);

int PMPI_Iexscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                 MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IEXSCAN);
    mpi_record_pointer(&call, request, true);
    struct reduction reduction = {sendbuf, recvbuf, datatype, .op_handle = op};
    return mpi_end_nonblocking(
        &call, plan_scan(&call, NEXT_NONBLOCKING_TAG, reduction, count, comm, true), request);
}
MPI_ALIAS(MPI_Iexscan);

int PMPI_Reduce_local(const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype,
                      MPI_Op op)
{
    MPI_CALL(call, CALL_MPI_REDUCE_LOCAL);
    struct reduction reduction = {inbuf, inoutbuf, datatype, .op_handle = op};
    if (begin_reduction(&call, &reduction, count, true, true)) {
        struct coll_buffer input = reduction.input;
        coll_combine(&reduction.op, input, (struct coll_buffer){inoutbuf, input.count, input.type});
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Reduce_local);
