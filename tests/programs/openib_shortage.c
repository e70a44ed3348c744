/* Jobs that run an RDMA transport short of something. The argument names which. */
#include <semaphore.h>

#include "mpi_check.h"

enum {
    MESSAGES = 40,
    LONG_BYTES = 60000
};

static void flood_rank_0(void)
{
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

static void drain_flood(void)
{
    int *next = allocate((size_t)size, sizeof(int));
    unsigned order = 0;
    for (int i = 0; i < MESSAGES * (size - 1); i++) {
        int value;
        MPI_Status status;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        CHECK(value == next[status.MPI_SOURCE]++);
        order = order * 31 + (unsigned)status.MPI_SOURCE;
    }
    printf("order %08x\n", order);
    free(next);
}

static void desert(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    sem_wait(&never);
}

/* Correct MPI, but every long send is registered before rank 1 asks for any. */
static void pin_everything(void)
{
    char *buffers = allocate(MESSAGES, LONG_BYTES);
    MPI_Request requests[MESSAGES];
    if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (size_t i = 0; i < MESSAGES; i++) {
        char *buffer = buffers + i * LONG_BYTES;
        if (rank == 0) {
            MPI_Isend(buffer, LONG_BYTES, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(buffer, LONG_BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
    }
    if (rank == 0) {
        MPI_Send(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    free(buffers);
}

/* Afterwards rank 0 is connected to all, and is the last to have sent. */
static void greet(void)
{
    for (int peer = 1; peer < size; peer++) {
        if (rank == 0) {
            MPI_Send(NULL, 0, MPI_INT, peer, 2, MPI_COMM_WORLD);
        } else if (rank == peer) {
            MPI_Recv(NULL, 0, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 2);
    if (strcmp(argv[1], "crowd") != 0 && strcmp(argv[1], "absent") != 0) {
        greet();
    }
    if (strcmp(argv[1], "pin") == 0) {
        pin_everything();
    } else if (rank != 0) {
        flood_rank_0();
    } else if (strcmp(argv[1], "desert") == 0 || strcmp(argv[1], "absent") == 0) {
        desert();
    } else {
        drain_flood();
    }
    return finish();
}
