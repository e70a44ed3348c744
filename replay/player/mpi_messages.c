/* Plays sends, receives, probes and the completion of requests. */
#include "replay/player/mpi_play.h"

static void *buffer_of(const struct play *play)
{
    return play_buffer(play, 0, play_data(play, 1));
}

static void play_send(const struct play *play, __typeof__(MPI_Send) *function)
{
    function(buffer_of(play), play_in(play, 1), play_in(play, 2), play_in(play, 3),
             play_in(play, 4), play_in(play, 0));
}

static void play_isend(struct play *play, __typeof__(MPI_Isend) *function)
{
    function(buffer_of(play), play_in(play, 1), play_in(play, 2), play_in(play, 3),
             play_in(play, 4), play_in(play, 0), play_out(play, 0));
}

static void play_sendrecv(struct play *play)
{
    void *buffers[2];
    play_buffers(play, play_data(play, 1), play_data(play, 5), buffers);
    MPI_Sendrecv(buffers[0], play_in(play, 1), play_in(play, 2), play_in(play, 3), play_in(play, 4),
                 buffers[1], play_in(play, 5), play_in(play, 6), play_in(play, 7), play_in(play, 8),
                 play_in(play, 0), play_ignored_status(play, 0));
}

static bool play_any_send(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_SEND:
        play_send(play, MPI_Send);
        return true;
    case CALL_MPI_SSEND:
        play_send(play, MPI_Ssend);
        return true;
    case CALL_MPI_BSEND:
        play_send(play, MPI_Bsend);
        return true;
    case CALL_MPI_RSEND:
        play_send(play, MPI_Rsend);
        return true;
    case CALL_MPI_ISEND:
        play_isend(play, MPI_Isend);
        return true;
    case CALL_MPI_ISSEND:
        play_isend(play, MPI_Issend);
        return true;
    case CALL_MPI_IBSEND:
        play_isend(play, MPI_Ibsend);
        return true;
    case CALL_MPI_IRSEND:
        play_isend(play, MPI_Irsend);
        return true;
    case CALL_MPI_SEND_INIT:
        play_isend(play, MPI_Send_init);
        return true;
    case CALL_MPI_SSEND_INIT:
        play_isend(play, MPI_Ssend_init);
        return true;
    case CALL_MPI_BSEND_INIT:
        play_isend(play, MPI_Bsend_init);
        return true;
    case CALL_MPI_RSEND_INIT:
        play_isend(play, MPI_Rsend_init);
        return true;
    default:
        return false;
    }
}

bool play_point_to_point(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_RECV:
        MPI_Recv(buffer_of(play), play_in(play, 1), play_in(play, 2), play_in(play, 3),
                 play_in(play, 4), play_in(play, 0), play_ignored_status(play, 0));
        return true;
    case CALL_MPI_IRECV:
        MPI_Irecv(buffer_of(play), play_in(play, 1), play_in(play, 2), play_in(play, 3),
                  play_in(play, 4), play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_RECV_INIT:
        MPI_Recv_init(buffer_of(play), play_in(play, 1), play_in(play, 2), play_in(play, 3),
                      play_in(play, 4), play_in(play, 0), play_out(play, 0));
        return true;
    case CALL_MPI_SENDRECV_REPLACE:
        MPI_Sendrecv_replace(buffer_of(play), play_in(play, 1), play_in(play, 2), play_in(play, 3),
                             play_in(play, 4), play_in(play, 5), play_in(play, 6), play_in(play, 0),
                             play_ignored_status(play, 0));
        return true;
    case CALL_MPI_MRECV:
        MPI_Mrecv(buffer_of(play), play_in(play, 1), play_in(play, 2), play_inout(play, 0),
                  play_ignored_status(play, 1));
        return true;
    case CALL_MPI_IMRECV:
        MPI_Imrecv(buffer_of(play), play_in(play, 1), play_in(play, 2), play_inout(play, 0),
                   play_out(play, 1));
        return true;
    case CALL_MPI_PROBE:
        MPI_Probe(play_in(play, 1), play_in(play, 2), play_in(play, 0),
                  play_ignored_status(play, 0));
        return true;
    case CALL_MPI_IPROBE:
        MPI_Iprobe(play_in(play, 1), play_in(play, 2), play_in(play, 0), play_out(play, 0),
                   play_ignored_status(play, 1));
        return true;
    case CALL_MPI_MPROBE:
        MPI_Mprobe(play_in(play, 1), play_in(play, 2), play_in(play, 0), play_out(play, 0),
                   play_ignored_status(play, 1));
        return true;
    case CALL_MPI_IMPROBE:
        MPI_Improbe(play_in(play, 1), play_in(play, 2), play_in(play, 0), play_out(play, 0),
                    play_out(play, 1), play_ignored_status(play, 2));
        return true;
    case CALL_MPI_BUFFER_DETACH:
        MPI_Buffer_detach(play_out(play, 0), play_out(play, 1));
        return true;
    case CALL_MPI_BUFFER_ATTACH:
        MPI_Buffer_attach(play_buffer(play, 0, play_span(0, MPI_BYTE)), play_in(play, 0));
        return true;
    case CALL_MPI_SENDRECV:
        play_sendrecv(play);
        return true;
    default:
        return play_any_send(play);
    }
}

