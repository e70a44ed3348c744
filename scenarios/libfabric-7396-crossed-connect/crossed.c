/* Two ranks dial each other at once, and go on exchanging. Rank 1 is slow to answer. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, answer;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 3; round++) {
        MPI_Request request;
        MPI_Isend(&round, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
        usleep(rank == 1 ? (round == 0 ? 150000 : 500000) : 0);
        MPI_Recv(&answer, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
