/* Eight ranks work through an inter-communicator, a graph or generalised requests, as the argument
 * says, and then two of them deadlock there. */
#include <mpi.h>
#include <string.h>

enum {
    RANKS = 8,
    ROUNDS = 12
};

static int rank, out[RANKS], in[RANKS];
static const int ones[RANKS] = {1, 1, 1, 1, 1, 1, 1, 1}, places[RANKS] = {0, 1, 2, 3, 4, 5, 6, 7};

static MPI_Comm link_halves(void)
{
    MPI_Comm half, bridge, copy;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 5, &bridge);
    MPI_Comm_dup(bridge, &copy);
    for (int round = 0; round < ROUNDS; round++) {
        int root = rank % 2 == 1 ? 2 : rank == 4 ? MPI_ROOT : MPI_PROC_NULL;
        MPI_Bcast(out, 1, MPI_INT, root, bridge);
        MPI_Alltoallv(out, ones, places, MPI_INT, in, ones, places, MPI_INT, copy);
        MPI_Sendrecv(out, 1, MPI_INT, rank / 2, 0, in, 1, MPI_INT, rank / 2, 0, copy,
                     MPI_STATUS_IGNORE);
    }
    return copy;
}

static void inter(void)
{
    MPI_Comm bridge = link_halves();
    if (rank == 4 || rank == 7) {
        MPI_Ssend(out, 1, MPI_INT, rank == 4 ? 3 : 2, 1, bridge);
    }
}

/* The odd ranks come first, so rank 5 is 2 there and rank 2 is 5. */
static void merged(void)
{
    MPI_Comm all;
    MPI_Intercomm_merge(link_halves(), rank % 2 == 0, &all);
    if (rank == 2 || rank == 5) {
        MPI_Ssend(out, 1, MPI_INT, rank, 1, all);
    }
}

static void graph(void)
{
    MPI_Comm ring;
    const int neighbours[] = {(rank + RANKS - 1) % RANKS, (rank + 1) % RANKS};
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, neighbours, ones, 2, neighbours, ones,
                                   MPI_INFO_NULL, 0, &ring);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        MPI_Neighbor_allgatherv(out, 1, MPI_INT, in, ones, places, MPI_INT, ring);
    }
    if (rank == 4) {
        MPI_Recv(in, 1, MPI_INT, 3, 1, ring, MPI_STATUS_IGNORE);
    }
    MPI_Neighbor_alltoallv(out, ones, places, MPI_INT, in, ones, places, MPI_INT, ring);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    return MPI_Status_set_cancelled(status, 0);
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

static void generalised(void)
{
    MPI_Request requests[2];
    for (int round = 0, done = 0; round < ROUNDS; round++) {
        MPI_Grequest_start(query, release, cancel, NULL, &requests[0]);
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
        MPI_Cancel(&requests[0]);
        MPI_Grequest_complete(requests[0]);
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    }
    if (rank == 2) {
        MPI_Grequest_start(query, release, cancel, NULL, &requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    } else if (rank == 6) {
        MPI_Recv(in, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "inter") == 0) {
        inter();
    } else if (strcmp(argv[1], "merged") == 0) {
        merged();
    } else if (strcmp(argv[1], "graph") == 0) {
        graph();
    } else {
        generalised();
    }
    MPI_Finalize();
    return 0;
}
