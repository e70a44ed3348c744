/* Completion. A test that finds nothing takes no lock and changes nothing. */
#include "engine/mpi/request.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/mpi/comm.h"

struct mpi_request {
    struct object object;
    struct mpi_operation operation;
    MPI_Comm comm;
    MPI_Errhandler handler; /* For when `comm` has been freed. */
    bool listed;            /* While MPI_Waitall looks for a request that it was given twice. */
};

/* ---- Statuses. ---- */

void mpi_status_set(MPI_Status *status, int source, int tag, size_t bytes)
{
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = source;
        status->MPI_TAG = tag;
        status->hangar_bytes_low = (int)(uint32_t)bytes;
        status->hangar_bytes_high = (int)(bytes >> 32 << 1);
    }
}

size_t mpi_status_bytes(const MPI_Status *status)
{
    return (size_t)((uint32_t)status->hangar_bytes_high >> 1) << 32 |
           (uint32_t)status->hangar_bytes_low;
}

static void status_set_empty(MPI_Status *status)
{
    mpi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_ERROR = MPI_SUCCESS;
    }
}

/* ---- Operations. ---- */

static bool check_collective(struct mpi_call *call, const struct pml_status *result)
{
    if (result->error == HANGAR_ERR_INVALID) {
        return mpi_fail(call, MPI_ERR_UNSUPPORTED_OPERATION,
                        "a coll_tuned parameter forces the two_proc algorithm, but the "
                        "communicator has more than two ranks");
    }
    return result->error == HANGAR_OK ||
           mpi_fail(call, MPI_ERR_TRUNCATE,
                    "rank %d sent %zu bytes where this rank expected %zu: the counts or datatypes "
                    "of the collective do not match",
                    result->source, result->sent_bytes, result->bytes);
}

bool mpi_run_collective(struct mpi_call *call, struct coll_schedule *schedule)
{
    struct pml_status result;
    coll_schedule_run(schedule, &result);
    return check_collective(call, &result);
}

bool mpi_operation_finish(struct mpi_call *call, struct mpi_operation operation, MPI_Status *status)
{
    struct pml_status result = {.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};
    if (operation.kind == OPERATION_COLLECTIVE) {
        coll_schedule_finish(operation.schedule, &result);
    } else if (operation.pml != NULL) {
        pml_request_release(operation.pml, operation.kind == OPERATION_RECEIVE ? &result : NULL);
    }
    if (operation.kind != OPERATION_RECEIVE) {
        mpi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
        return check_collective(call, &result);
    }
    mpi_status_set(status, result.source, result.tag, result.bytes);
    return result.error == HANGAR_OK ||
           mpi_fail(call, MPI_ERR_TRUNCATE,
                    "the message from rank %d with tag %d has %zu bytes, but the receive buffer "
                    "holds only %zu",
                    result.source, result.tag, result.sent_bytes, result.bytes);
}

/* ---- Requests. ---- */

void mpi_requests_init(struct mpi *mpi)
{
    object_table_init(&mpi->objects[OBJECT_REQUEST], OBJECT_REQUEST, sizeof(struct mpi_request));
}

static void abandon_request(void *object)
{
    const struct mpi_request *request = object;
    if (request->operation.kind == OPERATION_COLLECTIVE) {
        coll_schedule_free(request->operation.schedule);
    }
}

void mpi_requests_fini(struct mpi *mpi)
{
    object_table_clear(&mpi->objects[OBJECT_REQUEST], abandon_request);
}

MPI_Request mpi_request_create(struct mpi_call *call, struct mpi_operation operation)
{
    lock_acquire(&call->mpi->lock);
    struct mpi_request *request = object_create(&call->mpi->objects[OBJECT_REQUEST]);
    request->operation = operation;
    request->comm = call->comm_handle;
    request->handler = call->comm->handler;
    lock_release(&call->mpi->lock);
    return request->object.handle;
}

static struct mpi_request *request_find(const struct mpi_call *call, MPI_Request handle)
{
    return mpi_find(call->mpi, OBJECT_REQUEST, handle);
}

