/* Two threads take two mutexes in opposite orders, though not usually at the same time. */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;

static void take_both(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    pthread_mutex_lock(outer);
    pthread_mutex_lock(inner); /* hangs */
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

static void *flush_journal(void *unused)
{
    usleep(100);
    take_both(&journal, &queue);
    return unused;
}

int main(int argc, char **argv)
{
    int provided = 0;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    pthread_create(&thread, NULL, flush_journal, NULL);
    take_both(&queue, &journal);
    pthread_join(thread, NULL);
    MPI_Finalize();
    return 0;
}
