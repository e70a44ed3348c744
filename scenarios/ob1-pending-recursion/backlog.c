/* Starts as many small sends as the argument says before it waits for any. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000;
    MPI_Request *requests = malloc((size_t)count * sizeof(*requests));
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        if (rank == 0) {
            MPI_Isend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Waitall(rank == 0 ? count : 0, requests, MPI_STATUSES_IGNORE);
    free(requests);
    MPI_Finalize();
    return 0;
}
