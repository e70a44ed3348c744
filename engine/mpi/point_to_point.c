#include "engine/mpi/point_to_point.h"

#include "engine/base/gate.h"
#include "engine/mpi/background.h"
#include "engine/mpi/shortcut.h"

/* ---- Transfers. ---- */

struct mpi_transfer mpi_transfer_on(const struct mpi_comm *comm, enum mpi_transfer_mode mode,
                                    int peer, int tag)
{
    return (struct mpi_transfer){
        mode, {NULL, 0, &coll_byte}, comm->team.comm, comm->team.remote_first, peer, tag};
}

struct pml_message mpi_transfer_message(const struct mpi_transfer *transfer)
{
    return (struct pml_message){
        .comm = transfer->comm,
        .base = transfer->buffer.base,
        .bytes = buffer_bytes(transfer->buffer),
        .layout = transfer->buffer.type->layout,
        .peer = transfer->peer == MPI_ANY_SOURCE ? PML_ANY : transfer->first_peer + transfer->peer,
        .tag = transfer->tag == MPI_ANY_TAG ? PML_ANY : transfer->tag};
}

bool mpi_transfer_start(struct mpi_call *call, const struct mpi_transfer *transfer,
                        struct mpi_operation *operation)
{
    struct pml_message message = mpi_transfer_message(transfer);
    bool receives = transfer->mode == TRANSFER_RECEIVE, null = transfer->peer == MPI_PROC_NULL;
    if (!null && transfer->mode == TRANSFER_BUFFERED && !mpi_buffered_send(call, transfer)) {
        return false;
    }
    *operation = (struct mpi_operation){receives ? OPERATION_RECEIVE : OPERATION_SEND,
                                        .first_source = transfer->first_peer};
    if (!null && receives) {
        operation->pml = pml_irecv(&message);
    } else if (!null && transfer->mode != TRANSFER_BUFFERED) {
        bool synchronous = transfer->mode == TRANSFER_SYNCHRONOUS ||
                           (call->arguments[0] & CALL_UNRETURNED_SEND) != 0 ||
                           gate_place()->board->job.params.explore.synchronous_sends;
        operation->pml = pml_isend(&message, synchronous ? PML_SYNCHRONOUS : PML_STANDARD);
    }
    return true;
}

/* ---- Arguments. ---- */

/* One direction of a call, as the program gave it. */
struct arguments {
    enum mpi_transfer_mode mode;
    struct mpi_data data;
    int peer, tag;
};

static void record_transfer(struct mpi_call *call, const struct arguments *given)
{
    mpi_record_data(call, given->data);
    mpi_record(call, given->peer);
    mpi_record(call, given->tag);
}

bool mpi_check_pattern(struct mpi_call *call, int source, int tag, const char *tag_name)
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

static bool check_transfer(struct mpi_call *call, const struct arguments *given,
                           const char *tag_name, struct mpi_transfer *transfer)
{
    *transfer = mpi_transfer_on(call->comm, given->mode, given->peer, given->tag);
    if (!mpi_check_data(call, given->data, &transfer->buffer)) {
        return false;
    }
    if (given->mode == TRANSFER_RECEIVE) {
        return mpi_check_pattern(call, given->peer, given->tag, tag_name);
    }
    return (given->peer == MPI_PROC_NULL ||
            mpi_check_rank(call, MPI_ERR_RANK, "dest", given->peer, ", or MPI_PROC_NULL")) &&
           mpi_check_tag(call, tag_name, given->tag);
}

static bool begin_transfer(struct mpi_call *call, MPI_Comm comm, const struct arguments *given,
                           struct mpi_transfer *transfer)
{
    mpi_record_comm(call, comm);
    record_transfer(call, given);
    return mpi_begin(call) && check_transfer(call, given, "tag", transfer);
}

/* ---- Blocking. A ready send is a standard one in every form. ---- */

