/* A request's life: created, perhaps started again and again, finished or freed. */
#include "engine/mpi/request.h"

#include "engine/mpi/background.h"
#include "engine/mpi/comm.h"

/* ---- Operations. ---- */

static bool check_collective(struct mpi_call *call, const struct pml_status *result)
{
    switch (result->error) {
    case HANGAR_OK:
        return true;
    case HANGAR_ERR_EXISTS:
        return mpi_context_fail(call);
    case HANGAR_ERR_INVALID:
        return mpi_fail(call, MPI_ERR_UNSUPPORTED_OPERATION,
                        "a coll_tuned parameter forces the two_proc algorithm, but the "
                        "communicator has more than two ranks");
    default:
        return mpi_fail(call, MPI_ERR_TRUNCATE,
                        "rank %d sent %zu bytes where this rank expected %zu: the counts or "
                        "datatypes of the collective do not match",
                        result->source, result->sent_bytes, result->bytes);
    }
}

bool mpi_run_collective(struct mpi_call *call, struct coll_schedule *schedule)
{
    struct pml_status result;
    coll_schedule_run(schedule, &result);
    return check_collective(call, &result);
}

/* `result` matters only to a receive that reached the PML. */
static void describe(const struct mpi_operation *operation, const struct pml_status *result,
                     MPI_Status *status)
{
    if (operation->kind != OPERATION_RECEIVE || operation->cancelled) {
        mpi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
        mpi_status_set_cancelled(status, operation->cancelled);
    } else if (operation->pml == NULL) {
        mpi_status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    } else {
        mpi_status_set(status, result->source - operation->first_source, result->tag,
                       result->bytes);
    }
}

bool mpi_fail_truncated(struct mpi_call *call, const struct pml_status *result,
                        int32_t first_source)
{
    return mpi_fail(call, MPI_ERR_TRUNCATE,
                    "the message from rank %d with tag %d has %zu bytes, but the receive buffer "
                    "holds only %zu",
                    result->source - first_source, result->tag, result->sent_bytes, result->bytes);
}

bool mpi_operation_finish(struct mpi_call *call, struct mpi_operation operation, MPI_Status *status)
{
    struct pml_status result = {0};
    if (operation.kind == OPERATION_COLLECTIVE) {
        coll_schedule_finish(operation.schedule, &result);
    } else if (operation.pml != NULL) {
        pml_request_release(operation.pml, operation.kind == OPERATION_RECEIVE ? &result : NULL);
    }
    describe(&operation, &result, status);
    if (operation.kind != OPERATION_RECEIVE) {
        return check_collective(call, &result);
    }
    return result.error == HANGAR_OK || mpi_fail_truncated(call, &result, operation.first_source);
}

void mpi_operation_complete(struct mpi_call *call, struct mpi_operation operation,
                            MPI_Status *status)
{
    pml_wait_all(&operation.pml, 1);
    mpi_operation_finish(call, operation, status);
}

/* ---- Requests. ---- */

/* Only at MPI_Finalize does a request still have its schedule. */
static void release_request(void *object)
{
    const struct mpi_request *request = object;
    if (request->operation.schedule != NULL) {
        coll_schedule_free(request->operation.schedule);
    }
    mpi_holds_release(request->holds);
}

const struct object_class mpi_request_class = {
    .bytes = sizeof(struct mpi_request),
    .release = release_request,
    .null_handle = MPI_REQUEST_NULL,
    .handle_bits = 0xac000000,
    .error = MPI_ERR_REQUEST,
    .plural = "requests",
    .expected = "a request that has not been completed",
};

MPI_Request mpi_request_create(struct mpi_call *call, struct mpi_operation operation)
{
    lock_acquire(&call->mpi->lock);
    struct mpi_request *request = object_create(&call->mpi->objects[OBJECT_REQUEST]);
    const struct mpi_comm *comm = mpi_find(call->mpi, OBJECT_COMM, call->comm_handle);
    request->operation = operation;
    request->comm = call->comm_handle;
    request->handler = comm != NULL ? comm->handler : call->last_handler;
    lock_release(&call->mpi->lock);
    request->holds = call->holds;
    call->holds = (struct mpi_holds){0};
    return request->object.handle;
}

void mpi_record_requests(struct mpi_call *call, int count, const MPI_Request *handles)
{
    mpi_record(call, count);
    for (int i = 0, recorded = mpi_record_length(call, handles, count); i < recorded; i++) {
        mpi_record_object(call, OBJECT_REQUEST, handles[i]);
    }
}

/* From here on, the call's errors go to the request's communicator. */
static void take_errors_from(struct mpi_call *call, const struct mpi_request *request)
{
    call->comm_handle = request->comm;
    call->last_handler = request->handler;
}

static bool is_inactive(const struct mpi_request *request)
{
    return request == NULL || request->operation.kind == OPERATION_NONE;
}

