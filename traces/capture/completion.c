/* Waits, tests, and the other calls that take requests.
 *
 * A call holds its requests out of the table while it runs. So it tells apart those that share a
 * handle, and a handle that the library frees may be given to another thread at once. */
#include <stdlib.h>

#include "traces/capture/handles.h"
#include "traces/capture/order.h"

struct batch {
    struct recorder *recorder;
    int count;
    struct handle **held; /* NULL for a null request, and for one that has gone. */
    MPI_Status *statuses;
    bool any_active;
};

static bool is_active(const struct handle *request)
{
    return request != NULL && request->name != 0 && !request->inactive;
}

static void hold(struct batch *batch, int index, MPI_Request handle, bool inactive_too)
{
    struct handle *request = NULL;
    if (handle != MPI_REQUEST_NULL &&
        (request = handles_take(HANDLE_REQUEST, KEY(handle))) == NULL) {
        recorder_give_up(batch->recorder);
        batch->any_active = true;
    }
    if (request != NULL) {
        order_follow(batch->recorder, request->last_thread);
        request->last_thread = batch->recorder->thread;
    }
    bool named = is_active(request) || (inactive_too && request != NULL && request->name != 0);
    recorder_add(batch->recorder,
                 named ? handles_recorded_name(batch->recorder, HANDLE_REQUEST, request->name) : 0);
    if (named) {
        batch->recorder->envelope = request->envelope;
        batch->recorder->envelope.known &= !batch->any_active;
    }
    batch->any_active |= named;
    batch->held[index] = request;
}

static bool takes_array(enum call_kind kind)
{
    return kind != CALL_MPI_WAIT && kind != CALL_MPI_TEST && kind != CALL_MPI_START &&
           kind != CALL_MPI_CANCEL && kind != CALL_MPI_REQUEST_FREE &&
           kind != CALL_MPI_REQUEST_GET_STATUS;
}

/* `batch.statuses` is what to pass to the library: the program's own, if it has any. */
static struct batch enter(enum call_kind kind, const void *caller, int count,
                          const MPI_Request *requests, MPI_Status *statuses)
{
    struct batch batch = {count > 0 && requests != NULL ? recorder_enter(kind, caller) : NULL,
                          .statuses = statuses};
    if (batch.recorder == NULL) {
        return batch;
    }
    batch.count = count;
    batch.held = (struct handle **)recorder_scratch(
        batch.recorder, (size_t)count * (sizeof(void *) + sizeof(MPI_Status)));
    batch.statuses = statuses != MPI_STATUS_IGNORE ? statuses : (MPI_Status *)(batch.held + count);
    if (takes_array(kind)) {
        recorder_add(batch.recorder, count);
        recorder_add(batch.recorder, count);
    }
    bool inactive_too =
        kind == CALL_MPI_START || kind == CALL_MPI_STARTALL || kind == CALL_MPI_REQUEST_FREE;
    for (int i = 0; i < count; i++) {
        hold(&batch, i, requests[i], inactive_too);
    }
    return batch;
}

static void commit(const struct batch *batch)
{
    if (batch->any_active) {
        recorder_commit(batch->recorder);
    }
}

static void note_match(const struct batch *batch, int index, const MPI_Status *status)
{
    const struct handle *request = batch->held[index];
    int cancelled = 0;
    if (is_active(request) && request->wildcard != 0 &&
        PMPI_Test_cancelled(status, &cancelled) == MPI_SUCCESS && !cancelled) {
        handles_matched(batch->recorder, request->wildcard, status);
    }
}

static void complete(const struct batch *batch, int index, const MPI_Status *status)
{
    note_match(batch, index, status);
    if (batch->held[index] != NULL) {
        handles_end_request(batch->recorder, batch->held[index]);
    }
}

static void complete_all(const struct batch *batch)
{
    for (int i = 0; i < batch->count; i++) {
        complete(batch, i, &batch->statuses[i]);
    }
}

