#include "engine/mpi/comm.h"
#include "engine/mpi/datatype.h"
#include "engine/mpi/request.h"

/* One direction of a call, as the program gave it. */
struct transfer {
    struct mpi_data data;
    int peer, tag;
    struct coll_buffer buffer; /* Once checked. */
};

static void record_transfer(struct mpi_call *call, const struct transfer *transfer)
{
    mpi_record_data(call, transfer->data);
    mpi_record(call, transfer->peer);
    mpi_record(call, transfer->tag);
}

static bool check_send(struct mpi_call *call, struct transfer *send, const char *tag_name)
{
    return mpi_check_data(call, send->data, &send->buffer) &&
           (send->peer == MPI_PROC_NULL ||
            mpi_check_rank(call, MPI_ERR_RANK, "dest", send->peer, ", or MPI_PROC_NULL")) &&
           mpi_check_tag(call, tag_name, send->tag);
}

static bool check_pattern(struct mpi_call *call, int source, int tag, const char *tag_name)
{
    if (source != MPI_PROC_NULL && source != MPI_ANY_SOURCE &&
        !mpi_check_rank(call, MPI_ERR_RANK, "source", source,
                        ", MPI_ANY_SOURCE or MPI_PROC_NULL")) {
        return false;
    }
    return tag >= 0 || tag == MPI_ANY_TAG ||
           mpi_fail(call, MPI_ERR_TAG, "%s is %d, but must be 0 or more, or MPI_ANY_TAG", tag_name,
                    tag);
}

static bool check_receive(struct mpi_call *call, struct transfer *receive, const char *tag_name)
{
    return mpi_check_data(call, receive->data, &receive->buffer) &&
           check_pattern(call, receive->peer, receive->tag, tag_name);
}

static int32_t pml_source(int source)
{
    return source == MPI_ANY_SOURCE ? PML_ANY : source;
}

static int32_t pml_tag(int tag)
{
    return tag == MPI_ANY_TAG ? PML_ANY : tag;
}

static struct pml_message message_of(const struct mpi_call *call, const struct transfer *transfer)
{
    return (struct pml_message){.comm = call->comm->team.comm,
                                .base = transfer->buffer.base,
                                .bytes =
                                    transfer->buffer.count * transfer->buffer.type->packed_bytes,
                                .layout = transfer->buffer.type->layout,
                                .peer = pml_source(transfer->peer),
                                .tag = pml_tag(transfer->tag)};
}

static struct mpi_operation start_send(const struct mpi_call *call, const struct transfer *send,
                                       enum pml_send_mode mode)
{
    struct pml_message message = message_of(call, send);
    return (struct mpi_operation){.kind = OPERATION_SEND,
                                  .pml = send->peer != MPI_PROC_NULL ? pml_isend(&message, mode)
                                                                     : NULL};
}

static struct mpi_operation start_receive(const struct mpi_call *call,
                                          const struct transfer *receive)
{
    struct pml_message message = message_of(call, receive);
    return (struct mpi_operation){.kind = OPERATION_RECEIVE,
                                  .pml =
                                      receive->peer != MPI_PROC_NULL ? pml_irecv(&message) : NULL};
}

static void complete(struct mpi_call *call, struct mpi_operation operation, MPI_Status *status)
{
    if (operation.pml != NULL) {
        pml_wait_all(&operation.pml, 1);
    }
    mpi_operation_finish(call, operation, status);
}

/* ---- Sends. ---- */

static int send_and_wait(struct mpi_call *call, MPI_Comm comm, struct transfer *send,
                         enum pml_send_mode mode)
{
    mpi_record_comm(call, comm);
    record_transfer(call, send);
    if (mpi_begin(call) && check_send(call, send, "tag")) {
        complete(call, start_send(call, send, mode), MPI_STATUS_IGNORE);
    }
    return mpi_end(call);
}

static int send_with_request(struct mpi_call *call, MPI_Comm comm, struct transfer *send,
                             enum pml_send_mode mode, MPI_Request *request)
{
    mpi_record_comm(call, comm);
    record_transfer(call, send);
    mpi_record_pointer(call, request, true);
    if (mpi_begin(call) && check_send(call, send, "tag")) {
        *request = mpi_request_create(call, start_send(call, send, mode));
    }
    return mpi_end(call);
}

int PMPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_SEND);
    struct transfer send = {{buf, count, datatype, &mpi_plain_names}, dest, .tag = tag};
    return send_and_wait(&call, comm, &send, PML_STANDARD);
}
MPI_ALIAS(MPI_Send);

int PMPI_Ssend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_SSEND);
    struct transfer send = {{buf, count, datatype, &mpi_plain_names}, dest, .tag = tag};
    return send_and_wait(&call, comm, &send, PML_SYNCHRONOUS);
}
MPI_ALIAS(MPI_Ssend);

int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_ISEND);
    struct transfer send = {{buf, count, datatype, &mpi_plain_names}, dest, .tag = tag};
    return send_with_request(&call, comm, &send, PML_STANDARD, request);
}
MPI_ALIAS(MPI_Isend);

int PMPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_ISSEND);
    struct transfer send = {{buf, count, datatype, &mpi_plain_names}, dest, .tag = tag};
    return send_with_request(&call, comm, &send, PML_SYNCHRONOUS, request);
}
MPI_ALIAS(MPI_Issend);

/* ---- Receives. ---- */

int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_RECV);
    struct transfer receive = {{buf, count, datatype, &mpi_plain_names}, source, .tag = tag};
    mpi_record_comm(&call, comm);
    record_transfer(&call, &receive);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && check_receive(&call, &receive, "tag")) {
        complete(&call, start_receive(&call, &receive), status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Recv);

int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IRECV);
    struct transfer receive = {{buf, count, datatype, &mpi_plain_names}, source, .tag = tag};
    mpi_record_comm(&call, comm);
    record_transfer(&call, &receive);
    mpi_record_pointer(&call, request, true);
    if (mpi_begin(&call) && check_receive(&call, &receive, "tag")) {
        *request = mpi_request_create(&call, start_receive(&call, &receive));
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Irecv);

int PMPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                  void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                  MPI_Comm comm, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_SENDRECV);
    struct transfer send = {{sendbuf, sendcount, sendtype, &mpi_send_names}, dest, .tag = sendtag};
    struct transfer receive = {
        {recvbuf, recvcount, recvtype, &mpi_recv_names}, source, .tag = recvtag};
    mpi_record_comm(&call, comm);
    record_transfer(&call, &send);
    record_transfer(&call, &receive);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && check_send(&call, &send, "sendtag") &&
        check_receive(&call, &receive, "recvtag")) {
        struct mpi_operation receiving = start_receive(&call, &receive);
        struct mpi_operation sending = start_send(&call, &send, PML_STANDARD);
        pml_wait_all((struct pml_request *[]){receiving.pml, sending.pml}, 2);
        mpi_operation_finish(&call, sending, MPI_STATUS_IGNORE);
        mpi_operation_finish(&call, receiving, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Sendrecv);

/* ---- Probes. ---- */

static bool probe(const struct mpi_call *call, int source, int tag, bool wait, MPI_Status *status)
{
    struct pml_comm *comm = call->comm->team.comm;
    struct pml_status found = {.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};
    if (source != MPI_PROC_NULL) {
        if (wait) {
            pml_probe(comm, pml_source(source), pml_tag(tag), &found);
        } else if (!pml_iprobe(comm, pml_source(source), pml_tag(tag), &found)) {
            return false;
        }
    }
    mpi_status_set(status, found.source, found.tag, found.bytes);
    return true;
}

int PMPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_PROBE);
    mpi_record_comm(&call, comm);
    mpi_record(&call, source);
    mpi_record(&call, tag);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && check_pattern(&call, source, tag, "tag")) {
        probe(&call, source, tag, true, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Probe);

int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_IPROBE);
    mpi_record_comm(&call, comm);
    mpi_record(&call, source);
    mpi_record(&call, tag);
    mpi_record_pointer(&call, flag, true);
    mpi_record_pointer(&call, status, true);
    if (mpi_begin(&call) && check_pattern(&call, source, tag, "tag")) {
        *flag = probe(&call, source, tag, false, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Iprobe);
