/* Each rank exchanges a number with every other, nearest first. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int sum = rank;
    for (int distance = 1; distance < size; distance++) {
        int value = rank;
        MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + distance) % size, 0,
                             (rank - distance + size) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sum += value;
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("the sums add up to %d\n", sum);
    }
    MPI_Finalize();
    return 0;
}
