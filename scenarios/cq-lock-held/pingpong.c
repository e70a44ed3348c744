/* A ping-pong in a job that allows threads, so that the engine's locks are really taken. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int provided, rank, ball = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int stroke = 0; stroke < 20; stroke++) {
        if (stroke % 2 == rank) {
            MPI_Send(&ball, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&ball, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Finalize();
    return 0;
}
