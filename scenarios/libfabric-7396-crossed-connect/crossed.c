/* Two ranks dial each other at once, and exchange again a little later. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, answer;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 3; round++) {
        MPI_Sendrecv(&round, 1, MPI_INT, 1 - rank, 0, &answer, 1, MPI_INT, 1 - rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        usleep(rank == 1 ? 400000 : 0);
    }
    MPI_Finalize();
    return 0;
}