/* The library has nulled the handles of those that are gone. */
static int leave(const struct batch *batch, const MPI_Request *requests, int code)
{
    for (int i = batch->count; i-- > 0;) {
        if (batch->held[i] != NULL && requests[i] == MPI_REQUEST_NULL) {
            handles_end_request(batch->recorder, batch->held[i]);
            free(batch->held[i]);
        } else if (batch->held[i] != NULL) {
            handles_put_back(HANDLE_REQUEST, batch->held[i]);
        }
    }
    return recorder_leave(batch->recorder, code);
}

/* Records that a wait or test for any, or for some, gave these. One that gave only requests that a
 * replay does without is taken back. */
static void complete_chosen(const struct batch *batch, const int *indices, int count)
{
    int left = 0;
    for (int i = 0; i < count; i++) {
        left += is_active(batch->held[indices[i]]);
    }
    if (left == 0 && batch->any_active) {
        recorder_retract(batch->recorder);
    }
    for (int i = 0; i < count; i++) {
        if (is_active(batch->held[indices[i]])) {
            recorder_found(batch->recorder, indices[i], --left, 0);
        }
        complete(batch, indices[i], &batch->statuses[i]);
    }
}

/* ---- Waits. ---- */

static bool succeeded(const struct batch *batch, int code)
{
    return batch->recorder != NULL && code == MPI_SUCCESS;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    struct batch batch = enter(CALL_MPI_WAIT, CALLER, 1, request, status);
    commit(&batch);
    int code = ONWARD(MPI_Wait)(request, batch.statuses);
    if (succeeded(&batch, code)) {
        complete_all(&batch);
    }
    return leave(&batch, request, code);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    struct batch batch = enter(CALL_MPI_WAITALL, CALLER, count, requests, statuses);
    commit(&batch);
    int code = ONWARD(MPI_Waitall)(count, requests, batch.statuses);
    if (succeeded(&batch, code)) {
        complete_all(&batch);
    }
    return leave(&batch, requests, code);
}

int MPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    struct batch batch = enter(CALL_MPI_WAITANY, CALLER, count, requests, status);
    commit(&batch);
    int code = ONWARD(MPI_Waitany)(count, requests, index, batch.statuses);
    if (succeeded(&batch, code)) {
        complete_chosen(&batch, index, *index != MPI_UNDEFINED);
    }
    return leave(&batch, requests, code);
}

int MPI_Waitsome(int count, MPI_Request requests[], int *outcount, int indices[],
                 MPI_Status statuses[])
{
    struct batch batch = enter(CALL_MPI_WAITSOME, CALLER, count, requests, statuses);
    commit(&batch);
    int code = ONWARD(MPI_Waitsome)(count, requests, outcount, indices, batch.statuses);
    if (succeeded(&batch, code)) {
        complete_chosen(&batch, indices, *outcount != MPI_UNDEFINED ? *outcount : 0);
    }
    return leave(&batch, requests, code);
}

/* ---- Tests. They are logged when they have returned. ---- */

static bool commit_test(const struct batch *batch, bool found)
{
    if (found) {
        commit(batch);
    } else if (batch->any_active) {
        recorder_commit_failed_poll(batch->recorder);
    }
    return found;
}

static int leave_test_of_all(const struct batch *batch, const MPI_Request *requests, int code,
                             const int *flag)
{
    if (succeeded(batch, code) && commit_test(batch, *flag)) {
        if (batch->any_active) {
            recorder_found(batch->recorder, 0, 0, 0);
        }
        complete_all(batch);
    }
    return leave(batch, requests, code);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    struct batch batch = enter(CALL_MPI_TEST, CALLER, 1, request, status);
    return leave_test_of_all(&batch, request, ONWARD(MPI_Test)(request, flag, batch.statuses),
                             flag);
}

int MPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    struct batch batch = enter(CALL_MPI_TESTALL, CALLER, count, requests, statuses);
    int code = ONWARD(MPI_Testall)(count, requests, flag, batch.statuses);
    return leave_test_of_all(&batch, requests, code, flag);
}

int MPI_Testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    struct batch batch = enter(CALL_MPI_TESTANY, CALLER, count, requests, status);
    int code = ONWARD(MPI_Testany)(count, requests, index, flag, batch.statuses);
    if (succeeded(&batch, code) && commit_test(&batch, *flag)) {
        complete_chosen(&batch, index, *index != MPI_UNDEFINED);
    }
    return leave(&batch, requests, code);
}