/* Frees the handle. From here on, errors go to the request's communicator. */
static struct mpi_operation request_take(struct mpi_call *call, MPI_Request *handle)
{
    struct mpi_request *request = request_find(call, *handle);
    struct mpi_operation operation = request->operation;
    call->comm_handle = request->comm;
    call->last_handler = request->handler;
    lock_acquire(&call->mpi->lock);
    object_destroy(&call->mpi->objects[OBJECT_REQUEST], &request->object);
    lock_release(&call->mpi->lock);
    *handle = MPI_REQUEST_NULL;
    return operation;
}

static bool request_finish(struct mpi_call *call, MPI_Request *handle, MPI_Status *status)
{
    if (*handle == MPI_REQUEST_NULL) {
        status_set_empty(status);
        return true;
    }
    return mpi_operation_finish(call, request_take(call, handle), status);
}

/* ---- The requests that a call was given. ---- */

struct request_list {
    int first_active;   /* MPI_UNDEFINED when all are null. */
    int first_complete; /* Of those that never reached the PML; or MPI_UNDEFINED. */
    struct pml_request **pml;
    struct pml_request *few[16];
};

static void record_request(struct mpi_call *call, const MPI_Request *handle)
{
    mpi_record_object(call, OBJECT_REQUEST, handle != NULL ? *handle : MPI_REQUEST_NULL);
    mpi_record_pointer(call, handle, true);
}

static void record_requests(struct mpi_call *call, int count, const MPI_Request *handles)
{
    int recorded = handles != NULL && count > 0 && gate_wants_arguments() ? count : 0;
    mpi_record(call, count);
    mpi_record(call, recorded);
    for (int i = 0; i < recorded; i++) {
        mpi_record_object(call, OBJECT_REQUEST, handles[i]);
    }
    mpi_record_pointer(call, handles, count > 0);
}

static bool check_requests(struct mpi_call *call, int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        if (handles[i] != MPI_REQUEST_NULL && request_find(call, handles[i]) == NULL) {
            char name[32];
            snprintf(name, sizeof name, "requests[%d]", i);
            return mpi_fail_handle(call, MPI_ERR_REQUEST, count == 1 ? "request" : name, handles[i],
                                   "MPI_REQUEST_NULL or a request that has not been completed");
        }
    }
    return mpi_check_count(call, "count", count);
}

static void list_open(struct request_list *list, const struct mpi_call *call, int count,
                      const MPI_Request *handles)
{
    list->first_active = MPI_UNDEFINED;
    list->first_complete = MPI_UNDEFINED;
    list->pml = (size_t)count <= ARRAY_LENGTH(list->few)
                    ? list->few
                    : memory_zeroed((size_t)count, sizeof(struct pml_request *));
    for (int i = count - 1; i >= 0; i--) {
        const struct mpi_request *request = request_find(call, handles[i]);
        list->pml[i] = request != NULL ? request->operation.pml : NULL;
        if (request != NULL) {
            list->first_active = i;
            list->first_complete = list->pml[i] == NULL ? i : list->first_complete;
        }
    }
}

static void list_close(struct request_list *list)
{
    if (list->pml != list->few) {
        free(list->pml);
    }
}

/* Completes one request, and returns whether it did or there was none to complete. */
static bool complete_any(struct mpi_call *call, int count, MPI_Request *handles, bool wait,
                         int *index, MPI_Status *status)
{
    struct request_list list;
    list_open(&list, call, count, handles);
    bool done = true;
    size_t found;
    *index = list.first_complete;
    if (list.first_active == MPI_UNDEFINED) {
        status_set_empty(status);
    } else if (*index == MPI_UNDEFINED && wait) {
        *index = (int)pml_wait_any(list.pml, (size_t)count);
    } else if (*index == MPI_UNDEFINED) {
        done = pml_test_any(list.pml, (size_t)count, &found);
        *index = done ? (int)found : MPI_UNDEFINED;
    }
    list_close(&list);
    if (*index != MPI_UNDEFINED) {
        request_finish(call, &handles[*index], status);
    }
    return done;
}

