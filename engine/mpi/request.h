/* Requests and statuses. */
#ifndef HANGAR_MPI_REQUEST_H
#define HANGAR_MPI_REQUEST_H

#include "engine/coll/coll.h"
#include "engine/mpi/call.h"

enum mpi_operation_kind {
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_COLLECTIVE
};

/* Something that has been started. */
struct mpi_operation {
    enum mpi_operation_kind kind;
    struct pml_request *pml; /* NULL with MPI_PROC_NULL, which is complete at once. */
    struct coll_schedule *schedule;
};

void mpi_requests_init(struct mpi *mpi);
void mpi_requests_fini(struct mpi *mpi);

/* On the call's communicator. */
MPI_Request mpi_request_create(struct mpi_call *call, struct mpi_operation operation);

/* Releases an operation that has completed, and raises its error if it has one. */
bool mpi_operation_finish(struct mpi_call *call, struct mpi_operation operation,
                          MPI_Status *status);

/* Leaves MPI_ERROR alone, as the standard asks. `status` may be MPI_STATUS_IGNORE. */
void mpi_status_set(MPI_Status *status, int source, int tag, size_t bytes);
size_t mpi_status_bytes(const MPI_Status *status);

#endif