int MPI_Testsome(int count, MPI_Request requests[], int *outcount, int indices[],
                 MPI_Status statuses[])
{
    struct batch batch = enter(CALL_MPI_TESTSOME, CALLER, count, requests, statuses);
    int code = ONWARD(MPI_Testsome)(count, requests, outcount, indices, batch.statuses);
    if (succeeded(&batch, code) && commit_test(&batch, *outcount != 0)) {
        complete_chosen(&batch, indices, *outcount != MPI_UNDEFINED ? *outcount : 0);
    }
    return leave(&batch, requests, code);
}

int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    struct batch batch = enter(CALL_MPI_REQUEST_GET_STATUS, CALLER, 1, &request, status);
    int code = ONWARD(MPI_Request_get_status)(request, flag, batch.statuses);
    if (succeeded(&batch, code) && commit_test(&batch, *flag) && batch.any_active) {
        recorder_found(batch.recorder, 0, 0, 0);
        note_match(&batch, 0, batch.statuses);
    }
    return leave(&batch, &request, code);
}

/* ---- Starting, cancelling and freeing. ---- */

static void start_all(const struct batch *batch)
{
    commit(batch);
    for (int i = 0; i < batch->count; i++) {
        if (batch->held[i] != NULL) {
            handles_start_request(batch->recorder, batch->held[i]);
        }
    }
}

static int settle_buffered(const struct batch *batch, int code)
{
    for (int i = 0; succeeded(batch, code) && i < batch->count; i++) {
        if (batch->held[i] != NULL && batch->held[i]->buffered) {
            handles_settle_buffered(batch->recorder, batch->held[i]);
        }
    }
    return code;
}

int MPI_Start(MPI_Request *request)
{
    struct batch batch = enter(CALL_MPI_START, CALLER, 1, request, MPI_STATUS_IGNORE);
    start_all(&batch);
    return leave(&batch, request, settle_buffered(&batch, ONWARD(MPI_Start)(request)));
}

/* A replay cannot start a null request, so those that it does without are left out of the list. */
static void drop_null_names(struct recorder *recorder)
{
    enum {
        FIRST_NAME = 3 /* After the flags, the count and the array's length. */
    };
    size_t kept = FIRST_NAME;
    for (size_t i = FIRST_NAME; i < recorder->argument_count; i++) {
        if (recorder->arguments[i] != 0) {
            recorder->arguments[kept++] = recorder->arguments[i];
        }
    }
    recorder->argument_count = kept;
    recorder->arguments[1] = recorder->arguments[2] = (int64_t)kept - FIRST_NAME;
}

int MPI_Startall(int count, MPI_Request requests[])
{
    struct batch batch = enter(CALL_MPI_STARTALL, CALLER, count, requests, MPI_STATUS_IGNORE);
    if (batch.recorder != NULL) {
        drop_null_names(batch.recorder);
    }
    start_all(&batch);
    return leave(&batch, requests, settle_buffered(&batch, ONWARD(MPI_Startall)(count, requests)));
}

/* Both libraries settle the cancelling of a receive at once. */
int MPI_Cancel(MPI_Request *request)
{
    struct batch batch = enter(CALL_MPI_CANCEL, CALLER, 1, request, MPI_STATUS_IGNORE);
    commit(&batch);
    int code = ONWARD(MPI_Cancel)(request);
    if (succeeded(&batch, code) && is_active(batch.held[0])) {
        int done = 0, cancelled = 0;
        if (PMPI_Request_get_status(*request, &done, batch.statuses) == MPI_SUCCESS && done) {
            PMPI_Test_cancelled(batch.statuses, &cancelled);
        }
        recorder_outcome(batch.recorder, cancelled ? OUTCOME_FOUND : OUTCOME_NOTHING_FOUND,
                         (int64_t[]){!cancelled}, 1);
    }
    return leave(&batch, request, code);
}

int MPI_Request_free(MPI_Request *request)
{
    struct batch batch = enter(CALL_MPI_REQUEST_FREE, CALLER, 1, request, MPI_STATUS_IGNORE);
    commit(&batch);
    return leave(&batch, request, ONWARD(MPI_Request_free)(request));
}
