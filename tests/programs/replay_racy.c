/* A correct program whose output depends on timing: wildcard receives, MPI_Waitany, test and probe
 * loops, and two threads a rank that contend for a mutex. Each rank prints what it saw. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 2,
    ROUNDS = 4,
    MAX_RANKS = 16,
    LONG_INTS = 40000
};
enum {
    TAG_WILD,
    TAG_ANY_OF,
    TAG_POLLED,
    TAG_PROBED
};

static int rank, size;
static pthread_mutex_t journal_mutex = PTHREAD_MUTEX_INITIALIZER;
static char journal[1 << 14];

struct worker {
    int index;
    MPI_Comm comm;
    int *outgoing, *incoming;
};

static void write_down(const struct worker *worker, char what, long value)
{
    pthread_mutex_lock(&journal_mutex);
    size_t used = strlen(journal);
    snprintf(journal + used, sizeof(journal) - used, " %d%c%ld", worker->index, what, value);
    pthread_mutex_unlock(&journal_mutex);
}

static int peer(int distance)
{
    return (rank + size + distance) % size;
}

static void exchange_by_wildcard(const struct worker *worker, int round)
{
    MPI_Request sends[MAX_RANKS];
    int count = round % 2 == 0 ? 1 : LONG_INTS;
    for (int i = 1; i < size; i++) {
        MPI_Isend(worker->outgoing, count, MPI_INT, peer(i), TAG_WILD, worker->comm, &sends[i - 1]);
    }
    for (int i = 1; i < size; i++) {
        MPI_Status status;
        MPI_Recv(worker->incoming, LONG_INTS, MPI_INT, MPI_ANY_SOURCE, TAG_WILD, worker->comm,
                 &status);
        if (worker->incoming[0] != status.MPI_SOURCE) {
            MPI_Abort(MPI_COMM_WORLD, 3);
        }
        write_down(worker, 'w', status.MPI_SOURCE);
    }
    MPI_Waitall(size - 1, sends, MPI_STATUSES_IGNORE);
}

static void exchange_by_waitany(const struct worker *worker)
{
    MPI_Request requests[2 * MAX_RANKS];
    for (int i = 1; i < size; i++) {
        MPI_Irecv(&worker->incoming[i], 1, MPI_INT, peer(-i), TAG_ANY_OF, worker->comm,
                  &requests[i - 1]);
        MPI_Isend(worker->outgoing, 1, MPI_INT, peer(i), TAG_ANY_OF, worker->comm,
                  &requests[size - 2 + i]);
    }
    for (int left = 2 * (size - 1); left > 0; left--) {
        int index = 0;
        MPI_Waitany(2 * (size - 1), requests, &index, MPI_STATUS_IGNORE);
        write_down(worker, 'a', index);
    }
}

static void exchange_by_polling(const struct worker *worker)
{
    MPI_Request requests[2];
    MPI_Irecv(worker->incoming, 1, MPI_INT, peer(-1), TAG_POLLED, worker->comm, &requests[0]);
    usleep(rand() % 200);
    MPI_Send(worker->outgoing, 1, MPI_INT, peer(1), TAG_POLLED, worker->comm);
    long polls = 0;
    for (int done = 0; !done; polls++) {
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    }
    write_down(worker, 't', polls);

    MPI_Isend(worker->outgoing, 1, MPI_INT, peer(-1), TAG_PROBED, worker->comm, &requests[1]);
    MPI_Status status;
    polls = 0;
    for (int found = 0; !found; polls++) {
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_PROBED, worker->comm, &found, &status);
    }
    MPI_Recv(worker->incoming, 1, MPI_INT, status.MPI_SOURCE, TAG_PROBED, worker->comm, &status);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    write_down(worker, 'p', polls);
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    for (int round = 0; round < ROUNDS; round++) {
        exchange_by_wildcard(worker, round);
        exchange_by_waitany(worker);
        exchange_by_polling(worker);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    srand((unsigned)getpid());
    double began = MPI_Wtime();
    struct worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){i, MPI_COMM_NULL, calloc(LONG_INTS, sizeof(int)),
                                     calloc(LONG_INTS, sizeof(int))};
        workers[i].outgoing[0] = rank;
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
        pthread_create(&threads[i], NULL, work, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&workers[i].comm);
        free(workers[i].outgoing);
        free(workers[i].incoming);
    }
    printf("rank %d:%s in %.9f s\n", rank, journal, MPI_Wtime() - began);
    MPI_Finalize();
    return 0;
}
