/* hang_mistakes NAME: one of the usual ways in which an MPI program fails to finish. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, size, value;
static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;

static void mismatch(int sender, int tag, MPI_Comm comm)
{
    if (rank == sender) {
        MPI_Send(&value, 1, MPI_INT, 1, tag, comm);
    } else if (rank == 1) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* never matched */
    }
}

static void wrong_tag(void)
{
    mismatch(0, 1, MPI_COMM_WORLD);
}

static void wrong_source(void)
{
    mismatch(2, 0, MPI_COMM_WORLD);
}

static void wrong_communicator(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy); /* the copy */
    mismatch(0, 0, copy);
}

static void wrong_collective(void)
{
    int sum;
    if (rank == 0) {
        MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void skipped_collective(void)
{
    if (rank != 2) {
        MPI_Barrier(MPI_COMM_WORLD); /* skipped by one */
    }
}

static void ring(void)
{
    MPI_Ssend(&value, 1, MPI_INT, (rank + 1) % size, 3, MPI_COMM_WORLD); /* round the ring */
}

static void wildcard(void)
{
    MPI_Request requests[2];
    int values[2];
    for (int i = 0; rank == 0 && i < 2; i++) {
        MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(rank == 0 ? 2 : 0, requests, MPI_STATUSES_IGNORE);
}

static void poll_for_ever(useconds_t pause_us)
{
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 5, MPI_COMM_WORLD, &request); /* polled for */
    for (int done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (pause_us > 0) {
            usleep(pause_us);
        }
    }
}

static void polling(void)
{
    poll_for_ever(0);
}

static void polling_with_sleeps(void)
{
    poll_for_ever(1000);
}

static void *lock_both(void *first)
{
    pthread_mutex_lock(first); /* the first mutex */
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&mutexes[first == &mutexes[0]]); /* the other mutex */
    return NULL;
}

static void lock_order(void)
{
    pthread_t thread;
    if (rank == 1) {
        pthread_barrier_init(&both_hold_one, NULL, 2);
        pthread_create(&thread, NULL, lock_both, &mutexes[1]);
        lock_both(&mutexes[0]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void lost_signal(void)
{
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutexes[0]);
    pthread_cond_signal(&condition);
    while (rank == 1) {
        pthread_cond_wait(&condition, &mutexes[0]); /* signalled too early */
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void fail_in_rank_1(void (*fail)(void))
{
    if (rank == 1) {
        fail();
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void write_to_a_constant(void)
{
    static const char constant[] = "read-only";
    *(volatile char *)constant = 0; /* the crash */
}

static void be_killed(void)
{
    raise(SIGKILL);
}

static void abort_the_job(void)
{
    MPI_Abort(MPI_COMM_WORLD, 256 + 42); /* the abort */
}

static void send_to_nobody(void)
{
    MPI_Send(&value, 1, MPI_INT, size, 0, MPI_COMM_WORLD); /* no such rank */
}

static void exit_3(void)
{
    exit(3);
}

static void exit_0(void)
{
    exit(0);
}

static const struct {
    const char *name;
    void (*hang)(void);
    void (*fail)(void);
} mistakes[] = {
    {"tag", wrong_tag, NULL},
    {"source", wrong_source, NULL},
    {"communicator", wrong_communicator, NULL},
    {"collective", wrong_collective, NULL},
    {"skipped", skipped_collective, NULL},
    {"ring", ring, NULL},
    {"wildcard", wildcard, NULL},
    {"polling", polling, NULL},
    {"polling-with-sleeps", polling_with_sleeps, NULL},
    {"lock-order", lock_order, NULL},
    {"lost-signal", lost_signal, NULL},
    {"segfault", NULL, write_to_a_constant},
    {"killed", NULL, be_killed},
    {"abort", NULL, abort_the_job},
    {"bad-rank", NULL, send_to_nobody},
    {"exit-3", NULL, exit_3},
    {"exit-0", NULL, exit_0},
};

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (size_t i = 0; i < sizeof(mistakes) / sizeof(mistakes[0]); i++) {
        if (strcmp(argv[1], mistakes[i].name) != 0) {
            continue;
        }
        if (mistakes[i].hang != NULL) {
            mistakes[i].hang();
        } else {
            fail_in_rank_1(mistakes[i].fail);
        }
    }
    MPI_Finalize(); /* the end */
    return 0;
}
