/* ping_pong BYTES ROUND_TRIPS: prints the seconds that a message takes one way, as the median over
 * batches, so that an interruption of the machine does not count. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCHES = 21
};

static double one_way_seconds(char *buffer, int bytes, long round_trips, int rank)
{
    double began = MPI_Wtime();
    for (long i = 0; i < 2 * round_trips; i++) {
        if (i % 2 == rank) {
            MPI_Send(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return (MPI_Wtime() - began) / (double)(2 * round_trips);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int bytes = (int)strtol(argv[1], NULL, 10);
    long round_trips = strtol(argv[2], NULL, 10) / BATCHES + 1;
    char *buffer = malloc(bytes);
    memset(buffer, rank, bytes);
    double seconds[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        seconds[i] = one_way_seconds(buffer, bytes, round_trips, rank);
    }
    qsort(seconds, BATCHES, sizeof(double), ascending);
    if (rank == 0) {
        printf("%.6e\n", seconds[BATCHES / 2]);
    }
    free(buffer);
    MPI_Finalize();
    return 0;
}
