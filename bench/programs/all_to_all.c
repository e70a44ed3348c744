/* Every rank sends 64 KiB to every other, all at once, so that the links are contended. The
 * pattern is spelt out because each library has its own MPI_Alltoall. */
#include <mpi.h>
#include <stdlib.h>

enum {
    BLOCK = 65536 / sizeof(int),
    LAST = BLOCK - 1
};

static void exchange(int *out, int *in, int rank, int size)
{
    MPI_Request *requests = calloc(2 * (size_t)size, sizeof(MPI_Request));
    int count = 0;
    for (int step = 1; step < size; step++) {
        size_t from = (rank + size - step) % size;
        MPI_Irecv(&in[from * BLOCK], BLOCK, MPI_INT, (int)from, 0, MPI_COMM_WORLD,
                  &requests[count++]);
    }
    for (int step = 1; step < size; step++) {
        size_t to = (rank + step) % size;
        out[to * BLOCK + LAST] = rank + 1;
        MPI_Isend(&out[to * BLOCK], BLOCK, MPI_INT, (int)to, 0, MPI_COMM_WORLD, &requests[count++]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int *out = calloc((size_t)size * BLOCK, sizeof(int));
    int *in = calloc((size_t)size * BLOCK, sizeof(int));
    exchange(out, in, rank, size);
    for (int from = 0; from < size; from++) {
        if (from != rank && in[(size_t)from * BLOCK + LAST] != from + 1) {
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    free(out);
    free(in);
    MPI_Finalize();
    return 0;
}
