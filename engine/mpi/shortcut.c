#include "engine/mpi/shortcut.h"

#include "engine/base/gate.h"
#include "engine/mpi/request.h"

enum {
    MOST_DIRECTIONS = 2,
    ARGUMENTS_PER_DIRECTION = 4
};

enum mpi_shortcuts mpi_shortcuts_choose(void)
{
    const struct job *job = &gate_place()->board->job;
    if (job->trace_fd >= 0 || job->params.explore.synchronous_sends) {
        return SHORTCUTS_NONE;
    }
    return gate_only_watches() ? SHORTCUTS_BARE : SHORTCUTS_RECORDED;
}

/* As the frame would give them: no flags, the communicator, and then each direction. */
SLOW_PATH static void begin_with_arguments(enum call_kind kind, const struct mpi_plain *directions,
                                           size_t count, const void *return_address)
{
    int64_t arguments[2 + MOST_DIRECTIONS * ARGUMENTS_PER_DIRECTION];
    const void *places[MOST_DIRECTIONS];
    int64_t *next = arguments;
    *next++ = 0;
    *next++ = directions->comm->object.name;
    for (size_t i = 0; i < count; i++) {
        places[i] = directions[i].message.base;
        *next++ = directions[i].count;
        *next++ = directions[i].datatype;
        *next++ = directions[i].message.peer;
        *next++ = directions[i].message.tag;
    }
    gate_call_begin(kind, return_address, arguments, (size_t)(next - arguments), places, count);
}

/* Returns whether the gate only watches. */
static inline bool begin(enum call_kind kind, const struct mpi_plain *directions, size_t count,
                         const void *return_address)
{
    bool bare = mpi_current()->shortcuts == SHORTCUTS_BARE;
    if (bare) {
        gate_call_begin_bare(kind, return_address);
    } else {
        begin_with_arguments(kind, directions, count, return_address);
    }
    return bare;
}

int mpi_shortcut_send(const struct mpi_plain *out, const void *return_address)
{
    bool bare = begin(CALL_MPI_SEND, out, 1, return_address);
    if (!bare || !pml_send_directly(&out->message)) {
        pml_finish(pml_isend(&out->message, PML_STANDARD), NULL);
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

int mpi_shortcut_recv(const struct mpi_plain *in, MPI_Status *status, const void *return_address)
{
    MPI_Comm comm = in->comm->object.handle; /* Another thread may free it meanwhile. */
    struct pml_status result;
    bool bare = begin(CALL_MPI_RECV, in, 1, return_address);
    if (!bare || !pml_recv_directly(&in->message, &result)) {
        pml_finish(pml_irecv(&in->message), &result);
    }
    return end_receive(&result, comm, status);
}

int mpi_shortcut_sendrecv(const struct mpi_plain both[2], MPI_Status *status,
                          const void *return_address)
{
    MPI_Comm comm = both->comm->object.handle;
    struct pml_status result;
    bool bare = begin(CALL_MPI_SENDRECV, both, 2, return_address);
    struct pml_request *requests[] = {pml_irecv(&both[1].message), NULL};
    if (!bare || !pml_send_directly(&both[0].message)) {
        requests[1] = pml_isend(&both[0].message, PML_STANDARD);
    }
    pml_wait_all(requests, 2);
    if (requests[1] != NULL) {
        pml_request_release(requests[1], NULL);
    }
    pml_request_release(requests[0], &result);
    return end_receive(&result, comm, status);
}
