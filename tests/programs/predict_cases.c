/* Workloads whose times can be worked out by hand, and one that mixes everything. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 1250000,
    FLOOD = 200
};

static char *out, *in;
static int rank, size;

/* Rank 0 is 10 ms late with a message that takes 10 ms at 1 Gbit/s. */
static void late(void)
{
    if (rank == 0) {
        usleep(10000);
        MPI_Send(out, BUFFER_BYTES, MPI_BYTE, 1, 7, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Recv(in, BUFFER_BYTES, MPI_BYTE, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* Rank 1 takes nothing for 5 ms. */
static void flood(void)
{
    MPI_Request requests[FLOOD];
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(rank == 1 ? 5000 : 0);
    for (int i = 0; i < FLOOD; i++) {
        if (rank == 0) {
            MPI_Issend(out, 1000, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
            MPI_Request_free(&requests[i]);
        } else {
            MPI_Recv(in, 1000, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 1 sleeps between polls: 100 times for what never comes, then until a long message has. */
static void poll(void)
{
    MPI_Request request;
    int done = 0;
    if (rank == 0) {
        MPI_Send(out, BUFFER_BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        return;
    }
    for (int i = 0; i < 100; i++) {
        MPI_Iprobe(0, 1, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
        usleep(10);
    }
    MPI_Irecv(in, BUFFER_BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done) {
        usleep(10);
    }
}

static void compute(void)
{
    for (int step = 0; step < 50; step++) {
        for (volatile int i = 0; i < 100000; i++) {
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* A team's leader answers its members in the order in which they report. */
static void report_to_leader(MPI_Comm team)
{
    int member, members;
    MPI_Status status;
    MPI_Comm_rank(team, &member);
    MPI_Comm_size(team, &members);
    if (member > 0) {
        MPI_Send(out, 20000 * member, MPI_BYTE, 0, member, team);
        MPI_Recv(in, 64, MPI_BYTE, 0, MPI_ANY_TAG, team, &status);
    }
    for (int i = 1; member == 0 && i < members; i++) {
        MPI_Recv(in, BUFFER_BYTES, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, team, &status);
        MPI_Send(out, 64, MPI_BYTE, status.MPI_SOURCE, i, team);
    }
}

static void mixed(void)
{
    MPI_Comm row, column;
    MPI_Request request;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 4, rank, &row);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 4, -rank, &column);
    for (int step = 0; step < 10; step++) {
        usleep(20 + 5 * ((rank * 7 + step) % 8));
        report_to_leader(row);
        MPI_Alltoall(out, 70000, MPI_BYTE, in, 70000, MPI_BYTE, column);
        MPI_Iallreduce(out, in, 1000, MPI_INT, MPI_SUM, row, &request);
        MPI_Bcast(out + 8000, 5000, MPI_BYTE, step % size, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&row);
    MPI_Comm_free(&column);
}

/* Rank 0 takes one message from anybody, and then one from the other. Rank 1's is sent first, but
 * from a host that may be far away. */
static void either(void)
{
    MPI_Status status;
    if (rank == 0) {
        MPI_Recv(in, 1, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        MPI_Recv(in, 1, MPI_BYTE, 3 - status.MPI_SOURCE, 0, MPI_COMM_WORLD, &status);
    } else {
        usleep(rank == 2 ? 500 : 0);
        MPI_Send(out, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
}

static void probe(void)
{
    MPI_Status status;
    if (rank == 0) {
        MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        MPI_Recv(in, 1, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, &status);
    } else {
        MPI_Send(out, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
}

static void head_to_head(void)
{
    MPI_Send(out, 100000, MPI_BYTE, rank ^ 1, 0, MPI_COMM_WORLD);
    MPI_Recv(in, 100000, MPI_BYTE, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"late", late},   {"flood", flood},   {"poll", poll},   {"compute", compute},
        {"mixed", mixed}, {"either", either}, {"probe", probe}, {"head-to-head", head_to_head}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    out = calloc(1, BUFFER_BYTES);
    in = calloc(1, BUFFER_BYTES);
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
        }
    }
    return MPI_Finalize();
}
