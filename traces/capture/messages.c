/* Sends, receives and probes. */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "traces/capture/handles.h"

static int64_t add_data(struct recorder *recorder, const void *buffer, int count,
                        MPI_Datatype datatype)
{
    handles_add_buffer(recorder, buffer);
    recorder_add(recorder, count);
    return count * handles_add_datatype(recorder, datatype);
}

static void note_sent(struct recorder *recorder, int64_t bytes)
{
    if (recorder != NULL && bytes >= 0) {
        struct capture_head *head = recorder->log.head;
        head->last_send_bytes = (uint64_t)bytes;
        head->largest_send_bytes = max_size(head->largest_send_bytes, (size_t)bytes);
    }
}

/* A transfer with MPI_PROC_NULL is left out, and its request counts as null. */
static struct recorder *begin_transfer(enum call_kind kind, const void *caller, const void *buffer,
                                       int count, MPI_Datatype datatype, int peer, int tag,
                                       MPI_Comm comm, bool makes_request)
{
    struct recorder *recorder = recorder_enter(kind, caller);
    if (recorder == NULL || peer == MPI_PROC_NULL) {
        return recorder;
    }
    struct handle team = handles_add_comm(recorder, comm);
    int64_t bytes = add_data(recorder, buffer, count, datatype);
    bool sends = kind != CALL_MPI_RECV && kind != CALL_MPI_IRECV && kind != CALL_MPI_RECV_INIT;
    handles_add_peer(recorder, peer, tag);
    handles_note_envelope(recorder, &team, peer, tag, sends);
    if (sends) {
        note_sent(recorder, bytes);
    }
    recorder->makes_request = makes_request;
    recorder_commit(recorder);
    return recorder;
}

/* ---- Sends. ---- */

#define BLOCKING_SEND(function, kind) \
    int function(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, \
                 MPI_Comm comm) \
    { \
        struct recorder *recorder = \
            begin_transfer(kind, CALLER, buf, count, datatype, dest, tag, comm, false); \
        return recorder_leave(recorder, ONWARD(function)(buf, count, datatype, dest, tag, comm)); \
    }

BLOCKING_SEND(MPI_Send, CALL_MPI_SEND)
BLOCKING_SEND(MPI_Ssend, CALL_MPI_SSEND)
BLOCKING_SEND(MPI_Bsend, CALL_MPI_BSEND)
BLOCKING_SEND(MPI_Rsend, CALL_MPI_RSEND)

static struct handle describe_send(enum call_kind kind, bool lasts)
{
    return (struct handle){.persistent = lasts,
                           .inactive = lasts,
                           .buffered = kind == CALL_MPI_IBSEND || kind == CALL_MPI_BSEND_INIT};
}

#define REQUESTED_SEND(function, kind, lasts) \
    int function(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, \
                 MPI_Comm comm, MPI_Request *request) \
    { \
        struct recorder *recorder = \
            begin_transfer(kind, CALLER, buf, count, datatype, dest, tag, comm, true); \
        int code = ONWARD(function)(buf, count, datatype, dest, tag, comm, request); \
        return handles_leave_with_request(recorder, code, request, describe_send(kind, lasts)); \
    }

REQUESTED_SEND(MPI_Isend, CALL_MPI_ISEND, false)
REQUESTED_SEND(MPI_Issend, CALL_MPI_ISSEND, false)
REQUESTED_SEND(MPI_Ibsend, CALL_MPI_IBSEND, false)
REQUESTED_SEND(MPI_Irsend, CALL_MPI_IRSEND, false)
REQUESTED_SEND(MPI_Send_init, CALL_MPI_SEND_INIT, true)
REQUESTED_SEND(MPI_Ssend_init, CALL_MPI_SSEND_INIT, true)
REQUESTED_SEND(MPI_Bsend_init, CALL_MPI_BSEND_INIT, true)
REQUESTED_SEND(MPI_Rsend_init, CALL_MPI_RSEND_INIT, true)

int MPI_Buffer_attach(void *buffer, int size)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_BUFFER_ATTACH, CALLER);
    handles_add_buffer(recorder, buffer);
    recorder_add(recorder, size);
    recorder_commit(recorder);
    return recorder_leave(recorder, ONWARD(MPI_Buffer_attach)(buffer, size));
}