static struct mpi_operation take_operation(struct mpi_request *request)
{
    struct mpi_operation operation = request->operation;
    request->operation = (struct mpi_operation){.kind = OPERATION_NONE};
    return operation;
}

bool mpi_request_finish(struct mpi_call *call, MPI_Request *handle, MPI_Status *status)
{
    struct mpi_request *request = mpi_request_find(call, *handle);
    if (is_inactive(request)) {
        mpi_status_set_empty(status);
        return true;
    }
    take_errors_from(call, request);
    if (request->operation.kind == OPERATION_GENERALISED) {
        *handle = MPI_REQUEST_NULL;
        bool queried = mpi_generalised_query(call, request, status);
        return mpi_generalised_free(call, request) && queried;
    }
    struct mpi_operation operation = take_operation(request);
    if (!request->persistent) {
        mpi_object_destroy(call, OBJECT_REQUEST, handle);
    }
    return mpi_operation_finish(call, operation, status);
}

void mpi_request_peek(struct mpi_call *call, MPI_Request handle, MPI_Status *status)
{
    const struct mpi_request *request = mpi_request_find(call, handle);
    struct pml_status result = {0};
    if (is_inactive(request)) {
        mpi_status_set_empty(status);
    } else if (request->operation.kind == OPERATION_GENERALISED) {
        mpi_generalised_query(call, request, status);
    } else {
        if (request->operation.pml != NULL) {
            pml_request_is_complete(request->operation.pml, &result);
        }
        describe(&request->operation, &result, status);
    }
}

/* ---- Freeing and cancelling. ---- */

/* NULL after an error. */
static struct mpi_request *begin_on_request(struct mpi_call *call, const MPI_Request *handle,
                                            const char *deed)
{
    MPI_Request value = mpi_record_handle_at(call, OBJECT_REQUEST, handle);
    struct mpi_request *request =
        mpi_begin(call) ? mpi_check_object(call, OBJECT_REQUEST, "request", value) : NULL;
    if (request != NULL && request->operation.kind == OPERATION_COLLECTIVE) {
        mpi_fail(call, MPI_ERR_REQUEST,
                 "request belongs to a collective, which must be completed instead of %s", deed);
        return NULL;
    }
    return request;
}

static void free_transfer(struct mpi_call *call, struct mpi_request *request)
{
    struct pml_request *running = request->operation.pml;
    struct pml_comm *held = request->persistent ? request->transfer.comm : NULL;
    if (running != NULL && request->holds.count > 0) {
        mpi_background_adopt(call->mpi, running, request->holds);
        request->holds = (struct mpi_holds){0};
        running = NULL;
    }
    mpi_object_destroy(call, OBJECT_REQUEST, &(MPI_Request){request->object.handle});
    if (running != NULL) {
        pml_request_release(running, NULL);
    }
    if (held != NULL) {
        pml_comm_close(held);
    }
}

int PMPI_Request_free(MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_REQUEST_FREE);
    struct mpi_request *found = begin_on_request(&call, request, "freed");
    if (found != NULL) {
        *request = MPI_REQUEST_NULL;
        if (found->operation.kind == OPERATION_GENERALISED) {
            mpi_generalised_free(&call, found);
        } else {
            free_transfer(&call, found);
        }
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Request_free);

/* Another thread may be waiting for the request, and finish it as soon as it is cancelled. So the
 * PML marks it, before it completes it. */
int PMPI_Cancel(MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_CANCEL);
    struct mpi_request *found = begin_on_request(&call, request, "cancelled");
    struct mpi_operation *operation = found != NULL ? &found->operation : NULL;
    if (operation != NULL && operation->kind == OPERATION_GENERALISED) {
        mpi_generalised_cancel(&call, found);
    } else if (operation != NULL && operation->pml != NULL) {
        pml_cancel(operation->pml, &operation->cancelled);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Cancel);

/* ---- Persistent requests. ---- */

static bool start(struct mpi_call *call, MPI_Request handle)
{
    struct mpi_request *request = mpi_request_find(call, handle);
    if (request == NULL || !request->persistent) {
        return mpi_fail_handle(call, MPI_ERR_REQUEST, "request", handle, "a persistent request");
    }
    take_errors_from(call, request);
    if (!is_inactive(request)) {
        return mpi_fail(call, MPI_ERR_REQUEST,
                        "request is still active: it must complete before it starts again");
    }
    return mpi_transfer_start(call, &request->transfer, &request->operation);
}

int PMPI_Start(MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_START);
    MPI_Request handle = mpi_record_handle_at(&call, OBJECT_REQUEST, request);
    if (mpi_begin(&call)) {
        start(&call, handle);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Start);

int PMPI_Startall(int count, MPI_Request requests[])
{
    MPI_CALL(call, CALL_MPI_STARTALL);
    mpi_record_requests(&call, count, requests);
    bool started = mpi_begin(&call) && mpi_check_count(&call, "count", count);
    for (int i = 0; started && i < count; i++) {
        started = start(&call, requests[i]);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Startall);