static void wait_for_all(const struct mpi_call *call, int count, const MPI_Request *handles)
{
    struct request_list list;
    list_open(&list, call, count, handles);
    if (list.first_active != MPI_UNDEFINED) {
        pml_wait_all(list.pml, (size_t)count);
    }
    list_close(&list);
}

static bool check_distinct(struct mpi_call *call, int count, const MPI_Request *handles)
{
    int checked = 0;
    for (; checked < count; checked++) {
        struct mpi_request *request = request_find(call, handles[checked]);
        if (request != NULL && request->listed) {
            break;
        }
        if (request != NULL) {
            request->listed = true;
        }
    }
    for (int i = 0; i < checked; i++) {
        if (handles[i] != MPI_REQUEST_NULL) {
            request_find(call, handles[i])->listed = false;
        }
    }
    return checked == count ||
           mpi_fail(call, MPI_ERR_REQUEST,
                    "requests[%d] repeats an earlier entry, but each may be listed only once",
                    checked);
}

/* The statuses get error codes only if one of the requests fails. */
static void finish_all(struct mpi_call *call, int count, MPI_Request *handles, MPI_Status *statuses)
{
    bool ignored = statuses == MPI_STATUSES_IGNORE;
    int coded = 0;
    for (int i = 0; i < count; i++) {
        bool succeeded = request_finish(call, &handles[i], ignored ? statuses : &statuses[i]);
        for (; !ignored && call->error != MPI_SUCCESS && coded <= i; coded++) {
            statuses[coded].MPI_ERROR = coded < i || succeeded ? MPI_SUCCESS : call->error;
        }
    }
    if (call->error != MPI_SUCCESS) {
        call->error = MPI_ERR_IN_STATUS;
    }
}

/* ---- The calls. ---- */

int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_WAIT);
    record_request(&call, request);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && request != NULL && check_requests(&call, 1, request)) {
        wait_for_all(&call, 1, request);
        request_finish(&call, request, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Wait);

int PMPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
    MPI_CALL(call, CALL_MPI_WAITALL);
    record_requests(&call, count, requests);
    mpi_record_pointer(&call, statuses, count > 0);
    if (mpi_begin(&call) && check_requests(&call, count, requests) &&
        check_distinct(&call, count, requests)) {
        wait_for_all(&call, count, requests);
        finish_all(&call, count, requests, statuses);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Waitall);

int PMPI_Waitany(int count, MPI_Request *requests, int *index, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_WAITANY);
    record_requests(&call, count, requests);
    mpi_record_pointer(&call, index, true);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && check_requests(&call, count, requests)) {
        complete_any(&call, count, requests, true, index, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Waitany);

int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_TEST);
    record_request(&call, request);
    mpi_record_pointer(&call, flag, true);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && request != NULL && check_requests(&call, 1, request)) {
        int index;
        *flag = complete_any(&call, 1, request, false, &index, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Test);

int PMPI_Testany(int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_TESTANY);
    record_requests(&call, count, requests);
    mpi_record_pointer(&call, index, true);
    mpi_record_pointer(&call, flag, true);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && check_requests(&call, count, requests)) {
        *flag = complete_any(&call, count, requests, false, index, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Testany);

static bool check_freeable(struct mpi_call *call, MPI_Request handle)
{
    const struct mpi_request *request = request_find(call, handle);
    if (request == NULL) {
        return mpi_fail_handle(call, MPI_ERR_REQUEST, "request", handle,
                               "a request that has not been completed");
    }
    return request->operation.kind != OPERATION_COLLECTIVE ||
           mpi_fail(call, MPI_ERR_REQUEST,
                    "request belongs to a collective, which must be completed instead of freed");
}

int PMPI_Request_free(MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_REQUEST_FREE);
    record_request(&call, request);
    if (mpi_begin(&call) && request != NULL && check_freeable(&call, *request)) {
        struct mpi_operation operation = request_take(&call, request);
        if (operation.pml != NULL) {
            pml_request_release(operation.pml, NULL);
        }
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Request_free);
