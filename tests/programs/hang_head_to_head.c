/* hang_head_to_head BYTES [alone|heartbeat|join|full-socket]: ranks 0 and 1 both send first. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FLOOD_MESSAGES = 1024,
    FLOOD_BYTES = 60000
};

static char buffer[1 << 20];
static int rank, bytes;

static void *exchange(void *unused)
{
    MPI_Send(buffer, bytes, MPI_BYTE, 1 - rank, 7, MPI_COMM_WORLD); /* the send */
    MPI_Recv(buffer, bytes, MPI_BYTE, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static void *beat(void *unused)
{
    while (usleep(100000) == 0) {
    }
    return unused;
}

/* Rank 0 fills its socket to rank 2, which never reads it. */
static void fill_a_socket(void)
{
    static MPI_Request requests[FLOOD_MESSAGES];
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 2) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_lock(&mutex); /* the second lock */
    }
    for (int i = 0; rank == 0 && i < FLOOD_MESSAGES; i++) {
        MPI_Isend(buffer, FLOOD_BYTES, MPI_BYTE, 2, 0, MPI_COMM_WORLD, &requests[i]);
    }
}

int main(int argc, char **argv)
{
    const char *company = argc > 2 ? argv[2] : "alone";
    int provided;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bytes = (int)strtol(argv[1], NULL, 10);
    if (strcmp(company, "heartbeat") == 0) {
        pthread_create(&thread, NULL, beat, NULL);
    } else if (strcmp(company, "full-socket") == 0) {
        fill_a_socket();
    }
    if (strcmp(company, "join") == 0) {
        pthread_create(&thread, NULL, exchange, NULL);
        pthread_join(thread, NULL); /* the join */
    } else {
        exchange(NULL); /* the caller */
    }
    MPI_Finalize();
    return 0;
}
