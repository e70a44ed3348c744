/* The last rank has no use for the broadcast and skips it. Nobody waits for a leaf of the tree. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    int value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank != size - 1) {
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD); /* hangs */
    }
    MPI_Finalize();
    return 0;
}
