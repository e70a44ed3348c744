/* Faulty uses of MPI, on three ranks, most of which finish. The argument names one. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int rank, in[4], out[4];

static MPI_Comm duplicate(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return comm;
}

/* Each on a communicator of its own, since only the first difference is reported. */
static void mismatches(void)
{
    MPI_Bcast(in, 0, MPI_INT, rank == 1, duplicate());                              /* ROOT */
    MPI_Bcast(in, rank == 2 ? 2 : 1, MPI_INT, 0, duplicate());                      /* SIZE */
    MPI_Allreduce(in, out, 1, MPI_INT, rank == 0 ? MPI_MAX : MPI_SUM, duplicate()); /* REDUCES */
}

static void truncated(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int error = MPI_Bcast(in, rank == 2 ? 1 : 2, MPI_INT, 0, duplicate());
    if (error != (rank == 2 ? MPI_ERR_TRUNCATE : MPI_SUCCESS)) {
        abort();
    }
}

static void late_skip(void)
{
    for (int i = 0; i < 300; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank != 2) {
        MPI_Bcast(in, 1, MPI_INT, 0, MPI_COMM_WORLD); /* SKIPPED */
    }
}

static void forgotten(void)
{
    for (int i = 0; i < 300; i++) {
        MPI_Allreduce(in, out, 1, MPI_INT, rank == 1 && i == 150 ? MPI_MAX : MPI_SUM,
                      MPI_COMM_WORLD);
    }
}

static void other_call(void)
{
    if (rank == 1) {
        MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* ODD CALL */
    } else {
        MPI_Barrier(MPI_COMM_WORLD); /* USUAL CALL */
    }
}

static void leftovers(void)
{
    MPI_Request request;
    MPI_Message message;
    if (rank == 0) {
        MPI_Send(in, 2, MPI_INT, 1, 7, MPI_COMM_WORLD);
        MPI_Send(in, 2, MPI_INT, 1, 8, MPI_COMM_WORLD);
        MPI_Send(in, 1, MPI_INT, 2, 3, MPI_COMM_WORLD);
        MPI_Irecv(out, 1, MPI_INT, 2, 9, MPI_COMM_WORLD, &request); /* NEVER WAITED FOR */
    } else if (rank == 1) {
        MPI_Probe(0, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Mprobe(0, 3, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    }
}

static void one_send(void)
{
    if (rank == 0) {
        MPI_Send(in, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    }
}

/* Correct: a freed send, a cancelled receive, an idle persistent request, and contexts reused. */
static void tidy(void)
{
    MPI_Request request;
    MPI_Isend(in, 1, MPI_INT, (rank + 1) % 3, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(out, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(out, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Recv_init(out, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    for (int i = 0; i < 9; i++) {
        MPI_Comm pair;
        MPI_Comm_split(MPI_COMM_WORLD, rank == i % 3, 0, &pair);
        MPI_Bcast(in, 1 + i % 4, MPI_INT, 0, pair);
        MPI_Comm_free(&pair);
    }
}

/* Correct too: many small sends at once, which queue in a shortage. */
static void backlog(void)
{
    enum {
        COUNT = 500
    };
    MPI_Request requests[COUNT];
    for (int i = 0; i < COUNT && rank < 2; i++) {
        if (rank == 0) {
            MPI_Isend(in, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Recv(out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    if (rank == 0) {
        MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    }
}

/* Correct too: large messages, which take RDMA fragments. */
static void large(void)
{
    enum {
        BYTES = 1 << 17
    };
    char *buffer = calloc(1, BYTES);
    for (int i = 0; i < 40; i++) {
        if (rank == 0) {
            MPI_Send(buffer, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        } else if (rank == 1) {
            MPI_Recv(buffer, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    free(buffer);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"mismatches", mismatches}, {"late-skip", late_skip},
                 {"forgotten", forgotten},   {"other-call", other_call},
                 {"leftovers", leftovers},   {"tidy", tidy},
                 {"one-send", one_send},     {"truncated", truncated},
                 {"backlog", backlog},       {"large", large}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
        }
    }
    MPI_Finalize(); /* FINALIZES */
    return 0;
}
