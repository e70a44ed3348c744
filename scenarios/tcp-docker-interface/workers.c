/* A master hands out numbers in rounds, and the workers square them. */
#include <mpi.h>
#include <stdio.h>

enum {
    ROUNDS = 4
};

static void lead(int size)
{
    int total = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        for (int worker = 1; worker < size; worker++) {
            int square = 0;
            MPI_Send(&round, 1, MPI_INT, worker, 0, MPI_COMM_WORLD);
            MPI_Recv(&square, 1, MPI_INT, worker, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            total += square;
        }
    }
    printf("the total is %d\n", total);
}

static void work(void)
{
    for (int round = 1; round <= ROUNDS; round++) {
        int number = 0;
        MPI_Recv(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        number *= number;
        MPI_Send(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0) {
        lead(size);
    } else {
        work();
    }
    MPI_Finalize();
    return 0;
}
