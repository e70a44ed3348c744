/* sanitized_misuse MISTAKE: hands the engine memory that it cannot use safely. Only the engine
 * touches it wrongly, so a report shows that the engine is instrumented. */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static int shared;
static atomic_int step;

/* Relaxed, so that it orders nothing. */
static void take_step(int number)
{
    while (atomic_load_explicit(&step, memory_order_relaxed) != number) {
        sched_yield();
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &shared);
    atomic_store_explicit(&step, number + 1, memory_order_relaxed);
}

/* Between two steps of the main thread, which the locks of starting and joining would order. */
static void *take_middle_step(void *unused)
{
    take_step(1);
    return unused;
}

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    int *pair = calloc(2, sizeof(int));
    if (strcmp(argv[1], "overflow") == 0) {
        MPI_Comm_rank(MPI_COMM_WORLD, pair + 2);
    } else if (strcmp(argv[1], "misaligned") == 0) {
        MPI_Comm_rank(MPI_COMM_WORLD, (int *)((char *)pair + 1));
    } else {
        pthread_t other;
        pthread_create(&other, NULL, take_middle_step, NULL);
        take_step(0);
        take_step(2);
        pthread_join(other, NULL);
    }
    free(pair);
    return MPI_Finalize();
}
