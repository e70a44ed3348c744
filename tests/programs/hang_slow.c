/* hang_slow HOW SECONDS: rank 0 waits a long time for rank 1. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char outgoing[1 << 17], incoming[1 << 17];
static int rank, seconds;

static void receive(void)
{
    MPI_Recv(incoming, sizeof(incoming), MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void *sleep_then_receive(void *unused)
{
    sleep(seconds);
    receive();
    return unused;
}

static void compute(void)
{
    double end = MPI_Wtime() + seconds;
    while (MPI_Wtime() < end) {
        for (volatile int i = 0; i < 10000; i++) {
        }
    }
}

static void be_slow(const char *how)
{
    if (strcmp(how, "sleeps") == 0) {
        sleep(seconds); /* the sleep */
    } else if (strcmp(how, "computes") == 0) {
        compute();
    } else if (strcmp(how, "pauses") == 0) {
        pause(); /* For good, and unseen by the gate. */
    } else {
        for (int i = 0; i < 10 * seconds; i++) {
            usleep(100000);
        }
    }
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    seconds = (int)strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "helper") == 0) {
        pthread_t helper;
        pthread_create(&helper, NULL, sleep_then_receive, NULL);
        MPI_Send(outgoing, sizeof(outgoing), MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
        pthread_join(helper, NULL);
    } else if (rank == 0) {
        MPI_Send(outgoing, sizeof(outgoing), MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        be_slow(argv[1]);
        receive();
    }
    MPI_Finalize();
    return 0;
}
