/* Times rank 0's first contact with every other rank: one lookup each on the control channel. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0) {
        MPI_Request requests[size];
        double began = MPI_Wtime();
        for (int peer = 1; peer < size; peer++) {
            MPI_Isend(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[peer]);
        }
        printf("lookups took %.3f ms\n", (MPI_Wtime() - began) * 1e3);
        MPI_Waitall(size - 1, requests + 1, MPI_STATUSES_IGNORE);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
