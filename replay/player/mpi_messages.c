/* Plays sends, receives, probes and the completion of requests. */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/player/mpi_play.h"

struct transfer {
    struct span span;
    int count, peer, tag;
};

static struct transfer take_transfer(struct play *play)
{
    struct transfer transfer;
    transfer.span = play_data(play, 1, &transfer.count);
    transfer.peer = play_int(play);
    transfer.tag = play_int(play);
    return transfer;
}

static void *ignored_status(const struct play *play, int number)
{
    return play_pointer(play, number, MPI_STATUS_IGNORE);
}

static bool play_transfer(struct play *play)
{
    struct transfer transfer = take_transfer(play);
    void *buffer = play_buffer(play, 0, transfer.span);
    int count = transfer.count, peer = transfer.peer, tag = transfer.tag;
    MPI_Datatype type = transfer.span.datatype;
    MPI_Request created = MPI_REQUEST_NULL, *request = play_pointer(play, 0, &created);
    switch (play->call->kind) {
    case CALL_MPI_SEND:
        MPI_Send(buffer, count, type, peer, tag, play->comm);
        break;
    case CALL_MPI_SSEND:
        MPI_Ssend(buffer, count, type, peer, tag, play->comm);
        break;
    case CALL_MPI_ISEND:
        MPI_Isend(buffer, count, type, peer, tag, play->comm, request);
        break;
    case CALL_MPI_ISSEND:
        MPI_Issend(buffer, count, type, peer, tag, play->comm, request);
        break;
    case CALL_MPI_RECV:
        MPI_Recv(buffer, count, type, peer, tag, play->comm, ignored_status(play, 0));
        break;
    case CALL_MPI_IRECV:
        MPI_Irecv(buffer, count, type, peer, tag, play->comm, request);
        break;
    default:
        return false;
    }
    play_created(play, OBJECT_REQUEST, created);
    return true;
}

static void play_sendrecv(struct play *play)
{
    struct transfer send = take_transfer(play);
    struct transfer recv = take_transfer(play);
    void *buffers[2];
    play_buffers(play, send.span, recv.span, buffers);
    MPI_Sendrecv(buffers[0], send.count, send.span.datatype, send.peer, send.tag, buffers[1],
                 recv.count, recv.span.datatype, recv.peer, recv.tag, play->comm,
                 ignored_status(play, 0));
}

static void play_probe(struct play *play)
{
    int source = play_int(play);
    int tag = play_int(play), flag;
    if (play->call->kind == CALL_MPI_PROBE) {
        MPI_Probe(source, tag, play->comm, ignored_status(play, 0));
    } else {
        MPI_Iprobe(source, tag, play->comm, play_pointer(play, 0, &flag), ignored_status(play, 1));
    }
}

bool play_point_to_point(struct play *play)
{
    play_comm(play);
    switch (play->call->kind) {
    case CALL_MPI_SENDRECV:
        play_sendrecv(play);
        return true;
    case CALL_MPI_PROBE:
    case CALL_MPI_IPROBE:
        play_probe(play);
        return true;
    default:
        return play_transfer(play);
    }
}

/* ---- Completion. ---- */

static void play_on_one(struct play *play)
{
    int64_t recorded = *play->next++;
    MPI_Request handle = play_handle(play, OBJECT_REQUEST, recorded);
    MPI_Request *request = play_pointer(play, 0, &handle);
    int flag;
    if (play->call->kind == CALL_MPI_WAIT) {
        MPI_Wait(request, ignored_status(play, 1));
    } else if (play->call->kind == CALL_MPI_TEST) {
        MPI_Test(request, play_pointer(play, 1, &flag), ignored_status(play, 2));
    } else if (recorded != CALL_OBJECT_NULL && handle == MPI_REQUEST_NULL) {
        /* An unforced test has completed it early. Freeing nothing would be an error, so a call
         * that does nothing takes this one's turn. */
        MPI_Wait(&handle, MPI_STATUS_IGNORE);
    } else {
        MPI_Request_free(request);
    }
    play_released(play, OBJECT_REQUEST, recorded, handle);
}

static void complete_many(const struct play *play, int count, MPI_Request *requests)
{
    int index, flag;
    if (play->call->kind == CALL_MPI_WAITALL) {
        MPI_Waitall(count, requests, ignored_status(play, 1));
    } else if (play->call->kind == CALL_MPI_WAITANY) {
        MPI_Waitany(count, requests, play_pointer(play, 1, &index), ignored_status(play, 2));
    } else {
        MPI_Testany(count, requests, play_pointer(play, 1, &index), play_pointer(play, 2, &flag),
                    ignored_status(play, 3));
    }
}

static bool play_on_many(struct play *play)
{
    int count = play_int(play);
    int64_t length = *play->next++;
    if (length != (count < 0 || play_has(play, CALL_NULL_POINTER) ? 0 : count)) {
        return false;
    }
    MPI_Request *handles = memory_zeroed((size_t)length, sizeof *handles);
    for (int64_t i = 0; i < length; i++) {
        handles[i] = play_handle(play, OBJECT_REQUEST, play->next[i]);
    }
    complete_many(play, count, play_pointer(play, 0, handles));
    for (int64_t i = 0; i < length; i++) {
        play_released(play, OBJECT_REQUEST, play->next[i], handles[i]);
    }
    free(handles);
    return true;
}

bool play_completion(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_WAIT:
    case CALL_MPI_TEST:
    case CALL_MPI_REQUEST_FREE:
        play_on_one(play);
        return true;
    default:
        return play_on_many(play);
    }
}
