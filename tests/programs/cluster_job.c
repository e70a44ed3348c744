/* Jobs that show whether several nodes act as one. The first argument names which. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity(). */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char buffer[1 << 20];
static int rank, size;

static void describe(const char *argument)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    int neighbours = 0;
    MPI_Comm node;
    cpu_set_t cores;
    MPI_Get_processor_name(host, &length);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    sched_getaffinity(0, sizeof(cores), &cores);
    printf("%d/%d %s %d %s %s %s %s %d\n", rank, size, host, neighbours, argument, getenv("OWN"),
           getenv("FROM_HANGAR"), getcwd(buffer, sizeof(buffer)), CPU_COUNT(&cores));
}

static void send_first(void)
{
    MPI_Send(buffer, sizeof(buffer), MPI_BYTE, (rank + 1) % size, 0, MPI_COMM_WORLD); /* the send */
    MPI_Recv(buffer, sizeof(buffer), MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
}

/* Each rank but the first talks to itself, which fills its logs quickly. */
static void chatter(int rounds)
{
    for (int round = 0; round < rounds && rank > 0; round++) {
        MPI_Send(buffer, round % 100, MPI_BYTE, rank, round, MPI_COMM_WORLD);
        MPI_Recv(buffer, 100, MPI_BYTE, rank, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* Sends cross between all nodes, and only one of them is never received. */
static void leave_a_message(void)
{
    MPI_Allreduce(MPI_IN_PLACE, buffer, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == size - 1) {
        MPI_Send(buffer, 1, MPI_BYTE, 2, 9, MPI_COMM_WORLD);
    }
}

/* Rank 1 waits for rank 0 until the file appears. Then rank 0 waits for it until the file goes. */
static void hand_over(const char *path)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        for (printf("ready\n"); access(path, F_OK) != 0; usleep(10000)) {
        }
        MPI_Send(buffer, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    MPI_Recv(buffer, 1, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) {
        for (printf("handed over\n"); access(path, F_OK) == 0; usleep(10000)) {
        }
        MPI_Send(buffer, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(argv[1], "describe") == 0) {
        describe(argv[2]);
    } else if (strcmp(argv[1], "send-first") == 0) {
        send_first();
    } else if (strcmp(argv[1], "chatter") == 0) {
        chatter((int)strtol(argv[2], NULL, 10));
    } else if (strcmp(argv[1], "leftovers") == 0) {
        leave_a_message();
    } else {
        hand_over(argv[2]);
    }
    MPI_Finalize();
    return 0;
}
