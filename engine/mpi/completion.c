/* Waits and tests. A test that finds nothing takes no lock and changes nothing. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/mpi/request.h"

/* ---- The requests that a call was given. ---- */

struct request_list {
    int first_active;   /* MPI_UNDEFINED when all are null or inactive. */
    int first_complete; /* Of those that never reached the PML; or MPI_UNDEFINED. */
    struct pml_request **pml;
    struct pml_request *few[16];
};

static bool check_requests(struct mpi_call *call, int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        if (handles[i] != MPI_REQUEST_NULL && mpi_request_find(call, handles[i]) == NULL) {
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
        const struct mpi_request *request = mpi_request_find(call, handles[i]);
        list->pml[i] = request != NULL ? request->operation.pml : NULL;
        if (request != NULL && request->operation.kind != OPERATION_NONE) {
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
        mpi_status_set_empty(status);
    } else if (*index == MPI_UNDEFINED && wait) {
        *index = (int)pml_wait_any(list.pml, (size_t)count);
    } else if (*index == MPI_UNDEFINED) {
        done = pml_test_any(list.pml, (size_t)count, &found);
        *index = done ? (int)found : MPI_UNDEFINED;
    }
    list_close(&list);
    if (*index != MPI_UNDEFINED) {
        mpi_request_finish(call, &handles[*index], status);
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
        struct mpi_request *request = mpi_request_find(call, handles[checked]);
        if (request != NULL && request->listed) {
            break;
        }
        if (request != NULL) {
            request->listed = true;
        }
    }
    for (int i = 0; i < checked; i++) {
        if (handles[i] != MPI_REQUEST_NULL) {
            mpi_request_find(call, handles[i])->listed = false;
        }
    }
    return checked == count ||
           mpi_fail(call, MPI_ERR_REQUEST,
                    "requests[%d] repeats an earlier entry, but each may be listed only once",
                    checked);
}

/* Finishes the requests that `indices` lists, or the first `count` if that is NULL. The statuses
 * get error codes only if one of the requests fails. */
static void finish_each(struct mpi_call *call, int count, MPI_Request *handles, const int *indices,
                        MPI_Status *statuses)
{
    bool ignored = statuses == MPI_STATUSES_IGNORE;
    int coded = 0;
    for (int i = 0; i < count; i++) {
        bool succeeded = mpi_request_finish(call, &handles[indices != NULL ? indices[i] : i],
                                            ignored ? statuses : &statuses[i]);
        for (; !ignored && call->error != MPI_SUCCESS && coded <= i; coded++) {
            statuses[coded].MPI_ERROR = coded < i || succeeded ? MPI_SUCCESS : call->error;
        }
    }
    if (call->error != MPI_SUCCESS) {
        call->error = MPI_ERR_IN_STATUS;
    }
}

static bool test_all(const struct mpi_call *call, int count, const MPI_Request *handles)
{
    struct request_list list;
    list_open(&list, call, count, handles);
    bool done = pml_test_all(list.pml, (size_t)count);
    list_close(&list);
    return done;
}

/* Those that were complete from the start are listed last, and there is no waiting beside them. */
static int list_some(const struct mpi_call *call, const struct request_list *list, int count,
                     const MPI_Request *handles, bool wait, int *indices)
{
    int running = 0, listed = 0;
    for (int i = 0; i < count; i++) {
        running += list->pml[i] != NULL;
    }
    if (running > 0) {
        listed = (int)pml_complete_some(list->pml, (size_t)count,
                                        wait && list->first_complete == MPI_UNDEFINED, indices);
    }
    for (int i = 0; list->first_complete != MPI_UNDEFINED && i < count && listed < count; i++) {
        const struct mpi_request *request = mpi_request_find(call, handles[i]);
        if (request != NULL && request->operation.kind != OPERATION_NONE && list->pml[i] == NULL) {
            indices[listed++] = i;
        }
    }
    return listed;
}

static void complete_some(struct mpi_call *call, int count, MPI_Request *handles, int *outcount,
                          int *indices, MPI_Status *statuses)
{
    mpi_record_requests(call, count, handles);
    mpi_record_pointer(call, outcount, true);
    mpi_record_pointer(call, indices, count > 0);
    mpi_record_pointer(call, statuses, count > 0);
    if (!mpi_begin(call) || !check_requests(call, count, handles) ||
        !check_distinct(call, count, handles)) {
        return;
    }
    struct request_list list;
    list_open(&list, call, count, handles);
    *outcount =
        list.first_active == MPI_UNDEFINED
            ? MPI_UNDEFINED
            : list_some(call, &list, count, handles, call->kind == CALL_MPI_WAITSOME, indices);
    list_close(&list);
    finish_each(call, *outcount, handles, indices, statuses);
}

/* ---- The calls. ---- */

int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_WAIT);
    mpi_record_handle_at(&call, OBJECT_REQUEST, request);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && request != NULL && check_requests(&call, 1, request)) {
        wait_for_all(&call, 1, request);
        mpi_request_finish(&call, request, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Wait);

int PMPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
    MPI_CALL(call, CALL_MPI_WAITALL);
    mpi_record_requests(&call, count, requests);
    mpi_record_pointer(&call, statuses, count > 0);
    if (mpi_begin(&call) && check_requests(&call, count, requests) &&
        check_distinct(&call, count, requests)) {
        wait_for_all(&call, count, requests);
        finish_each(&call, count, requests, NULL, statuses);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Waitall);

int PMPI_Waitany(int count, MPI_Request *requests, int *index, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_WAITANY);
    mpi_record_requests(&call, count, requests);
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
    mpi_record_handle_at(&call, OBJECT_REQUEST, request);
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
    mpi_record_requests(&call, count, requests);
    mpi_record_pointer(&call, index, true);
    mpi_record_pointer(&call, flag, true);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && check_requests(&call, count, requests)) {
        *flag = complete_any(&call, count, requests, false, index, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Testany);

int PMPI_Testall(int count, MPI_Request *requests, int *flag, MPI_Status *statuses)
{
    MPI_CALL(call, CALL_MPI_TESTALL);
    mpi_record_requests(&call, count, requests);
    mpi_record_pointer(&call, flag, true);
    mpi_record_pointer(&call, statuses, count > 0);
    if (mpi_begin(&call) && check_requests(&call, count, requests) &&
        check_distinct(&call, count, requests)) {
        *flag = test_all(&call, count, requests);
        finish_each(&call, *flag ? count : 0, requests, NULL, statuses);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Testall);

int PMPI_Waitsome(int count, MPI_Request *requests, int *outcount, int *indices,
                  MPI_Status *statuses)
{
    MPI_CALL(call, CALL_MPI_WAITSOME);
    complete_some(&call, count, requests, outcount, indices, statuses);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Waitsome);

int PMPI_Testsome(int count, MPI_Request *requests, int *outcount, int *indices,
                  MPI_Status *statuses)
{
    MPI_CALL(call, CALL_MPI_TESTSOME);
    complete_some(&call, count, requests, outcount, indices, statuses);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Testsome);

int PMPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_REQUEST_GET_STATUS);
    mpi_record_object(&call, OBJECT_REQUEST, request);
    mpi_record_pointer(&call, flag, true);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && check_requests(&call, 1, &request)) {
        *flag = test_all(&call, 1, &request);
        if (*flag) {
            mpi_request_peek(&call, request, status);
        }
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Request_get_status);
