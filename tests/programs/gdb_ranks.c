/* Two threads in each rank wait for messages that nobody sends. */
#include <mpi.h>
#include <pthread.h>

static volatile int of_rank;
static _Thread_local volatile int of_thread;

__attribute__((noinline)) static void *wait_in_vain(void *tag)
{
    int value = 0;
    of_thread = of_rank + *(int *)tag;
    MPI_Recv(&value, 1, MPI_INT, 0, of_thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* hangs */
    return tag;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int provided = 0;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    of_rank = 100 * (rank + 1);
    MPI_Barrier(MPI_COMM_WORLD); /* the third call */
    pthread_create(&thread, NULL, wait_in_vain, &(int){1});
    wait_in_vain(&(int){0});
    return MPI_Finalize();
}
