/* A correct program whose threads make many kinds of call at once, on shared objects where MPI
 * allows it. */
#include <pthread.h>

#include "mpi_check.h"

enum {
    THREADS = 3,
    LONG_BYTES = 70000
};

struct worker {
    int tag;
    MPI_Comm own;
    pthread_t thread;
};

static int left, right, keyval;
static MPI_Datatype pair;
static MPI_Info info;

static void poll_and_probe(const struct worker *worker)
{
    int done = 0, value = 0;
    MPI_Request request;
    MPI_Message message;
    MPI_Issend(&rank, 1, MPI_INT, right, worker->tag, MPI_COMM_WORLD, &request);
    while (!done) {
        MPI_Improbe(left, worker->tag, MPI_COMM_WORLD, &done, &message, MPI_STATUS_IGNORE);
    }
    MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    for (done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    CHECK(value == left);
}

static void send_in_other_modes(const struct worker *worker)
{
    int value = 0;
    MPI_Request request;
    MPI_Recv_init(&value, 1, MPI_INT, left, worker->tag, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    MPI_Bsend(&rank, 1, MPI_INT, right, worker->tag, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    MPI_Isend(&rank, 1, MPI_INT, rank, worker->tag, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    MPI_Probe(rank, worker->tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&value, 1, MPI_INT, rank, worker->tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, left, THREADS, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void send_derived(const struct worker *worker)
{
    char *out = allocate(LONG_BYTES, 2), *in = allocate(LONG_BYTES, 2);
    MPI_Datatype shared = pair, strided;
    MPI_Request requests[2];
    MPI_Type_commit(&shared);
    MPI_Type_vector(LONG_BYTES / 1000, 125, 250, pair, &strided);
    MPI_Type_commit(&strided);
    MPI_Irecv(in, 1, strided, left, worker->tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, LONG_BYTES / 8, pair, right, worker->tag, MPI_COMM_WORLD, &requests[1]);
    MPI_Type_free(&strided);
    for (int i = 0, index; i < 2; i++) {
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    }
    free(out);
    free(in);
}

static void run_collectives(const struct worker *worker)
{
    int sum = 0, one = 1;
    MPI_Comm copy;
    MPI_Request requests[2];
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, worker->own, &requests[0]);
    MPI_Comm_idup(worker->own, &copy, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Bcast(&sum, 1, MPI_INT, 0, copy);
    MPI_Comm_free(&copy);
    CHECK(sum == size);
}

static void describe_objects(const struct worker *worker)
{
    char text[MPI_MAX_ERROR_STRING];
    int length, found;
    void *value;
    MPI_Errhandler handler;
    MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, (void *)worker);
    MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, &value, &found);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_set_name(MPI_COMM_WORLD, "everybody");
    MPI_Comm_get_name(MPI_COMM_WORLD, text, &length);
    MPI_Type_set_name(pair, "pair");
    MPI_Type_get_name(pair, text, &length);
    MPI_Info_set(info, "key", "value");
    MPI_Info_get(info, "key", sizeof(text) - 1, text, &found);
    MPI_Alloc_mem(64, MPI_INFO_NULL, &value);
    MPI_Free_mem(value);
}

static void *work(void *argument)
{
    static void (*const steps[])(const struct worker *) = {
        describe_objects, poll_and_probe, send_in_other_modes, send_derived, run_collectives};
    const struct worker *worker = argument;
    for (int i = 0; i < 2 * LENGTH(steps); i++) {
        steps[(i + worker->tag / 2) % LENGTH(steps)](worker);
    }
    return NULL;
}

int main(void)
{
    static char buffer[4096];
    struct worker workers[THREADS];
    start(MPI_THREAD_MULTIPLE);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    MPI_Buffer_attach(buffer, sizeof(buffer));
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Info_create(&info);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
    for (int i = 0; i < THREADS; i++) {
        workers[i].tag = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].own);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        MPI_Comm_free(&workers[i].own);
    }
    MPI_Info_free(&info);
    MPI_Type_free(&pair);
    return finish();
}
