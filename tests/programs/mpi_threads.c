/* Threads that send, run collectives and create communicators at the same time. */
#include <pthread.h>
#include <stdatomic.h>

#include "mpi_check.h"

enum {
    THREADS = 3,
    ROUNDS = 4,
    LARGE_BYTES = 100000
};

struct worker {
    int index, inherited_value;
    MPI_Comm parent;
    MPI_Request inherited;
    pthread_t thread;
};

static _Atomic MPI_Request handed_over = MPI_REQUEST_NULL;

static void exchange(MPI_Comm comm, int tag, int bytes)
{
    int from = (rank + size - 1) % size;
    char *out = allocate(bytes, 1), *in = allocate(bytes, 1);
    fill(out, bytes, rank * THREADS + tag);
    MPI_Request request;
    MPI_Irecv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, tag, comm, &request);
    MPI_Send(out, bytes, MPI_BYTE, (rank + 1) % size, tag, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(is_filled(in, bytes, from * THREADS + tag));
    free(out);
    free(in);
}

static MPI_Comm create(const struct worker *worker, int way)
{
    MPI_Comm comm;
    MPI_Group group;
    if (way == 0) {
        MPI_Comm_dup(worker->parent, &comm);
    } else if (way == 1) {
        MPI_Comm_split(worker->parent, 0, 0, &comm);
    } else {
        MPI_Comm_group(MPI_COMM_WORLD, &group);
        MPI_Comm_create_group(MPI_COMM_WORLD, group, worker->index, &comm);
        MPI_Group_free(&group);
    }
    return comm;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    int is_main;
    MPI_Is_thread_main(&is_main);
    CHECK(!is_main);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm = create(worker, (round + worker->index / 2) % 3);
        int sum = worker->index;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK(sum == size * worker->index);
        exchange(MPI_COMM_WORLD, worker->index, round % 2 ? LARGE_BYTES : 8);
        MPI_Comm_free(&comm);
    }
    MPI_Send(&worker->index, 1, MPI_INT, (rank + 1) % size, 0, worker->parent);
    MPI_Wait(&worker->inherited, MPI_STATUS_IGNORE);
    CHECK(worker->inherited_value == worker->index);
    return NULL;
}

/* Nothing that a trace holds orders this hand-over. */
static void *take_over(void *argument)
{
    MPI_Request request;
    while ((request = handed_over) == MPI_REQUEST_NULL) {
        sched_yield();
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return argument;
}

static void hand_over_by_atomic(void)
{
    pthread_t thread;
    MPI_Request request;
    pthread_create(&thread, NULL, take_over, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    handed_over = request;
    pthread_join(thread, NULL);
}

int main(void)
{
    struct worker workers[THREADS];
    start(MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++) {
        struct worker *worker = &workers[i];
        worker->index = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &worker->parent);
        MPI_Irecv(&worker->inherited_value, 1, MPI_INT, MPI_ANY_SOURCE, 0, worker->parent,
                  &worker->inherited);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        MPI_Comm_free(&workers[i].parent);
    }
    hand_over_by_atomic();
    return finish();
}
