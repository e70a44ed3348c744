/* Streams windows of long messages, as osu_bw does. */
#include <mpi.h>
#include <stdlib.h>

enum {
    WINDOW = 16,
    BYTES = 32768
};

int main(int argc, char **argv)
{
    static char buffers[WINDOW][BYTES];
    MPI_Request requests[WINDOW];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long windows = argc > 1 ? strtol(argv[1], NULL, 10) : 20;
    for (long window = 0; window < windows; window++) {
        for (int i = 0; i < WINDOW; i++) {
            if (rank == 0) {
                MPI_Isend(buffers[i], BYTES, MPI_CHAR, 1, i, MPI_COMM_WORLD, &requests[i]);
            } else {
                MPI_Irecv(buffers[i], BYTES, MPI_CHAR, 0, i, MPI_COMM_WORLD, &requests[i]);
            }
        }
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
