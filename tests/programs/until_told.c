/* until_told FILE: the ranks keep each other busy until that file exists. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int told = 0; !told;) {
        int seen = access(argv[1], F_OK) == 0;
        MPI_Allreduce(&seen, &told, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    if (rank == 0) {
        fputs("told\n", stderr);
    }
    MPI_Finalize();
    return 0;
}
