/* Three ranks send to a slow rank 0, free their requests as MPI allows, and finalize. */
#include <mpi.h>
#include <unistd.h>

enum {
    SENDS = 1200
};

int main(int argc, char **argv)
{
    static int value;
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0) {
        usleep(300000);
        for (int i = 0; i < SENDS * (size - 1); i++) {
            MPI_Recv(&value, 1, MPI_INT, 1 + i / SENDS, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    } else {
        for (int i = 0; i < SENDS; i++) {
            MPI_Request request;
            MPI_Isend(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
            MPI_Request_free(&request);
        }
    }
    MPI_Finalize();
    return 0;
}
