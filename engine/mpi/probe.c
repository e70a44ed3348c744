/* Probes, and the messages that matched probes take. */
#include "engine/mpi/comm.h"
#include "engine/mpi/point_to_point.h"

struct mpi_message {
    struct object object;
    struct pml_arrival *arrival;
    struct mpi_transfer receive; /* All but its buffer. */
    MPI_Comm comm;
    MPI_Errhandler handler; /* For when `comm` has been freed. */
};

const struct object_class mpi_message_class = {
    .bytes = sizeof(struct mpi_message),
    .null_handle = MPI_MESSAGE_NULL,
    .handle_bits = 0xb0000000,
    .error = MPI_ERR_REQUEST,
    .plural = "matched messages",
    .expected = "a message that a matched probe took, and that has not been received",
};

static MPI_Message message_create(struct mpi_call *call, struct pml_arrival *arrival,
                                  struct mpi_transfer receive)
{
    lock_acquire(&call->mpi->lock);
    struct mpi_message *message = object_create(&call->mpi->objects[OBJECT_MESSAGE]);
    message->handler = call->comm->handler;
    lock_release(&call->mpi->lock);
    message->arrival = arrival;
    message->receive = receive;
    message->comm = call->comm_handle;
    return message->object.handle;
}

/* `message` is NULL unless the probe is a matched one. */
static bool probe(struct mpi_call *call, int source, int tag, bool wait, MPI_Message *message,
                  MPI_Status *status)
{
    struct mpi_transfer receive = mpi_transfer_on(call->comm, TRANSFER_RECEIVE, source, tag);
    struct pml_message pattern = mpi_transfer_message(&receive);
    struct pml_arrival *arrival = NULL, **taken = message != NULL ? &arrival : NULL;
    struct pml_status found = {.source = MPI_PROC_NULL + receive.first_peer, .tag = MPI_ANY_TAG};
    if (source != MPI_PROC_NULL && wait) {
        pml_mprobe(pattern.comm, pattern.peer, pattern.tag, &found, taken);
    } else if (source != MPI_PROC_NULL &&
               !pml_improbe(pattern.comm, pattern.peer, pattern.tag, &found, taken)) {
        return false;
    }
    receive.peer = found.source - receive.first_peer;
    receive.tag = found.tag;
    mpi_status_set(status, receive.peer, receive.tag, found.bytes);
    if (message != NULL) {
        *message = arrival != NULL ? message_create(call, arrival, receive) : MPI_MESSAGE_NO_PROC;
    }
    return true;
}

/* The status is the last of a probe's pointers. */
static bool begin_probe(struct mpi_call *call, int source, int tag, MPI_Comm comm,
                        const MPI_Status *status)
{
    mpi_record_comm(call, comm);
    mpi_record(call, source);
    mpi_record(call, tag);
    mpi_record_pointer(call, status, true);
    return mpi_begin(call) && mpi_check_pattern(call, source, tag, "tag");
}

int PMPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_PROBE);
    if (begin_probe(&call, source, tag, comm, status)) {
        probe(&call, source, tag, true, NULL, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Probe);

int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_IPROBE);
    mpi_record_pointer(&call, flag, true);
    if (begin_probe(&call, source, tag, comm, status)) {
        *flag = probe(&call, source, tag, false, NULL, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Iprobe);

int PMPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_MPROBE);
    mpi_record_pointer(&call, message, true);
    if (begin_probe(&call, source, tag, comm, status)) {
        probe(&call, source, tag, true, message, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Mprobe);

int PMPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                 MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_IMPROBE);
    mpi_record_pointer(&call, flag, true);
    mpi_record_pointer(&call, message, true);
    if (begin_probe(&call, source, tag, comm, status)) {
        *message = MPI_MESSAGE_NULL;
        *flag = probe(&call, source, tag, false, message, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Improbe);

/* ---- Receiving what was taken. ---- */

static struct mpi_operation receive_taken(struct mpi_call *call, MPI_Message *handle,
                                          struct coll_buffer buffer)
{
    struct mpi_message *message = mpi_find(call->mpi, OBJECT_MESSAGE, *handle);
    struct mpi_operation operation = {.kind = OPERATION_RECEIVE};
    if (message != NULL) {
        message->receive.buffer = buffer;
        struct pml_message whole = mpi_transfer_message(&message->receive);
        operation.pml = pml_irecv_taken(&whole, message->arrival);
        operation.first_source = message->receive.first_peer;
        mpi_object_destroy(call, OBJECT_MESSAGE, handle);
    }
    *handle = MPI_MESSAGE_NULL;
    return operation;
}

/* `last` is the call's status or request. */
static bool begin_receiving(struct mpi_call *call, struct mpi_data data, const MPI_Message *handle,
                            const void *last, struct coll_buffer *buffer)
{
    MPI_Message value = mpi_record_handle_at(call, OBJECT_MESSAGE, handle);
    const struct mpi_message *message = mpi_find(call->mpi, OBJECT_MESSAGE, value);
    mpi_record_data(call, data);
    mpi_record_pointer(call, last, true);
    if (message != NULL) {
        call->comm_handle = message->comm;
        call->last_handler = message->handler;
    }
    return mpi_begin(call) &&
           (value == MPI_MESSAGE_NO_PROC ||
            mpi_check_object(call, OBJECT_MESSAGE, "message", value) != NULL) &&
           mpi_check_data(call, data, buffer);
}

int PMPI_Mrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
               MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_MRECV);
    struct coll_buffer buffer;
    if (begin_receiving(&call, (struct mpi_data){buf, count, datatype, &mpi_plain_names}, message,
                        status, &buffer)) {
        mpi_operation_complete(&call, receive_taken(&call, message, buffer), status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Mrecv);

int PMPI_Imrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
                MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IMRECV);
    struct coll_buffer buffer;
    if (begin_receiving(&call, (struct mpi_data){buf, count, datatype, &mpi_plain_names}, message,
                        request, &buffer)) {
        *request = mpi_request_create(&call, receive_taken(&call, message, buffer));
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Imrecv);
