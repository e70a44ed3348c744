/* Prints the mean of what the ranks hold after MPI_Init and after a barrier. Nothing is sent
 * before the second sample, so the difference is what the barrier's first contacts cost. */
#include <mpi.h>
#include <stdio.h>

enum {
    KINDS = 5
};

static const char *const kinds[KINDS] = {"heap", "pools", "registered", "queue_pairs", "launcher"};

static void sample(long long *figures)
{
    for (int i = 0; i < KINDS; i++) {
        figures[i] = hangar_memory_usage(kinds[i]);
    }
}

static void report(const char *moment, const long long *figures, int rank, int size)
{
    long long sums[KINDS];
    MPI_Reduce(figures, sums, KINDS, MPI_LONG_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < KINDS; i++) {
        printf("%-11s after %-7s %12.1f\n", kinds[i], moment, (double)sums[i] / size);
    }
}

int main(int argc, char **argv)
{
    long long after_init[KINDS];
    long long after_barrier[KINDS];
    double began = MPI_Wtime();
    MPI_Init(&argc, &argv);
    double init_seconds = MPI_Wtime() - began;
    sample(after_init);
    MPI_Barrier(MPI_COMM_WORLD);
    sample(after_barrier);

    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    report("init", after_init, rank, size);
    report("barrier", after_barrier, rank, size);
    if (rank == 0) {
        printf("microseconds in MPI_Init %12.1f\n", init_seconds * 1e6);
    }
    MPI_Finalize();
    return 0;
}
