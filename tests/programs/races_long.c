/* Threads that exchange long messages, each with buffers that it has not used before. */
#include <pthread.h>

#include "mpi_check.h"

enum {
    THREADS = 8,
    ROUNDS = 4,
    BYTES = 100000
};

static char *buffers;
static pthread_barrier_t done;

static void *exchange(void *argument)
{
    int tag = *(int *)argument;
    for (int round = 0; round < ROUNDS; round++) {
        char *out = buffers + (size_t)(tag * ROUNDS + round) * 2 * BYTES, *in = out + BYTES;
        MPI_Sendrecv(out, BYTES, MPI_BYTE, (rank + 1) % size, tag, in, BYTES, MPI_BYTE,
                     (rank + size - 1) % size, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    pthread_barrier_wait(&done); /* A thread that ends empties the registration cache. */
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    int tags[THREADS];
    start(MPI_THREAD_MULTIPLE);
    buffers = allocate((size_t)THREADS * ROUNDS * 2, BYTES);
    pthread_barrier_init(&done, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        pthread_create(&threads[i], NULL, exchange, &tags[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    return finish();
}
