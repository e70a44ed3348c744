/* patterns REPEATS NAME:BYTES...: prints each case's name and its mean seconds. One call warms up,
 * and each repeat includes the barrier that follows it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RANKS = 64,
    NEIGHBOURS = 4,
};

static int rank, ranks;
static char *out, *in;

static void incast(int bytes)
{
    if (rank > 0) {
        MPI_Send(out, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Request requests[MAX_RANKS];
    for (int peer = 1; peer < ranks; peer++) {
        MPI_Irecv(in + (size_t)peer * bytes, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                  &requests[peer - 1]);
    }
    MPI_Waitall(ranks - 1, requests, MPI_STATUSES_IGNORE);
}

static void all_to_all(int bytes)
{
    MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void broadcast(int bytes)
{
    MPI_Bcast(out, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void allreduce(int bytes)
{
    MPI_Allreduce(out, in, bytes / (int)sizeof(int), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* On a periodic grid that is two ranks wide. */
static void halo(int bytes)
{
    const int peers[NEIGHBOURS] = {rank ^ 1, rank ^ 1, (rank + 2) % ranks,
                                   (rank + ranks - 2) % ranks};
    MPI_Request requests[2 * NEIGHBOURS];
    for (int side = 0; side < NEIGHBOURS; side++) {
        MPI_Irecv(in + (size_t)side * bytes, bytes, MPI_BYTE, peers[side], side ^ 1, MPI_COMM_WORLD,
                  &requests[side]);
    }
    for (int side = 0; side < NEIGHBOURS; side++) {
        MPI_Isend(out, bytes, MPI_BYTE, peers[side], side, MPI_COMM_WORLD,
                  &requests[NEIGHBOURS + side]);
    }
    MPI_Waitall(2 * NEIGHBOURS, requests, MPI_STATUSES_IGNORE);
}

static const struct {
    const char *prefix;
    void (*perform)(int bytes);
} patterns[] = {{"incast:", incast},
                {"all-to-all:", all_to_all},
                {"broadcast:", broadcast},
                {"allreduce:", allreduce},
                {"halo:", halo}};

static double seconds_each(void (*perform)(int bytes), int bytes, int repeats)
{
    out = calloc((size_t)ranks + NEIGHBOURS, bytes);
    in = calloc((size_t)ranks + NEIGHBOURS, bytes);
    perform(bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (int i = 0; i < repeats; i++) {
        perform(bytes);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(out);
    free(in);
    return (MPI_Wtime() - began) / repeats;
}

static void run_case(const char *word, int repeats)
{
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        size_t length = strlen(patterns[i].prefix);
        if (strncmp(word, patterns[i].prefix, length) == 0) {
            int bytes = (int)strtol(word + length, NULL, 10);
            double seconds = seconds_each(patterns[i].perform, bytes, repeats);
            if (rank == 0) {
                printf("%s %.6e\n", word, seconds);
            }
        }
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int repeats = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (repeats < 1 || ranks > MAX_RANKS || ranks % 2 != 0) {
        fputs("patterns needs repeats, and an even number of ranks up to 64\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    for (int i = 2; i < argc; i++) {
        run_case(argv[i], repeats);
    }
    MPI_Finalize();
    return 0;
}
