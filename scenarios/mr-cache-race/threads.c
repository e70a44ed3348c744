/* Sixteen threads a rank exchange long messages, each from buffers that it has not used before. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    THREADS = 16,
    ROUNDS = 3,
    BYTES = 8192
};

static pthread_barrier_t done;

static void *exchange(void *argument)
{
    int rank, tag = *(int *)argument;
    char(*buffers)[2][BYTES] = calloc(ROUNDS, sizeof(*buffers));
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Sendrecv(buffers[round][0], BYTES, MPI_CHAR, 1 - rank, tag, buffers[round][1], BYTES,
                     MPI_CHAR, 1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    pthread_barrier_wait(&done); /* A thread that ends would empty the cache. */
    return buffers;
}

int main(int argc, char **argv)
{
    int provided, tags[THREADS];
    pthread_t threads[THREADS];
    void *buffers[THREADS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    pthread_barrier_init(&done, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        pthread_create(&threads[i], NULL, exchange, &tags[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], &buffers[i]);
    }
    MPI_Finalize();
    for (int i = 0; i < THREADS; i++) {
        free(buffers[i]);
    }
    return 0;
}
