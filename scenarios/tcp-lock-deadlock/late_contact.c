/* Six ranks take turns, on two threads, at barriers over 64 communicators, for as many hours as the
 * argument says. Only then do ranks 0 and 3 first meet. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    RANKS = 6,
    COMMUNICATORS = 64,
    THREADS = 2
};

static MPI_Comm halves[COMMUNICATORS];
static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
static int barriers_done;

static void *work(void *hours)
{
    for (long hour = 0; hour <= *(long *)hours; hour++) {
        sleep(hour > 0 ? 3600 : 0);
        for (int i = 0; i < COMMUNICATORS / THREADS; i++) {
            pthread_mutex_lock(&one_at_a_time);
            MPI_Barrier(halves[barriers_done++ % COMMUNICATORS]);
            pthread_mutex_unlock(&one_at_a_time);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided, rank;
    long hours = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    MPI_Comm across;
    pthread_t threads[THREADS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % (RANKS / 2), rank, &across);
    MPI_Comm_split(MPI_COMM_WORLD, rank / (RANKS / 2), rank, &halves[0]);
    for (int i = 1; i < COMMUNICATORS; i++) {
        MPI_Comm_dup(halves[0], &halves[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, work, &hours);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    /* Rank 4 says when its half is done, and is then late: so rank 3 is still in this barrier when
     * rank 0 calls on it. */
    if (rank == 4) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        usleep(500000);
    }
    MPI_Barrier(halves[0]);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 4, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(across);
    MPI_Finalize();
    return 0;
}
