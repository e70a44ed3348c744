/* Rank 1 uses up its fragments on short sends to a sleeping rank 2, and then receives a long
 * message from rank 0. */
#include <mpi.h>
#include <unistd.h>

enum {
    SHORT_SENDS = 100,
    LONG_BYTES = 100000
};

int main(int argc, char **argv)
{
    static char data[LONG_BYTES];
    MPI_Request requests[SHORT_SENDS];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Send(data, LONG_BYTES, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < SHORT_SENDS; i++) {
            MPI_Isend(&rank, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &requests[i]);
        }
        MPI_Recv(data, LONG_BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Waitall(SHORT_SENDS, requests, MPI_STATUSES_IGNORE);
    } else {
        usleep(300000);
        for (int i = 0; i < SHORT_SENDS; i++) {
            MPI_Recv(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Finalize();
    return 0;
}
