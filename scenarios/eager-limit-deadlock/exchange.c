/* Two ranks swap a buffer. Usage: exchange BYTES [sendrecv] */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int bytes = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    char *out = calloc(2, (size_t)bytes);
    char *in = out + bytes;
    if (argc > 2) {
        MPI_Sendrecv(out, bytes, MPI_BYTE, rank ^ 1, 0, in, bytes, MPI_BYTE, rank ^ 1, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(out, bytes, MPI_BYTE, rank ^ 1, 0, MPI_COMM_WORLD);
        MPI_Recv(in, bytes, MPI_BYTE, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    printf("rank %d swapped %d bytes\n", rank, bytes);
    free(out);
    MPI_Finalize();
    return 0;
}
