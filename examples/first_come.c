/* Rank 0 takes a request from whoever comes first, and then one from rank 2. Rank 2 starts later,
 * so rank 1 nearly always comes first. When it does not, the job hangs. */
#include <mpi.h>
#include <unistd.h>

static void serve(void)
{
    int request;
    MPI_Recv(&request, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&request, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0) {
        serve();
    } else if (rank <= 2) {
        usleep(rank == 2 ? 20000 : 0);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
