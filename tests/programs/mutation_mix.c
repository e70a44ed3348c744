/* A correct job for the mutation test. Two threads a rank each send windows of short and long
 * messages to the next rank, probe for one, and then stream one way. */
#include <pthread.h>

#include "mpi_check.h"

enum {
    THREADS = 2,
    WINDOW = 6,
    ROUNDS = 2,
    STREAM = 30,
    LONG_BYTES = 70000
};

static void exchange_window(int tag, char *out, char *in)
{
    MPI_Request requests[2 * WINDOW];
    for (size_t i = 0; i < WINDOW; i++) {
        int bytes = i % 3 == 2 ? LONG_BYTES : 50;
        MPI_Isend(out, bytes, MPI_CHAR, (rank + 1) % size, tag, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Probe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (size_t i = 0; i < WINDOW; i++) {
        MPI_Irecv(in + i * LONG_BYTES, LONG_BYTES, MPI_CHAR, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                  &requests[WINDOW + i]);
    }
    MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
    for (size_t i = 0; i < WINDOW; i++) {
        CHECK(memcmp(in + i * LONG_BYTES, out, i % 3 == 2 ? LONG_BYTES : 50) == 0);
    }
}

static void *talk(void *argument)
{
    int tag = *(int *)argument;
    char *out = allocate(LONG_BYTES, 1);
    char *in = allocate(WINDOW, LONG_BYTES);
    fill(out, LONG_BYTES, (unsigned)tag);
    for (int round = 0; round < ROUNDS; round++) {
        exchange_window(tag, out, in);
    }
    for (int i = 0; i < STREAM && rank < 2; i++) {
        int value = i;
        if (rank == 0) {
            MPI_Send(&value, 1, MPI_INT, 1, THREADS + tag, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&value, 1, MPI_INT, 0, THREADS + tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        CHECK(value == i);
    }
    free(in);
    free(out);
    return NULL;
}

int main(void)
{
    int tags[THREADS];
    pthread_t threads[THREADS];
    start(MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        pthread_create(&threads[i], NULL, talk, &tags[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    return finish();
}
