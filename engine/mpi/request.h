/* Operations that have been started, and the requests that stand for them. */
#ifndef HANGAR_MPI_REQUEST_H
#define HANGAR_MPI_REQUEST_H

#include "engine/coll/coll.h"
#include "engine/mpi/call.h"

enum mpi_operation_kind {
    OPERATION_NONE, /* A persistent request between two uses. */
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_COLLECTIVE,
    OPERATION_GENERALISED
};

struct mpi_operation {
    enum mpi_operation_kind kind;
    struct pml_request *pml; /* NULL when complete at once: with MPI_PROC_NULL, or buffered. */
    struct coll_schedule *schedule;
    int32_t first_source; /* The PML's number for source 0. */
    bool cancelled;
};

enum mpi_transfer_mode {
    TRANSFER_STANDARD,
    TRANSFER_SYNCHRONOUS,
    TRANSFER_BUFFERED,
    TRANSFER_RECEIVE
};

/* A send or a receive whose arguments have been checked. */
struct mpi_transfer {
    enum mpi_transfer_mode mode;
    struct coll_buffer buffer;
    struct pml_comm *comm;
    int32_t first_peer; /* The PML's number for peer 0. */
    int peer, tag;
};

struct mpi_generalised {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
    bool completed, freed; /* Under the handle lock. */
};

struct mpi_request {
    struct object object;
    struct mpi_operation operation;
    struct mpi_holds holds;
    MPI_Comm comm;
    MPI_Errhandler handler; /* For when `comm` has been freed. */
    bool listed;            /* While a call looks for a request that it was given twice. */
    bool persistent;
    union {
        struct mpi_transfer transfer; /* Of a persistent request. It holds its communicator. */
        struct mpi_generalised generalised;
    };
};

/* ---- Operations. ---- */

bool mpi_transfer_start(struct mpi_call *call, const struct mpi_transfer *transfer,
                        struct mpi_operation *operation);
struct pml_message mpi_transfer_message(const struct mpi_transfer *transfer);

/* Raises the error of a receive that was too small. Always false. */
bool mpi_fail_truncated(struct mpi_call *call, const struct pml_status *result,
                        int32_t first_source);

/* Releases an operation that has completed, and raises its error if it has one. */
bool mpi_operation_finish(struct mpi_call *call, struct mpi_operation operation,
                          MPI_Status *status);

/* Waits for it first. */
void mpi_operation_complete(struct mpi_call *call, struct mpi_operation operation,
                            MPI_Status *status);

/* ---- Requests. ---- */

/* On the call's communicator. It takes over the call's datatypes. */
MPI_Request mpi_request_create(struct mpi_call *call, struct mpi_operation operation);

static inline struct mpi_request *mpi_request_find(const struct mpi_call *call, MPI_Request handle)
{
    return mpi_find(call->mpi, OBJECT_REQUEST, handle);
}

void mpi_record_requests(struct mpi_call *call, int count, const MPI_Request *handles);

/* For a request that has completed, or is null or inactive. The first also frees it, or makes it
 * inactive. */
bool mpi_request_finish(struct mpi_call *call, MPI_Request *handle, MPI_Status *status);
void mpi_request_peek(struct mpi_call *call, MPI_Request handle, MPI_Status *status);

/* ---- Generalised requests: each runs the program's callback of that name. ---- */

bool mpi_generalised_query(struct mpi_call *call, const struct mpi_request *request,
                           MPI_Status *status);
void mpi_generalised_cancel(struct mpi_call *call, const struct mpi_request *request);

/* Frees the request, now or when the program completes it. */
bool mpi_generalised_free(struct mpi_call *call, struct mpi_request *request);

/* ---- Statuses, any of which may be MPI_STATUS_IGNORE. ---- */

/* Leaves MPI_ERROR alone, as the standard asks. */
void mpi_status_set(MPI_Status *status, int source, int tag, size_t bytes);
void mpi_status_set_empty(MPI_Status *status);
void mpi_status_set_cancelled(MPI_Status *status, bool cancelled);

#endif
