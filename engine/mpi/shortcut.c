#include "engine/mpi/shortcut.h"

#include "engine/base/gate.h"
#include "engine/mpi/request.h"

const struct mpi_comm *mpi_shortcut_comm(MPI_Comm handle)
{
    const struct mpi *mpi = mpi_current();
    if (mpi == NULL || !mpi->takes_shortcuts) {
        return NULL;
    }
    const struct mpi_comm *comm = mpi_find(mpi, OBJECT_COMM, handle);
    return comm != NULL && comm->team.comm != NULL && comm->remote == NULL ? comm : NULL;
}

int mpi_shortcut_send(const struct pml_message *message, const void *return_address)
{
    gate_call_begin_bare(CALL_MPI_SEND, return_address);
    if (!pml_send_now(message)) {
        pml_finish(pml_isend(message, PML_STANDARD), NULL);
    }
    gate_call_end();
    return MPI_SUCCESS;
}

/* An error needs the frame after all. */
SLOW_PATH static int end_truncated(const struct pml_status *result, MPI_Comm comm)
{
    struct mpi_call call;
    mpi_open(&call, (enum call_kind)gate_thread_record()->call, NULL);
    call.comm_handle = comm;
    mpi_fail_truncated(&call, result, 0);
    return mpi_end(&call);
}

static inline int end_receive(const struct pml_status *result, MPI_Comm comm, MPI_Status *status)
{
    mpi_status_set(status, result->source, result->tag, result->bytes);
    if (result->error != HANGAR_OK) {
        return end_truncated(result, comm);
    }
    gate_call_end();
    return MPI_SUCCESS;
}

int mpi_shortcut_recv(const struct pml_message *message, MPI_Comm comm, MPI_Status *status,
                      const void *return_address)
{
    struct pml_status result;
    gate_call_begin_bare(CALL_MPI_RECV, return_address);
    pml_finish(pml_irecv(message), &result);
    return end_receive(&result, comm, status);
}

int mpi_shortcut_sendrecv(const struct pml_message *out, const struct pml_message *in,
                          MPI_Comm comm, MPI_Status *status, const void *return_address)
{
    struct pml_status result;
    gate_call_begin_bare(CALL_MPI_SENDRECV, return_address);
    struct pml_request *requests[] = {pml_irecv(in), NULL};
    if (!pml_send_now(out)) {
        requests[1] = pml_isend(out, PML_STANDARD);
    }
    pml_wait_all(requests, 2);
    if (requests[1] != NULL) {
        pml_request_release(requests[1], NULL);
    }
    pml_request_release(requests[0], &result);
    return end_receive(&result, comm, status);
}
