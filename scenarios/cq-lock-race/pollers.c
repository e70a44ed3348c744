/* Four threads a rank send small messages and poll for the answers. */
#include <mpi.h>
#include <pthread.h>

enum {
    THREADS = 4,
    ROUNDS = 5
};

static void *talk(void *argument)
{
    int rank, tag = *(int *)argument;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < ROUNDS; round++) {
        int answer, arrived = 0;
        MPI_Request request;
        MPI_Irecv(&answer, 1, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD, &request);
        MPI_Send(&round, 1, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD);
        while (!arrived) {
            MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided, tags[THREADS];
    pthread_t threads[THREADS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        pthread_create(&threads[i], NULL, talk, &tags[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    MPI_Finalize();
    return 0;
}
