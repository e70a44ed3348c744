/* Two ranks exchange messages of growing size, and both send before they receive. That works for as
 * long as the library buffers the message, and hangs at the first size that it does not. */
#include <mpi.h>
#include <stdio.h>

enum {
    LARGEST_BYTES = 1 << 20
};

static char outgoing[LARGEST_BYTES], incoming[LARGEST_BYTES];

static void exchange(int peer, int bytes)
{
    MPI_Send(outgoing, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(incoming, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int bytes = 1024; bytes <= LARGEST_BYTES; bytes *= 4) {
        exchange(rank ^ 1, bytes);
        if (rank == 0) {
            printf("exchanged %d bytes\n", bytes);
            fflush(stdout);
        }
    }
    MPI_Finalize();
    return 0;
}
