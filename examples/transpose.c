/* A stand-in for a solver on a grid of ranks. Each step computes, swaps halos with its
 * neighbours in the row, and transposes within its column, as a parallel FFT does.
 *
 *     transpose [STEPS]
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    COMPUTE_US = 100,
    HALO_BYTES = 4096,
    COLUMN_BYTES = 1 << 19 /* What a rank holds, and sends in each transpose. */
};

static int row_length(int size)
{
    int length = 1;
    while (4 * length * length <= size && size % (2 * length) == 0) {
        length *= 2;
    }
    return length;
}

static void swap_halos(const char *out, char *in, MPI_Comm row)
{
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(row, &rank);
    MPI_Comm_size(row, &size);
    for (int step = -1; step <= 1; step += 2) {
        MPI_Sendrecv(out, HALO_BYTES, MPI_BYTE, (rank + size + step) % size, 0, in, HALO_BYTES,
                     MPI_BYTE, MPI_ANY_SOURCE, 0, row, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 4;
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int width = row_length(size);
    int block_bytes = COLUMN_BYTES / (size / width);
    MPI_Comm row = MPI_COMM_NULL;
    MPI_Comm column = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank / width, rank, &row);
    MPI_Comm_split(MPI_COMM_WORLD, rank % width, rank, &column);
    char *out = calloc(2, COLUMN_BYTES);
    if (out == NULL) {
        perror("transpose");
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    char *in = out + COLUMN_BYTES;

    for (long step = 0; step < steps; step++) {
        usleep(COMPUTE_US); /* In a prediction, a sleep stands for computation. */
        swap_halos(out, in, row);
        MPI_Alltoall(out, block_bytes, MPI_BYTE, in, block_bytes, MPI_BYTE, column);
    }

    free(out);
    MPI_Comm_free(&row);
    MPI_Comm_free(&column);
    MPI_Finalize();
    return 0;
}
