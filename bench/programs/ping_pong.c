/* ping_pong BYTES ROUND_TRIPS: prints the seconds that a message takes one way, as the mean after
 * a warm-up. A median would leave out what is paid now and then, such as writing a recording. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int bytes = (int)strtol(argv[1], NULL, 10);
    long round_trips = strtol(argv[2], NULL, 10);
    char *buffer = malloc(bytes);
    memset(buffer, rank, bytes);
    one_way_seconds(buffer, bytes, round_trips / 4 + 1, rank);
    double seconds = one_way_seconds(buffer, bytes, round_trips, rank);
    if (rank == 0) {
        printf("%.6e\n", seconds);
    }
    free(buffer);
    MPI_Finalize();
    return 0;
}
