/* Workloads for the exports and the report. The first argument names one. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;
static char out[1 << 20], in[1 << 20];

/* Rank 0 takes 100 * r bytes from each other rank r, last rank first. */
static void wildcards(void)
{
    if (rank > 0) {
        usleep(100 * (size - rank));
        MPI_Send(out, 100 * rank, MPI_BYTE, 0, rank, MPI_COMM_WORLD); /* the wild send */
    }
    for (int i = 1; rank == 0 && i < size; i++) {
        MPI_Recv(in, sizeof(in), MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    }
}

/* Each half has its ranks in reverse, so that they differ from the world's. */
static void halves(void)
{
    MPI_Comm half;
    MPI_Request request;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    for (int i = 0; i < 4; i++) {
        MPI_Bcast(out, sizeof(out), MPI_BYTE, 0, half);
    }
    MPI_Iallreduce(out, in, 8, MPI_INT, MPI_SUM, half, &request);
    for (int done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&half);
}

static void halo(int rounds, int bytes)
{
    for (int round = 0; round < rounds; round++) {
        MPI_Request requests[2];
        int step = round % 2 == 0 || size < 64 ? 1 : 32;
        MPI_Irecv(in, bytes, MPI_BYTE, (rank + size - step) % size, 7, MPI_COMM_WORLD, requests);
        MPI_Isend(out, bytes, MPI_BYTE, (rank + step) % size, 7, MPI_COMM_WORLD, requests + 1);
        usleep(rank == size / 3 && round % 50 == 10 ? 900 : 40);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (round % 50 == 49) {
            MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        }
    }
}

/* Takes 0.2 s if the send waits for its receive, and otherwise 0.1 s. */
static void late_receive(int (*send)(const void *, int, MPI_Datatype, int, int, MPI_Comm),
                         int bytes)
{
    MPI_Buffer_attach(in, sizeof(in));
    MPI_Barrier(MPI_COMM_WORLD); /* Or the send would wait for its connection. */
    if (rank == 0) {
        send(out, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    usleep(100000);
    if (rank == 1) {
        MPI_Recv(out, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* All but the last two wait round a ring, and those two for rank 0. */
static void ring_of_waits(void)
{
    halo(3, 64);
    if (rank == size - 1) {
        MPI_Send(out, 4, MPI_BYTE, 0, 99, MPI_COMM_WORLD);
    }
    int source = rank < size - 2 ? (rank + 1) % (size - 2) : 0;
    MPI_Recv(in, 4, MPI_BYTE, source, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the stuck receive */
}

static void *exchange(void *tag)
{
    MPI_Sendrecv(NULL, 0, MPI_BYTE, 1 - rank, tag != NULL, NULL, 0, MPI_BYTE, 1 - rank, tag != NULL,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t other;
    pthread_create(&other, NULL, exchange, out);
    exchange(NULL);
    pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
    int provided = 0;
    const char *name = argv[1];
    int level = strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(name, "mixed") == 0) {
        wildcards();
        halves();
        halo(3, 20000);
    } else if (strcmp(name, "halo") == 0) {
        halo(atoi(argv[2]), 8192);
    } else if (strcmp(name, "ring") == 0) {
        ring_of_waits();
    } else if (strcmp(name, "threads") == 0) {
        threads();
    } else {
        late_receive(name[0] == 's'   ? MPI_Ssend
                     : name[0] == 'b' ? MPI_Bsend
                                      : MPI_Send,
                     atoi(argv[2]));
    }
    MPI_Finalize();
    return 0;
}
