/* Every rank dials every other at once, and each looks at the wire only now and then. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_RANKS = 16
};

int main(int argc, char **argv)
{
    int rank, size, values[MAX_RANKS];
    MPI_Request requests[2 * MAX_RANKS];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    srand((unsigned)getpid());
    for (int peer = 0; peer < size; peer++) {
        int found = 0;
        MPI_Irecv(&values[peer], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[peer]);
        MPI_Isend(&rank, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[size + peer]);
        usleep(rand() % 100);
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
    MPI_Finalize();
    return 0;
}
