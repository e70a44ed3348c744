/* A regular run of any length: ROUNDS exchanges round a ring, of five calls each, and an ENDING.
 * It builds with any MPI. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;
static MPI_Comm ring;

/* Irregular tags make a trace that does not compress. Such a run is there to fill one, so each rank
 * is its own neighbour, and never waits for another to get a processor. */
static void exchange(long rounds, int irregular, int any_source)
{
    static double out[8], in[8];
    unsigned noise = 1;
    int step = irregular ? 0 : 1;
    for (long round = 0; round < rounds; round++) {
        MPI_Request requests[2];
        int left = any_source ? MPI_ANY_SOURCE : (rank + size - step) % size, done = 0;
        noise = noise * 1664525 + 1013904223;
        int tag = irregular ? (int)(noise >> 17) : 0;
        MPI_Irecv(in, 8, MPI_DOUBLE, left, tag, ring, &requests[0]);
        MPI_Isend(out, 8, MPI_DOUBLE, (rank + step) % size, tag, ring, &requests[1]);
        MPI_Waitany(1, &requests[0], &done, MPI_STATUS_IGNORE);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_SELF); /* ends a round */
    }
}

/* The call has more arguments than a capped log has room for. */
static void wait_for_many(void)
{
    static MPI_Request requests[100000];
    int count = sizeof(requests) / sizeof(requests[0]);
    for (int i = 0; i < count; i++) {
        requests[i] = MPI_REQUEST_NULL;
    }
    MPI_Ibarrier(ring, &requests[0]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void end_as(const char *ending)
{
    int value = 0;
    if (strcmp(ending, "hang") == 0) {
        MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 99, ring, MPI_STATUS_IGNORE); /* hangs */
    } else if (strcmp(ending, "die") == 0 && rank == 1) {
        raise(SIGKILL);
    } else if (strcmp(ending, "many") == 0) {
        wait_for_many();
    }
    while (strcmp(ending, "idle") == 0) {
        pause();
    }
    MPI_Barrier(ring);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &ring);
    const char *manner = argc > 3 ? argv[3] : "";
    exchange(atol(argv[1]), strcmp(manner, "irregular") == 0, strcmp(manner, "wildcards") == 0);
    end_as(argv[2]);
    MPI_Finalize();
    return 0;
}
