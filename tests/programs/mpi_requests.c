/* Persistent, buffered, cancelled and generalised requests, matched probes, and the waits and tests
 * for several. Needs two ranks. With "detach" or "generalised", it hangs in that instead. */
#include <pthread.h>

#include "mpi_check.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum {
    LONG_BYTES = 300000
};

static int other;
static char out[LONG_BYTES], in[LONG_BYTES], attached[2 * (LONG_BYTES + MPI_BSEND_OVERHEAD)];

/* The requests outlive their communicator. */
static void persistent(void)
{
    __typeof__(MPI_Send_init) *modes[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                          MPI_Rsend_init};
    for (int mode = 0; mode < LENGTH(modes); mode++) {
        MPI_Comm comm;
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Comm_dup(WORLD, &comm);
        MPI_Recv_init(in, LONG_BYTES, MPI_CHAR, MPI_ANY_SOURCE, mode, comm, &requests[0]);
        modes[mode](out, 999, MPI_CHAR, other, mode, comm, &requests[1]);
        MPI_Comm_free(&comm);
        for (int round = 0; round < 3; round++) {
            fill(out, 999, round + rank);
            MPI_Start(&requests[0]);
            MPI_Barrier(WORLD);
            MPI_Startall(1, &requests[1]);
            MPI_Waitall(2, requests, statuses);
            CHECK(is_filled(in, 999, round + other) && statuses[0].MPI_SOURCE == other);
        }
        MPI_Wait(&requests[0], &statuses[0]);
        CHECK(requests[0] != MPI_REQUEST_NULL && statuses[0].MPI_TAG == MPI_ANY_TAG);
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
}

/* Both ranks send first, and overwrite what they sent. */
static void buffered(void)
{
    MPI_Request request;
    void *buffer;
    int bytes;
    MPI_Buffer_detach(&buffer, &bytes);
    CHECK(buffer == attached && bytes == sizeof attached);
    MPI_Buffer_attach(buffer, bytes);
    fill(out, LONG_BYTES, 1);
    MPI_Bsend(out, LONG_BYTES, MPI_CHAR, other, 0, WORLD);
    fill(out, LONG_BYTES, 2);
    MPI_Ibsend(out, LONG_BYTES, MPI_CHAR, other, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    fill(out, LONG_BYTES, 3);
    for (int seed = 1; seed <= 2; seed++) {
        MPI_Recv(in, LONG_BYTES, MPI_CHAR, other, 0, WORLD, IGNORE);
        CHECK(is_filled(in, LONG_BYTES, seed));
    }
}

static int was_cancelled(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static void cancelled(void)
{
    MPI_Request early, late;
    MPI_Irecv(in, 1, MPI_CHAR, MPI_ANY_SOURCE, 5, WORLD, &early);
    MPI_Irecv(in, 1, MPI_CHAR, other, 5, WORLD, &late);
    CHECK(was_cancelled(&early));
    MPI_Barrier(WORLD);
    MPI_Rsend("x", 1, MPI_CHAR, other, 5, WORLD);
    MPI_Status status;
    for (int done = 0; !done;) {
        MPI_Request_get_status(late, &done, &status);
    }
    CHECK(status.MPI_TAG == 5 && !was_cancelled(&late) && in[0] == 'x');
}

/* The message after a cancelled one takes its place. One that has been matched cannot be cancelled.
 */
static void cancelled_sends(void)
{
    MPI_Request send, receive;
    MPI_Status status;
    MPI_Isend(out, LONG_BYTES, MPI_CHAR, other, 4, WORLD, &send);
    CHECK(was_cancelled(&send));
    MPI_Issend(out, 1, MPI_CHAR, other, 4, WORLD, &send);
    CHECK(was_cancelled(&send));
    MPI_Barrier(WORLD);
    MPI_Irecv(in, LONG_BYTES, MPI_CHAR, other, 4, WORLD, &receive);
    MPI_Barrier(WORLD);
    MPI_Issend(out, 2, MPI_CHAR, other, 4, WORLD, &send);
    CHECK(!was_cancelled(&send));
    MPI_Wait(&receive, &status);
    CHECK(count_of(&status, MPI_CHAR) == 2);
}

/* A plain receive passes over the messages that have been taken. */
static void matched(void)
{
    MPI_Request requests[4];
    MPI_Message first, second;
    MPI_Status status;
    for (int i = 0; i < 3; i++) {
        MPI_Isend(out, i == 1 ? LONG_BYTES : i + 1, MPI_CHAR, other, 6, WORLD, &requests[i]);
    }
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &first, &status);
    for (int found = 0; !found;) {
        MPI_Improbe(other, 6, WORLD, &found, &second, &status);
    }
    CHECK(count_of(&status, MPI_CHAR) == LONG_BYTES);
    MPI_Recv(in, LONG_BYTES, MPI_CHAR, other, 6, WORLD, &status);
    CHECK(count_of(&status, MPI_CHAR) == 3);
    MPI_Mrecv(in, 9, MPI_CHAR, &first, &status);
    CHECK(count_of(&status, MPI_CHAR) == 1 && first == MPI_MESSAGE_NULL);
    MPI_Imrecv(in, LONG_BYTES, MPI_CHAR, &second, &requests[3]);
    for (int done = 0; !done;) {
        MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
    }
    CHECK(memcmp(in, out, LONG_BYTES) == 0);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &first, IGNORE);
    CHECK(first == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(in, 1, MPI_CHAR, &first, &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL);
}

static void some(__typeof__(MPI_Waitsome) *complete)
{
    enum {
        COUNT = 20
    };
    MPI_Request requests[COUNT], send;
    MPI_Status statuses[COUNT];
    int indices[COUNT], seen = 0, listed = 0;
    for (int i = 0; i < COUNT; i++) {
        MPI_Irecv(in + i, 1, MPI_CHAR, i == 7 ? MPI_PROC_NULL : other, i, WORLD, &requests[i]);
    }
    MPI_Barrier(WORLD);
    for (int i = COUNT - 1; i >= 0; i--) {
        MPI_Irsend(out, 1, MPI_CHAR, i == 7 ? MPI_PROC_NULL : other, i, WORLD, &send);
        MPI_Request_free(&send);
    }
    while (listed != MPI_UNDEFINED) {
        complete(COUNT, requests, &listed, indices, statuses);
        for (int i = 0; i < listed; i++) {
            CHECK(statuses[i].MPI_TAG == (indices[i] == 7 ? MPI_ANY_TAG : indices[i]));
            seen += 1 << indices[i];
        }
    }
    CHECK(seen == (1 << COUNT) - 1);
}

/* The message needs its datatype after both handles have gone. */
static void abandoned(void)
{
    MPI_Datatype type;
    MPI_Request request;
    MPI_Type_vector(LONG_BYTES / 2, 1, 2, MPI_CHAR, &type);
    MPI_Type_commit(&type);
    MPI_Isend(out, 1, type, other, 8, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Type_free(&type);
    MPI_Recv(in, LONG_BYTES, MPI_CHAR, other, 8, WORLD, IGNORE);
    for (int i = 0; i < LONG_BYTES; i += 2) {
        CHECK(in[i / 2] == out[i]);
    }
}

/* ---- Generalised requests. Their state is a log of the callbacks. ---- */

static int note(void *log, char letter)
{
    ((char *)log)[strlen(log)] = letter;
    return MPI_SUCCESS;
}

static int on_query(void *log, MPI_Status *status)
{
    MPI_Status_set_elements(status, MPI_INT, 42);
    MPI_Status_set_cancelled(status, strchr(log, 'c') != NULL);
    return note(log, 'q');
}

static int on_free(void *log)
{
    MPI_Barrier(WORLD);
    return note(log, 'f');
}

static int on_cancel(void *log, int complete)
{
    return note(log, complete ? 'c' : 'e');
}

static void *complete_request(void *request)
{
    MPI_Grequest_complete(*(MPI_Request *)request);
    return NULL;
}

static void generalised(void)
{
    char log[8] = "";
    MPI_Request request, copy;
    MPI_Status status;
    pthread_t thread;
    MPI_Grequest_start(on_query, on_free, on_cancel, log, &request);
    copy = request;
    pthread_create(&thread, NULL, complete_request, &copy);
    MPI_Wait(&request, &status);
    pthread_join(thread, NULL);
    CHECK(count_of(&status, MPI_INT) == 42 && strcmp(log, "qf") == 0);

    MPI_Grequest_start(on_query, on_free, on_cancel, log, &request);
    copy = request;
    MPI_Request_free(&request);
    CHECK(strcmp(log, "qf") == 0);
    MPI_Grequest_complete(copy);

    MPI_Grequest_start(on_query, on_free, on_cancel, log, &request);
    MPI_Grequest_complete(request);
    CHECK(was_cancelled(&request) && strcmp(log, "qffcqf") == 0);
}

static void hang(const char *how)
{
    MPI_Request request;
    if (strcmp(how, "detach") == 0) {
        MPI_Bsend(out, LONG_BYTES, MPI_CHAR, other, 3, WORLD);
        MPI_Buffer_detach(&(void *){NULL}, &(int){0}); /* Nobody receives. */
    } else {
        MPI_Grequest_start(on_query, on_free, on_cancel, in, &request);
        MPI_Wait(&request, IGNORE); /* Nobody completes it. */
    }
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_MULTIPLE);
    other = 1 - rank;
    MPI_Buffer_attach(attached, sizeof attached);
    if (argc > 1) {
        hang(argv[1]);
    }
    persistent();
    buffered();
    cancelled();
    cancelled_sends();
    matched();
    some(MPI_Waitsome);
    some(MPI_Testsome);
    abandoned();
    generalised();
    return finish();
}
