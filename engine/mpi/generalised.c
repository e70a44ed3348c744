/* Generalised requests, which the program completes. One that is freed first keeps its handle until
 * then, for MPI_Grequest_complete. */
#include "engine/mpi/comm.h"
#include "engine/mpi/request.h"

bool mpi_generalised_query(struct mpi_call *call, const struct mpi_request *request,
                           MPI_Status *status)
{
    MPI_Status unwanted = {0};
    status = status != MPI_STATUS_IGNORE ? status : &unwanted;
    mpi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    mpi_callback_begin();
    int code = request->generalised.query(request->generalised.state, status);
    return mpi_callback_end(call, "query_fn", code, false);
}

void mpi_generalised_cancel(struct mpi_call *call, const struct mpi_request *request)
{
    lock_acquire(&call->mpi->lock);
    struct mpi_generalised generalised = request->generalised;
    lock_release(&call->mpi->lock);
    mpi_callback_begin();
    mpi_callback_end(call, "cancel_fn",
                     generalised.cancel(generalised.state, generalised.completed), false);
}

static bool destroy(struct mpi_call *call, struct mpi_request *request)
{
    struct mpi_generalised generalised = request->generalised;
    pml_request_release(request->operation.pml, NULL);
    mpi_object_destroy(call, OBJECT_REQUEST, &(MPI_Request){request->object.handle});
    mpi_callback_begin();
    return mpi_callback_end(call, "free_fn", generalised.free(generalised.state), false);
}

/* Sets one of the request's two flags, and returns whether both are now set. */
static bool mark(struct mpi *mpi, struct mpi_request *request, bool *flag)
{
    lock_acquire(&mpi->lock);
    *flag = true;
    bool both = request->generalised.completed && request->generalised.freed;
    lock_release(&mpi->lock);
    return both;
}

bool mpi_generalised_free(struct mpi_call *call, struct mpi_request *request)
{
    return !mark(call->mpi, request, &request->generalised.freed) || destroy(call, request);
}

int PMPI_Grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                        MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                        MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_GREQUEST_START);
    mpi_record_pointer(&call, request, true);
    mpi_record_pointer(&call, (void *)query_fn, true);
    mpi_record_pointer(&call, (void *)free_fn, true);
    mpi_record_pointer(&call, (void *)cancel_fn, true);
    if (mpi_begin(&call)) {
        const struct mpi_comm *self = mpi_find(call.mpi, OBJECT_COMM, MPI_COMM_SELF);
        *request = mpi_request_create(
            &call, (struct mpi_operation){OPERATION_GENERALISED,
                                          .pml = pml_generalised_start(self->team.comm)});
        mpi_request_find(&call, *request)->generalised =
            (struct mpi_generalised){query_fn, free_fn, cancel_fn, .state = extra_state};
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Grequest_start);

int PMPI_Grequest_complete(MPI_Request request)
{
    MPI_CALL(call, CALL_MPI_GREQUEST_COMPLETE);
    struct mpi_request *found = mpi_record_object(&call, OBJECT_REQUEST, request);
    if (!mpi_begin(&call)) {
        return mpi_end(&call);
    }
    if (found == NULL || found->operation.kind != OPERATION_GENERALISED ||
        found->generalised.completed) {
        mpi_fail_handle(&call, MPI_ERR_REQUEST, "request", request,
                        "a generalised request that has not been completed");
        return mpi_end(&call);
    }
    struct pml_request *waited_for = found->operation.pml;
    bool freed = mark(call.mpi, found, &found->generalised.completed);
    pml_generalised_complete(waited_for);
    if (freed) {
        destroy(&call, found);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Grequest_complete);
