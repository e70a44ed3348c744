/* Every rank greets every other, while a second thread makes progress by taking the greetings. */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

static int rank, size;

static void *take_greetings(void *unused)
{
    for (int i = 1; i < size; i++) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return unused;
}

int main(int argc, char **argv)
{
    int provided;
    pthread_t listener;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    pthread_create(&listener, NULL, take_greetings, NULL);
    usleep(100000);
    for (int distance = 1; distance < size; distance++) {
        MPI_Send(NULL, 0, MPI_INT, (rank + distance) % size, 0, MPI_COMM_WORLD);
    }
    pthread_join(listener, NULL);
    MPI_Finalize();
    return 0;
}
