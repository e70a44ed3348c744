/* Rank 1 stays out of MPI for ten minutes while rank 0's first message waits for it. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sleep(rank == 1 ? 601 : 1);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
