/* matching COUNT: that many messages with distinct tags, first posted and then unexpected, each
 * time matched in the reverse order of the queue. */
#include <mpi.h>
#include <stdlib.h>

static void send_all(int count)
{
    for (int tag = count - 1; tag >= 0; tag--) {
        MPI_Send(&tag, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
    }
}

static void receive_all(int count, int posted)
{
    int *values = calloc(count, sizeof(int));
    MPI_Request *requests = calloc(count, sizeof(MPI_Request));
    for (int tag = 0; tag < count; tag++) {
        MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    if (posted) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < count; tag++) {
        if (values[tag] != tag) {
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    free(requests);
    free(values);
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int count = (int)strtol(argv[1], NULL, 10);
    if (rank == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        send_all(count);
        send_all(count);
        MPI_Barrier(MPI_COMM_WORLD);
    } else {
        receive_all(count, 1);
        MPI_Barrier(MPI_COMM_WORLD);
        receive_all(count, 0);
    }
    MPI_Finalize();
    return 0;
}
