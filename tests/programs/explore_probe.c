/* Two threads each probe for any message and then receive the one that they saw. The second starts
 * a little later, so they seldom see the same one. */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

static void *take_one(void *unused)
{
    int value = 0;
    MPI_Status status;
    MPI_Probe(1, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Recv(&value, 1, MPI_INT, 1, status.MPI_TAG, MPI_COMM_WORLD, &status); /* hangs */
    return unused;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, take_one, NULL);
        usleep(1000);
        take_one(NULL);
        pthread_join(thread, NULL);
    } else {
        MPI_Send(&rank, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
        MPI_Send(&rank, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
