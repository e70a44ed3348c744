/* vader_flood COUNT BYTES [deaf|late|maps]: every other rank sends COUNT messages to rank 0.
 * deaf: rank 0 deadlocks instead of receiving. late: the senders do not wait for their sends.
 * maps: rank 0 then prints its memory map. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char message[4000];

static void send_all(int count, int bytes, int waits)
{
    for (int i = 0; i < count; i++) {
        MPI_Request request;
        MPI_Isend(message, bytes, MPI_BYTE, 0, i, MPI_COMM_WORLD, &request);
        if (waits) {
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            MPI_Request_free(&request);
        }
    }
}

static int receive_all(int count, int bytes, int size)
{
    int wrong = 0;
    for (int i = 0; i < count; i++) {
        for (int rank = 1; rank < size; rank++) {
            MPI_Status status;
            MPI_Recv(message, bytes, MPI_BYTE, rank, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
            wrong += status.MPI_TAG != i || message[0] != rank || message[bytes - 1] != rank;
        }
    }
    return wrong;
}

static void print_map(void)
{
    char line[512];
    FILE *map = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof(line), map) != NULL) {
        fputs(line, stdout);
    }
    fclose(map);
}

int main(int argc, char **argv)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int count = (int)strtol(argv[1], NULL, 10);
    int bytes = (int)strtol(argv[2], NULL, 10);
    const char *how = argc > 3 ? argv[3] : "";
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    memset(message, rank, sizeof(message));
    if (rank != 0) {
        send_all(count, bytes, strcmp(how, "late") != 0);
    } else if (strcmp(how, "deaf") == 0) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_lock(&mutex);
    } else {
        usleep(20000);
        puts(receive_all(count, bytes, size) == 0 ? "passed" : "failed");
    }
    if (rank == 0 && strcmp(how, "maps") == 0) {
        print_map();
    }
    MPI_Finalize();
    return 0;
}