/* ---- Requests. ---- */

static int query_request(void *state, MPI_Status *status)
{
    (void)state;
    (void)status;
    return play_callback(&(int){0});
}

static int free_request(void *state)
{
    return query_request(state, NULL);
}

static int cancel_request(void *state, int complete)
{
    (void)complete;
    return query_request(state, NULL);
}

/* An unforced test may have completed the request early. Freeing or cancelling nothing would be an
 * error, so a call that does nothing takes this one's turn. */
static void play_on_live(struct play *play, int (*function)(MPI_Request *request))
{
    if (play_wide(play, 0) != CALL_OBJECT_NULL && play_in(play, 0) == MPI_REQUEST_NULL) {
        MPI_Wait(play_inout(play, 0), MPI_STATUS_IGNORE);
    } else {
        function(play_inout(play, 0));
    }
}

static bool play_on_one(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_WAIT:
        MPI_Wait(play_inout(play, 0), play_ignored_status(play, 1));
        return true;
    case CALL_MPI_TEST:
        MPI_Test(play_inout(play, 0), play_out(play, 1), play_ignored_status(play, 2));
        return true;
    case CALL_MPI_START:
        MPI_Start(play_inout(play, 0));
        return true;
    case CALL_MPI_REQUEST_GET_STATUS:
        MPI_Request_get_status(play_in(play, 0), play_out(play, 0), play_ignored_status(play, 1));
        return true;
    case CALL_MPI_GREQUEST_COMPLETE:
        MPI_Grequest_complete(play_in(play, 0));
        return true;
    case CALL_MPI_REQUEST_FREE:
        play_on_live(play, MPI_Request_free);
        return true;
    case CALL_MPI_CANCEL:
        play_on_live(play, MPI_Cancel);
        return true;
    case CALL_MPI_GREQUEST_START:
        MPI_Grequest_start(play_is_null(play, 1) ? NULL : query_request,
                           play_is_null(play, 2) ? NULL : free_request,
                           play_is_null(play, 3) ? NULL : cancel_request, NULL, play_out(play, 0));
        return true;
    default:
        return false;
    }
}

bool play_completion(struct play *play)
{
    switch (play->call->kind) {
    case CALL_MPI_WAITALL:
        MPI_Waitall(play_in(play, 0), play_ints(play, 1, play_in(play, 0)),
                    play_ignored_status(play, 1));
        return true;
    case CALL_MPI_WAITANY:
        MPI_Waitany(play_in(play, 0), play_ints(play, 1, play_in(play, 0)), play_out(play, 1),
                    play_ignored_status(play, 2));
        return true;
    case CALL_MPI_WAITSOME:
        MPI_Waitsome(play_in(play, 0), play_ints(play, 1, play_in(play, 0)), play_out(play, 1),
                     play_outs(play, 2, play_in(play, 0)), play_ignored_status(play, 3));
        return true;
    case CALL_MPI_TESTALL:
        MPI_Testall(play_in(play, 0), play_ints(play, 1, play_in(play, 0)), play_out(play, 1),
                    play_ignored_status(play, 2));
        return true;
    case CALL_MPI_TESTANY:
        MPI_Testany(play_in(play, 0), play_ints(play, 1, play_in(play, 0)), play_out(play, 1),
                    play_out(play, 2), play_ignored_status(play, 3));
        return true;
    case CALL_MPI_TESTSOME:
        MPI_Testsome(play_in(play, 0), play_ints(play, 1, play_in(play, 0)), play_out(play, 1),
                     play_outs(play, 2, play_in(play, 0)), play_ignored_status(play, 3));
        return true;
    case CALL_MPI_STARTALL:
        MPI_Startall(play_in(play, 0), play_ints(play, 1, play_in(play, 0)));
        return true;
    default:
        return play_on_one(play);
    }
}