int MPI_Buffer_detach(void *buffer, int *size)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_BUFFER_DETACH, CALLER);
    recorder_commit(recorder);
    return recorder_leave(recorder, ONWARD(MPI_Buffer_detach)(buffer, size));
}

/* ---- Receives. ---- */

static bool is_wildcard(int source, int tag)
{
    return source != MPI_PROC_NULL && (source == MPI_ANY_SOURCE || tag == MPI_ANY_TAG);
}

static MPI_Status *visible(MPI_Status *status, MPI_Status *own)
{
    return status != MPI_STATUS_IGNORE ? status : own;
}

static int leave_receive(struct recorder *recorder, int code, int source, int tag,
                         const MPI_Status *status)
{
    int64_t wildcard = is_wildcard(source, tag) ? handles_next_wildcard(recorder) : 0;
    if (code == MPI_SUCCESS) {
        handles_matched(recorder, wildcard, status);
    }
    return recorder_leave(recorder, code);
}

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    MPI_Status own, *seen = visible(status, &own);
    struct recorder *recorder =
        begin_transfer(CALL_MPI_RECV, CALLER, buf, count, datatype, source, tag, comm, false);
    int code = ONWARD(MPI_Recv)(buf, count, datatype, source, tag, comm, seen);
    return leave_receive(recorder, code, source, tag, seen);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    struct recorder *recorder =
        begin_transfer(CALL_MPI_IRECV, CALLER, buf, count, datatype, source, tag, comm, true);
    struct handle details = handles_describe_receive(source, tag, false);
    int code = ONWARD(MPI_Irecv)(buf, count, datatype, source, tag, comm, request);
    return handles_leave_with_request(recorder, code, request, details);
}

int MPI_Recv_init(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    struct recorder *recorder =
        begin_transfer(CALL_MPI_RECV_INIT, CALLER, buf, count, datatype, source, tag, comm, true);
    struct handle details = handles_describe_receive(source, tag, true);
    int code = ONWARD(MPI_Recv_init)(buf, count, datatype, source, tag, comm, request);
    return handles_leave_with_request(recorder, code, request, details);
}

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status)
{
    MPI_Status own, *seen = visible(status, &own);
    struct recorder *recorder = recorder_enter(CALL_MPI_SENDRECV, CALLER);
    handles_add_comm(recorder, comm);
    note_sent(recorder, add_data(recorder, sendbuf, sendcount, sendtype));
    handles_add_peer(recorder, dest, sendtag);
    add_data(recorder, recvbuf, recvcount, recvtype);
    handles_add_peer(recorder, source, recvtag);
    recorder_commit(recorder);
    int code = ONWARD(MPI_Sendrecv)(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                                    recvtype, source, recvtag, comm, seen);
    return leave_receive(recorder, code, source, recvtag, seen);
}

int MPI_Sendrecv_replace(void *buf, int count, MPI_Datatype datatype, int dest, int sendtag,
                         int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    MPI_Status own, *seen = visible(status, &own);
    struct recorder *recorder = recorder_enter(CALL_MPI_SENDRECV_REPLACE, CALLER);
    handles_add_comm(recorder, comm);
    note_sent(recorder, add_data(recorder, buf, count, datatype));
    handles_add_peer(recorder, dest, sendtag);
    handles_add_peer(recorder, source, recvtag);
    recorder_commit(recorder);
    int code = ONWARD(MPI_Sendrecv_replace)(buf, count, datatype, dest, sendtag, source, recvtag,
                                            comm, seen);
    return leave_receive(recorder, code, source, recvtag, seen);
}

/* ---- Probes. ---- */

static struct recorder *enter_probe(enum call_kind kind, const void *caller, int source, int tag,
                                    MPI_Comm comm)
{
    struct recorder *recorder = source != MPI_PROC_NULL ? recorder_enter(kind, caller) : NULL;
    struct handle team = handles_add_comm(recorder, comm);
    handles_add_peer(recorder, source, tag);
    handles_note_envelope(recorder, &team, source, tag, false);
    return recorder;
}

int MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    MPI_Status own, *seen = visible(status, &own);
    struct recorder *recorder = enter_probe(CALL_MPI_PROBE, CALLER, source, tag, comm);
    recorder_commit(recorder);
    int code = ONWARD(MPI_Probe)(source, tag, comm, seen);
    if (code == MPI_SUCCESS) {
        recorder_found(recorder, 0, seen->MPI_SOURCE, seen->MPI_TAG);
    }
    return recorder_leave(recorder, code);
}

static int leave_poll(struct recorder *recorder, int code, const int *flag,
                      const MPI_Status *status)
{
    if (code == MPI_SUCCESS && *flag) {
        recorder_commit(recorder);
        recorder_found(recorder, 0, status->MPI_SOURCE, status->MPI_TAG);
    } else if (code == MPI_SUCCESS) {
        recorder_commit_failed_poll(recorder);
    }
    return recorder_leave(recorder, code);
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    MPI_Status own, *seen = visible(status, &own);
    struct recorder *recorder = enter_probe(CALL_MPI_IPROBE, CALLER, source, tag, comm);
    return leave_poll(recorder, ONWARD(MPI_Iprobe)(source, tag, comm, flag, seen), flag, seen);
}

/* ---- Matched probes and receives. Those of MPI_PROC_NULL are left out. ---- */

static void name_message(struct recorder *recorder, const MPI_Message *message)
{
    if (recorder != NULL && recorder->name == NULL) {
        handles_define(
            HANDLE_MESSAGE,
            (struct handle){.key = KEY(*message), handles_next_name(recorder, HANDLE_MESSAGE)});
    }
}

int MPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    MPI_Status own, *seen = visible(status, &own);
    struct recorder *recorder = enter_probe(CALL_MPI_MPROBE, CALLER, source, tag, comm);
    recorder_commit(recorder);
    int code = ONWARD(MPI_Mprobe)(source, tag, comm, message, seen);
    if (code == MPI_SUCCESS) {
        recorder_found(recorder, 0, seen->MPI_SOURCE, seen->MPI_TAG);
        name_message(recorder, message);
    }
    return recorder_leave(recorder, code);
}

int MPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                MPI_Status *status)
{
    MPI_Status own, *seen = visible(status, &own);
    struct recorder *recorder = enter_probe(CALL_MPI_IMPROBE, CALLER, source, tag, comm);
    int code = ONWARD(MPI_Improbe)(source, tag, comm, flag, message, seen);
    if (code == MPI_SUCCESS && *flag) {
        name_message(recorder, message);
    }
    return leave_poll(recorder, code, flag, seen);
}

static struct recorder *begin_matched(enum call_kind kind, const void *caller, const void *buffer,
                                      int count, MPI_Datatype datatype, const MPI_Message *message)
{
    struct recorder *recorder = recorder_enter(kind, caller);
    if (recorder == NULL || message == NULL || *message == MPI_MESSAGE_NO_PROC) {
        return recorder;
    }
    struct handle *probed = handles_take(HANDLE_MESSAGE, KEY(*message));
    if (probed == NULL) {
        recorder_give_up(recorder);
    } else {
        recorder_add(recorder, handles_recorded_name(recorder, HANDLE_MESSAGE, probed->name));
    }
    free(probed);
    add_data(recorder, buffer, count, datatype);
    recorder->makes_request = kind == CALL_MPI_IMRECV;
    recorder_commit(recorder);
    return recorder;
}

int MPI_Mrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message, MPI_Status *status)
{
    struct recorder *recorder =
        begin_matched(CALL_MPI_MRECV, CALLER, buf, count, datatype, message);
    return recorder_leave(recorder, ONWARD(MPI_Mrecv)(buf, count, datatype, message, status));
}

int MPI_Imrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
               MPI_Request *request)
{
    struct recorder *recorder =
        begin_matched(CALL_MPI_IMRECV, CALLER, buf, count, datatype, message);
    int code = ONWARD(MPI_Imrecv)(buf, count, datatype, message, request);
    return handles_leave_with_request(recorder, code, request, (struct handle){0});
}
