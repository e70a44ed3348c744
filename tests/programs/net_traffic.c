/* Traffic whose time, printed by rank 0 in microseconds, shows the network under it.
 *
 *   ping PEER          half a round trip between rank 0 and PEER
 *   shift STEP BYTES   each rank sends that much to the rank STEP further on, all at once
 *   flood COUNT        rank 0 sends that many numbered messages, which rank 1 must get in order
 *
 * Each is run twice first, so that two links to a peer are both connected. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;

static void check(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "rank %d: %s\n", rank, what);
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
}

static void ping(int peer)
{
    if (rank == 0) {
        MPI_Send(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == peer) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
}

static void shift(int step, int bytes)
{
    int count = bytes / (int)sizeof(int);
    int source = (rank + size - step) % size;
    int *out = calloc(2 * (size_t)count, sizeof(int));
    int *in = out + count;
    for (int i = 0; i < count; i++) {
        out[i] = i ^ rank;
    }
    MPI_Sendrecv(out, count, MPI_INT, (rank + step) % size, 0, in, count, MPI_INT, source, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++) {
        check(in[i] == (i ^ source), "a long message is not all in place");
    }
    free(out);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void flood(int count)
{
    for (int i = 0, got = 0; i < count && rank < 2; i++) {
        if (rank == 0) {
            MPI_Send(&i, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&got, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            check(got == i, "a message is out of order");
        }
    }
}

static void run(char **words, int is_rehearsal)
{
    int number = (int)strtol(words[1], NULL, 10);
    if (strcmp(words[0], "ping") == 0) {
        ping(number);
    } else if (strcmp(words[0], "shift") == 0) {
        shift(number, (int)strtol(words[2], NULL, 10));
    } else {
        flood(is_rehearsal ? 1 : number);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    run(argv + 1, 1);
    run(argv + 1, 1);
    double began = MPI_Wtime();
    run(argv + 1, 0);
    if (rank == 0) {
        printf("%.3f\n", (MPI_Wtime() - began) * (strcmp(argv[1], "ping") == 0 ? 0.5e6 : 1e6));
    }
    return MPI_Finalize();
}
