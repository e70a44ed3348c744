/* exchange MESSAGES: recursive doubling with 64 bytes, repeated until that many have been sent.
 * The number of ranks is a power of two. */
#include <mpi.h>
#include <stdlib.h>

enum {
    WORDS = 8
};

static void sum_over_ranks(long *sum, int rank, int size)
{
    for (int distance = 1; distance < size; distance *= 2) {
        long theirs[WORDS];
        MPI_Sendrecv(sum, WORDS, MPI_LONG, rank ^ distance, 0, theirs, WORDS, MPI_LONG,
                     rank ^ distance, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sum[0] += theirs[0];
    }
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long messages_a_round = (long)size * __builtin_ctz((unsigned)size);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left -= messages_a_round) {
        long sum[WORDS] = {rank};
        sum_over_ranks(sum, rank, size);
        if (sum[0] != (long)size * (size - 1) / 2) {
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    MPI_Finalize();
    return 0;
}
