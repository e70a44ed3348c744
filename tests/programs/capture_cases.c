/* Jobs to capture under Open MPI and MPICH. The first argument names the case. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;
static char out[1 << 20], in[1 << 20];

static void exchange(int bytes)
{
    MPI_Send(out, bytes, MPI_BYTE, 1 - rank, 0, WORLD); /* head to head */
    MPI_Recv(in, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 learns that `first`'s message is there before it lets the other send. */
static void race(int first)
{
    if (rank == 0) {
        MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        MPI_Recv(in, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE); /* robbed */
        return;
    }
    if (rank == first) {
        MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
    }
    MPI_Barrier(WORLD);
    if (rank != first) {
        MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
    }
}

/* The wildcard takes rank 2's message, which is the first, and is still open at the hang. */
static void steal(void)
{
    MPI_Request open;
    if (rank == 0) {
        MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &open);    /* thief */
        MPI_Recv(in + 64, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE); /* too late */
        MPI_Wait(&open, MPI_STATUS_IGNORE);
        return;
    }
    while (rank == 1 && access("sent", F_OK) != 0) {
        usleep(1000);
    }
    MPI_Ssend(out, 1, MPI_INT, 0, 0, WORLD); /* unwanted */
    fclose(fopen("sent", "w"));
}

static void persistent(void)
{
    MPI_Request request;
    MPI_Send_init(out, sizeof(out), MPI_BYTE, 1 - rank, 0, WORLD, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* started */
    MPI_Recv(in, sizeof(in), MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

/* MPICH gathers through rank 2 and Hangar straight to the root, which is not there yet. */
static void lucky(void)
{
    if (rank == 0) {
        MPI_Recv(in, 1, MPI_INT, 3, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Gather(out, 1 << 17, MPI_BYTE, in, 1 << 17, MPI_BYTE, 0, WORLD);
    if (rank == 3) {
        MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
    }
    MPI_Recv(in, 1, MPI_INT, rank ^ 1, 1, WORLD, MPI_STATUS_IGNORE); /* after the luck */
}

static void mismatch(void)
{
    MPI_Comm pair;
    MPI_Comm_split(WORLD, rank > 0 ? 0 : MPI_UNDEFINED, 0, &pair);
    if (rank == 1) {
        MPI_Barrier(pair); /* one collective */
    } else if (rank == 2) {
        MPI_Bcast(in, 1, MPI_INT, 0, pair); /* another collective */
    }
}

static void master_and_workers(void)
{
    enum {
        TASKS = 6,
        STOP = 1
    };
    MPI_Status status = {0};
    for (int task = 0; rank == 0 && task < TASKS + size - 1; task++) {
        MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status);
        MPI_Send(out, 1, MPI_INT, status.MPI_SOURCE, task < TASKS ? 0 : STOP, WORLD);
    }
    while (rank > 0 && status.MPI_TAG != STOP) {
        MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
        MPI_Recv(in, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, &status);
    }
}

static void requests(int peer)
{
    MPI_Request all[4];
    int flag = 0, index = 0, done = 0, indices[4];
    for (int way = 0; way < 5; way++) {
        MPI_Irecv(in, 4, MPI_INT, MPI_ANY_SOURCE, way, WORLD, &all[0]);
        MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &all[1]);
        MPI_Isend(out, 4, MPI_INT, peer, way, WORLD, &all[2]);
        MPI_Irecv(in + 64, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &all[3]);
        for (index = 0; way == 0 && index != MPI_UNDEFINED;) {
            MPI_Waitany(4, all, &index, MPI_STATUS_IGNORE);
        }
        for (flag = 0; way == 1 && !(flag && index == MPI_UNDEFINED);) {
            MPI_Testany(4, all, &index, &flag, MPI_STATUS_IGNORE);
        }
        for (done = 0; (way == 2 || way == 3) && done != MPI_UNDEFINED;) {
            (way == 2 ? MPI_Waitsome : MPI_Testsome)(4, all, &done, indices, MPI_STATUSES_IGNORE);
        }
        for (flag = 0; way == 4 && !flag;) {
            MPI_Testall(4, all, &flag, MPI_STATUSES_IGNORE);
        }
    }
    MPI_Recv_init(in, 1, MPI_INT, MPI_ANY_SOURCE, 7, WORLD, &all[0]);
    MPI_Send_init(out, 1, MPI_INT, peer, 7, WORLD, &all[1]);
    MPI_Send_init(out, 1, MPI_INT, MPI_PROC_NULL, 7, WORLD, &all[2]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(3, all);
        MPI_Waitall(3, all, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 3; i++) {
        MPI_Request_free(&all[i]);
    }
    MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, &all[0]);
    MPI_Send(out, 1, MPI_INT, peer, 8, WORLD);
    for (flag = 0; !flag;) {
        MPI_Request_get_status(all[0], &flag, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&all[0], MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_INT, peer, 99, WORLD, &all[0]);
    MPI_Cancel(&all[0]);
    MPI_Wait(&all[0], MPI_STATUS_IGNORE);
}

static void other_messages(int peer)
{
    MPI_Datatype column;
    MPI_Type_vector(4, 1, 3, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    MPI_Sendrecv(out, 2, column, peer, 0, in, 8, MPI_DOUBLE, peer, MPI_ANY_TAG, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, 1, column, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&column);
    void *buffer = NULL;
    int bytes = 0;
    MPI_Buffer_attach(out + 4096, 4096);
    MPI_Bsend(out, 1, MPI_INT, peer, 3, WORLD);
    MPI_Probe(MPI_ANY_SOURCE, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Iprobe(peer, 3, WORLD, &bytes, MPI_STATUS_IGNORE);
    MPI_Recv(in, 1, MPI_INT, peer, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Buffer_detach((void *)&buffer, &bytes);
}

static void buffered_and_matched(int peer)
{
    MPI_Request all[3];
    MPI_Message first, second;
    int flag = 0, index = 0;
    MPI_Buffer_attach(out + 4096, 4096);
    MPI_Bsend_init(out, 1, MPI_INT, peer, 5, WORLD, &all[0]);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&all[0]);
        MPI_Ibsend(out, 1, MPI_INT, peer, 6, WORLD, &all[1]);
        MPI_Mprobe(MPI_ANY_SOURCE, 5, WORLD, &first, MPI_STATUS_IGNORE);
        for (flag = 0; !flag;) {
            MPI_Improbe(peer, MPI_ANY_TAG, WORLD, &flag, &second, MPI_STATUS_IGNORE);
        }
        MPI_Imrecv(in, 1, MPI_INT, &first, &all[2]);
        MPI_Mrecv(in + 64, 1, MPI_INT, &second, MPI_STATUS_IGNORE);
        for (flag = 0; !(flag && index == MPI_UNDEFINED);) {
            MPI_Testany(3, all, &index, &flag, MPI_STATUS_IGNORE);
        }
    }
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &first, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, 1, MPI_INT, &first, &all[2]);
    MPI_Wait(&all[2], MPI_STATUS_IGNORE);
    MPI_Request_free(&all[0]);
    MPI_Buffer_detach((void *)&(void *){0}, &index);
}

static void duplicates(void)
{
    const int counts[] = {1, 1}, places[] = {0, 16};
    const MPI_Datatype sent[] = {MPI_INT, MPI_DOUBLE}, got[] = {sent[rank], sent[rank]};
    MPI_Comm hinted, later;
    MPI_Request request;
    MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &hinted);
    MPI_Comm_idup(hinted, &later, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Alltoallw(out, counts, places, sent, in, counts, places, got, later);
    MPI_Ialltoallw(out, counts, places, sent, in, counts, places, got, hinted, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&later);
    MPI_Comm_free(&hinted);
}

static void collectives(MPI_Comm comm)
{
    const int counts[] = {1, 1}, places[] = {0, 2};
    MPI_Request request;
    MPI_Gatherv(out, 1, MPI_INT, in, counts, places, MPI_INT, 1, comm);
    MPI_Scatterv(out, counts, places, MPI_INT, in, 1, MPI_INT, 0, comm);
    MPI_Scatter(out, 1, MPI_INT, rank == 0 ? MPI_IN_PLACE : in, 1, MPI_INT, 0, comm);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 1, MPI_INT, comm);
    MPI_Alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, comm);
    MPI_Reduce(out, in, 1, MPI_DOUBLE_INT, MPI_MAXLOC, 1, comm);
    MPI_Exscan(out, in, 1, MPI_LONG, MPI_BXOR, comm);
    MPI_Reduce_scatter(out, in, counts, MPI_FLOAT, MPI_SUM, comm);
    MPI_Iallreduce(MPI_IN_PLACE, in, 1, MPI_INT, MPI_MIN, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Only the root's datatype is derived, and Hangar has no MPI_REAL8. */
static void stand_ins(void)
{
    MPI_Datatype column;
    MPI_Type_vector(1001, 1, 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    MPI_Bcast(in, rank == 0 ? 1 : 1001, rank == 0 ? column : MPI_DOUBLE, 0, WORLD);
    MPI_Type_free(&column);
#ifdef MPI_REAL8
    MPI_Allreduce(out, in, 2, MPI_REAL8, MPI_SUM, WORLD);
#endif
#ifdef OPEN_MPI
    MPI_Allreduce(out, in, 2, MPI_BYTE, MPI_MAX, WORLD);
#endif
}

static void communicators(void)
{
    MPI_Comm made[5];
    MPI_Group group;
    MPI_Comm_split(WORLD, rank == 0 ? 0 : MPI_UNDEFINED, 0, &made[0]);
    MPI_Comm_group(WORLD, &group);
    MPI_Comm_create(WORLD, group, &made[0]);
    MPI_Comm_create_group(made[0], group, 5, &made[1]);
    MPI_Comm_split_type(made[1], MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made[2]);
    MPI_Cart_create(made[2], 2, (int[]){2, 1}, (int[]){1, 0}, 1, &made[3]);
    MPI_Cart_sub(made[3], (int[]){1, 0}, &made[4]);
    collectives(made[4]);
    for (int i = 0; i < 5; i++) {
        MPI_Comm_free(&made[i]);
    }
}

static void *reduce_in_thread(void *unused)
{
    int value = 0;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
    return unused;
}

static pthread_barrier_t turn;
static MPI_Comm shared;

/* As in a pool, the second thread never exits. It makes the last call on `shared`. */
static void *take_turns(void *is_second)
{
    for (int i = 0; i < 12; i++) {
        if ((i + rank * (i < 10)) % 2 == (is_second != NULL)) {
            MPI_Bcast(in, 1 + i, MPI_INT, i % 3 == 0, shared);
        }
        pthread_barrier_wait(&turn);
    }
    while (is_second != NULL) {
        pause();
    }
    return NULL;
}

static void pool(void)
{
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    MPI_Comm_dup(WORLD, &shared);
    pthread_create(&thread, NULL, take_turns, &thread);
    take_turns(NULL);
    MPI_Comm_free(&shared);
}

static void *listen_in_vain(void *unused)
{
    puts("listening");
    fflush(stdout);
    MPI_Recv(in, 1, MPI_INT, 1 - rank, 5, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static void join_a_listener(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, listen_in_vain, NULL);
    pthread_join(thread, NULL);
}

static void tour(void)
{
    pthread_t thread;
    requests(1 - rank);
    other_messages(1 - rank);
    buffered_and_matched(1 - rank);
    duplicates();
    stand_ins();
    pthread_create(&thread, NULL, reduce_in_thread, NULL);
    pthread_join(thread, NULL);
    communicators();
}

static void by_name(void)
{
    MPI_Comm bridge;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 0, &bridge); /* by name */
    MPI_Barrier(bridge);
}

/* Each waits for the next rank of a communicator that is in reverse order. */
static void backwards(void)
{
    MPI_Comm reversed;
    MPI_Info none;
    MPI_Request request;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Info_create(&none);
    MPI_Comm_set_info(reversed, none);
    MPI_Irecv(in, 1, MPI_INT, (size - rank) % size, 4, reversed, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* With a limit, no file of this rank's may grow, as on a full disk. */
static void many_calls(int limited)
{
    if (limited) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 16, 1 << 16});
    }
    for (int i = 0; i < 30000; i++) {
        MPI_Barrier(MPI_COMM_SELF);
    }
}

static void poll_in_vain(void)
{
    puts("polling");
    fflush(stdout);
    for (int flag = 0; !flag; usleep(1000)) {
        MPI_Iprobe(1 - rank, 0, WORLD, &flag, MPI_STATUS_IGNORE); /* in vain */
    }
}

static void peek_in_vain(void)
{
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    for (int flag = 0; !flag; usleep(1000)) {
        MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE); /* peeks */
    }
}

static void never_return(void *from, void *into, int *count, MPI_Datatype *datatype)
{
    (void)from, (void)into, (void)count, (void)datatype;
    for (;;) {
        pause();
    }
}

/* The calls are right, and the library never finishes them. */
static void stall(void)
{
    MPI_Op op;
    MPI_Op_create(never_return, 1, &op);
    MPI_Allreduce(out, in, 1, MPI_INT, op, WORLD); /* stalls */
}

static void run(const char *name, int number)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } plain[] = {{"mismatch", mismatch},
                 {"workers", master_and_workers},
                 {"tour", tour},
                 {"by-name", by_name},
                 {"stall", stall},
                 {"steal", steal},
                 {"persistent", persistent},
                 {"lucky", lucky},
                 {"stand-ins", stand_ins},
                 {"pool", pool},
                 {"join", join_a_listener},
                 {"peek", peek_in_vain},
                 {"poll", poll_in_vain},
                 {"backwards", backwards}};
    for (size_t i = 0; i < sizeof(plain) / sizeof(plain[0]); i++) {
        if (strcmp(name, plain[i].name) == 0) {
            plain[i].run();
        }
    }
    if (strcmp(name, "exchange") == 0) {
        exchange(number);
    } else if (strcmp(name, "race") == 0) {
        race(number);
    } else if (strcmp(name, "full") == 0) {
        many_calls(1);
    } else if (strcmp(name, "killed") == 0) {
        many_calls(0);
        raise(SIGKILL);
    }
}

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Init_thread(&argc, &argv,
                    getenv("MULTIPLE") != NULL ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    run(argv[1], argc > 2 ? atoi(argv[2]) : 0);
    MPI_Finalize();
    puts("done");
    return 0;
}
