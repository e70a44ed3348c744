/* Nothing but barriers. */
#include <mpi.h>
#include <stdio.h>

enum {
    BARRIERS = 20
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int passed = 0;
    while (passed < BARRIERS && MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS) {
        passed++;
    }
    printf("passed %d barriers\n", passed);
    MPI_Finalize();
    return 0;
}
