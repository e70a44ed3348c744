/* Each rank tells its two neighbours how much it has, then sends it. The sizes are collected with
 * a probe for any tag; with an argument, for their own. */
#include <mpi.h>
#include <stdio.h>

enum {
    TAG_SIZE = 1,
    TAG_DATA = 2,
    NEIGHBOURS = 2,
    VALUES = 16
};

static void exchange_sizes(const int *neighbours, int probed_tag, int *sizes)
{
    static const int own = VALUES;
    MPI_Request sends[NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++) {
        MPI_Isend(&own, 1, MPI_INT, neighbours[i], TAG_SIZE, MPI_COMM_WORLD, &sends[i]);
    }
    for (int i = 0; i < NEIGHBOURS; i++) {
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, probed_tag, MPI_COMM_WORLD, &status);
        MPI_Recv(&sizes[status.MPI_SOURCE == neighbours[1]], 1, MPI_INT, status.MPI_SOURCE,
                 status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(NEIGHBOURS, sends, MPI_STATUSES_IGNORE);
}

static void exchange_data(const int *neighbours, const int *sizes)
{
    int own[VALUES] = {0};
    int theirs[NEIGHBOURS][VALUES];
    MPI_Request requests[2 * NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++) {
        MPI_Isend(own, VALUES, MPI_INT, neighbours[i], TAG_DATA, MPI_COMM_WORLD, &requests[i]);
        MPI_Irecv(theirs[i], sizes[i], MPI_INT, neighbours[i], TAG_DATA, MPI_COMM_WORLD,
                  &requests[NEIGHBOURS + i]);
    }
    MPI_Waitall(2 * NEIGHBOURS, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    int sizes[NEIGHBOURS] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int neighbours[NEIGHBOURS] = {(rank + size - 1) % size, (rank + 1) % size};
    exchange_sizes(neighbours, argc > 1 ? TAG_SIZE : MPI_ANY_TAG, sizes);
    exchange_data(neighbours, sizes);
    printf("rank %d has its neighbours' data\n", rank);
    MPI_Finalize();
    return 0;
}