static void transfer_and_wait(struct mpi_call *call, MPI_Comm comm, const struct arguments *given,
                              MPI_Status *status)
{
    struct mpi_transfer transfer;
    struct mpi_operation operation;
    if (begin_transfer(call, comm, given, &transfer) &&
        mpi_transfer_start(call, &transfer, &operation)) {
        mpi_operation_complete(call, operation, status);
    }
}

int PMPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    struct mpi_plain plain;
    if (mpi_is_plain(mpi_shortcut_comm(comm), buf, count, datatype, dest, tag, &plain)) {
        return mpi_shortcut_send(&plain, __builtin_return_address(0));
    }
    MPI_CALL(call, CALL_MPI_SEND);
    struct arguments given = {
        TRANSFER_STANDARD, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    transfer_and_wait(&call, comm, &given, MPI_STATUS_IGNORE);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Send);

int PMPI_Ssend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_SSEND);
    struct arguments given = {
        TRANSFER_SYNCHRONOUS, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    transfer_and_wait(&call, comm, &given, MPI_STATUS_IGNORE);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Ssend);

int PMPI_Bsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_BSEND);
    struct arguments given = {
        TRANSFER_BUFFERED, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    transfer_and_wait(&call, comm, &given, MPI_STATUS_IGNORE);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Bsend);

int PMPI_Rsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_RSEND);
    struct arguments given = {
        TRANSFER_STANDARD, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    transfer_and_wait(&call, comm, &given, MPI_STATUS_IGNORE);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Rsend);

int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Status *status)
{
    struct mpi_plain plain;
    if (status != NULL &&
        mpi_is_plain(mpi_shortcut_comm(comm), buf, count, datatype, source, tag, &plain)) {
        return mpi_shortcut_recv(&plain, status, __builtin_return_address(0));
    }
    MPI_CALL(call, CALL_MPI_RECV);
    struct arguments given = {
        TRANSFER_RECEIVE, {buf, count, datatype, &mpi_plain_names}, source, tag};
    mpi_record_pointer(&call, status, true);
    transfer_and_wait(&call, comm, &given, status);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Recv);

static void exchange(struct mpi_call *call, const struct mpi_transfer *send,
                     const struct mpi_transfer *receive, MPI_Status *status)
{
    struct mpi_operation receiving = {0}, sending = {0};
    mpi_transfer_start(call, receive, &receiving);
    mpi_transfer_start(call, send, &sending);
    pml_wait_all((struct pml_request *[]){receiving.pml, sending.pml}, 2);
    mpi_operation_finish(call, sending, MPI_STATUS_IGNORE);
    mpi_operation_finish(call, receiving, status);
}

int PMPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                  void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                  MPI_Comm comm, MPI_Status *status)
{
    const struct mpi_comm *usable = mpi_shortcut_comm(comm);
    struct mpi_plain both[2];
    if (status != NULL && sendbuf != recvbuf &&
        mpi_is_plain(usable, sendbuf, sendcount, sendtype, dest, sendtag, &both[0]) &&
        mpi_is_plain(usable, recvbuf, recvcount, recvtype, source, recvtag, &both[1])) {
        return mpi_shortcut_sendrecv(both, status, __builtin_return_address(0));
    }
    MPI_CALL(call, CALL_MPI_SENDRECV);
    struct arguments out = {
        TRANSFER_STANDARD, {sendbuf, sendcount, sendtype, &mpi_send_names}, dest, sendtag};
    struct arguments in = {
        TRANSFER_RECEIVE, {recvbuf, recvcount, recvtype, &mpi_recv_names}, source, recvtag};
    mpi_record_comm(&call, comm);
    record_transfer(&call, &out);
    record_transfer(&call, &in);
    mpi_record_pointer(&call, status, true);
    struct mpi_transfer send, receive;
    if (mpi_begin(&call) && check_transfer(&call, &out, "sendtag", &send) &&
        check_transfer(&call, &in, "recvtag", &receive)) {
        exchange(&call, &send, &receive, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Sendrecv);

int PMPI_Sendrecv_replace(void *buf, int count, MPI_Datatype datatype, int dest, int sendtag,
                          int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    MPI_CALL(call, CALL_MPI_SENDRECV_REPLACE);
    struct arguments out = {
        TRANSFER_STANDARD, {buf, count, datatype, &mpi_plain_names}, dest, sendtag};
    struct arguments in = {TRANSFER_RECEIVE, out.data, source, recvtag};
    mpi_record_comm(&call, comm);
    record_transfer(&call, &out);
    mpi_record(&call, source);
    mpi_record(&call, recvtag);
    mpi_record_pointer(&call, status, true);
    struct mpi_transfer send, receive;
    if (mpi_begin(&call) && check_transfer(&call, &out, "sendtag", &send) &&
        check_transfer(&call, &in, "recvtag", &receive)) {
        send.buffer =
            coll_buffer_create(buffer_bytes(receive.buffer), &coll_byte, &call.scratch[0]);
        coll_copy(receive.buffer, send.buffer);
        exchange(&call, &send, &receive, status);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Sendrecv_replace);

/* ---- Non-blocking. ---- */

static void transfer_with_request(struct mpi_call *call, MPI_Comm comm,
                                  const struct arguments *given, MPI_Request *request)
{
    struct mpi_transfer transfer;
    struct mpi_operation operation;
    mpi_record_pointer(call, request, true);
    if (begin_transfer(call, comm, given, &transfer) &&
        mpi_transfer_start(call, &transfer, &operation)) {
        *request = mpi_request_create(call, operation);
    }
}

int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_ISEND);
    struct arguments given = {
        TRANSFER_STANDARD, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    transfer_with_request(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Isend);

int PMPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_ISSEND);
    struct arguments given = {
        TRANSFER_SYNCHRONOUS, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    transfer_with_request(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Issend);

int PMPI_Ibsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IBSEND);
    struct arguments given = {
        TRANSFER_BUFFERED, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    transfer_with_request(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Ibsend);

int PMPI_Irsend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IRSEND);
    struct arguments given = {
        TRANSFER_STANDARD, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    transfer_with_request(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Irsend);

int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_IRECV);
    struct arguments given = {
        TRANSFER_RECEIVE, {buf, count, datatype, &mpi_plain_names}, source, tag};
    transfer_with_request(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Irecv);

/* ---- Persistent. ---- */

static void create_persistent(struct mpi_call *call, MPI_Comm comm, const struct arguments *given,
                              MPI_Request *request)
{
    struct mpi_transfer transfer;
    mpi_record_pointer(call, request, true);
    if (begin_transfer(call, comm, given, &transfer)) {
        pml_comm_hold(transfer.comm);
        *request = mpi_request_create(call, (struct mpi_operation){.kind = OPERATION_NONE});
        struct mpi_request *created = mpi_request_find(call, *request);
        created->persistent = true;
        created->transfer = transfer;
    }
}

int PMPI_Send_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_SEND_INIT);
    struct arguments given = {
        TRANSFER_STANDARD, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    create_persistent(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Send_init);

int PMPI_Ssend_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                    MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_SSEND_INIT);
    struct arguments given = {
        TRANSFER_SYNCHRONOUS, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    create_persistent(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Ssend_init);

int PMPI_Bsend_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                    MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_BSEND_INIT);
    struct arguments given = {
        TRANSFER_BUFFERED, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    create_persistent(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Bsend_init);

int PMPI_Rsend_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                    MPI_Comm comm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_RSEND_INIT);
    struct arguments given = {
        TRANSFER_STANDARD, {buf, count, datatype, &mpi_plain_names}, dest, tag};
    create_persistent(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Rsend_init);

int PMPI_Recv_init(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_RECV_INIT);
    struct arguments given = {
        TRANSFER_RECEIVE, {buf, count, datatype, &mpi_plain_names}, source, tag};
    create_persistent(&call, comm, &given, request);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Recv_init);
