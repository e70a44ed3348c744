/* Rank 0 has many sends pending to a slow neighbour on its node, and then waits for another node.
 */
#include <mpi.h>
#include <unistd.h>

enum {
    SENDS = 100
};

int main(int argc, char **argv)
{
    MPI_Request requests[SENDS];
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(rank == 2 ? 200000 : 0);
    if (rank == 0) {
        for (int i = 0; i < SENDS; i++) {
            MPI_Isend(&rank, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[i]);
        }
        MPI_Recv(&value, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Waitall(SENDS, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 1) {
        usleep(400000);
        for (int i = 0; i < SENDS; i++) {
            MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    } else {
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
