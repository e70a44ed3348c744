/* A job that ends, or fails to, in the way that its first argument names. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size;

static int receive_from(int source)
{
    int value = 0;
    MPI_Recv(&value, 1, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* receives */
    return value;
}

/* The order of arrival, and so the output, depends on the schedule. */
static void race(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        for (int peer = 1; rank == 0 && peer < size; peer++) {
            printf("got %d\n", receive_from(MPI_ANY_SOURCE));
        }
        if (rank != 0) {
            MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
            printf("rank %d sent %d\n", rank, round);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void print_in_pieces(int lines)
{
    for (int line = 0; line < lines; line++) {
        printf("rank %d ", rank);
        fflush(stdout);
        MPI_Barrier(MPI_COMM_WORLD);
        printf("line %d\n", line);
    }
    fprintf(stderr, "unfinished %d", rank);
}

static void describe(void)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(host, &length);
    printf("%d/%d %s %s/%s\n", rank, size, host, getenv("OMPI_COMM_WORLD_LOCAL_RANK"),
           getenv("OMPI_COMM_WORLD_LOCAL_SIZE"));
}

/* The last rank does what `mode` says, while the others wait for it. */
static void misbehave(const char *mode, int number)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != size - 1) {
        receive_from(size - 1);
        return;
    }
    printf("ready\n");
    if (strcmp(mode, "exit") == 0) {
        exit(number);
    } else if (strcmp(mode, "_exit") == 0) {
        fflush(stdout);
        _exit(number);
    } else if (strcmp(mode, "abort") == 0) {
        MPI_Abort(MPI_COMM_WORLD, number);
    } else if (strcmp(mode, "raise") == 0) {
        raise(number);
    } else if (strcmp(mode, "deadlock") == 0) {
        receive_from(0);
    }
    for (volatile int forever = strcmp(mode, "compute") == 0; forever;) {
    }
    sleep((unsigned)number);
    for (int peer = 0; peer < rank; peer++) {
        MPI_Send(&rank, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *mode = argc > 1 ? argv[1] : "describe";
    int number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "describe") == 0) {
        describe();
    } else if (strcmp(mode, "race") == 0) {
        race(number);
    } else if (strcmp(mode, "pieces") == 0) {
        print_in_pieces(number);
    } else if (strcmp(mode, "busy") == 0) {
        for (printf("ready\n");;) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
    } else {
        misbehave(mode, number);
    }
    MPI_Finalize();
    return 0;
}
