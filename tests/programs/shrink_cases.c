/* Jobs that do much that is right before they fail. The first argument names the mistake. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_RANKS = 64,
    LARGE = 1 << 18
};

static int rank, size;
static int out[LARGE], in[LARGE];

/* A halo exchange, with a wildcard and polling, and now and then collectives. */
static void work(int rounds)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    for (int round = 0; round < rounds; round++) {
        int right = (rank + 1) % size, left = (rank + size - 1) % size, index, done = 0;
        MPI_Request requests[2];
        MPI_Irecv(in, 4, MPI_INT, MPI_ANY_SOURCE, 100, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 4, MPI_INT, right, 100, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        while (round == 1 && !done) {
            MPI_Test(&requests[1 - index], &done, MPI_STATUS_IGNORE);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Sendrecv(out, 1, MPI_INT, left, 101, in, 1, MPI_INT, right, 101, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        if (round % 50 == 0) {
            MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            MPI_Bcast(in, 2, MPI_INT, 1, half);
        }
    }
    MPI_Comm_free(&half);
}

static void triangle(void)
{
    if (rank == 5) {
        MPI_Recv(in, 1, MPI_INT, 23, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* first corner */
    } else if (rank == 23) {
        MPI_Ssend(out, 1, MPI_INT, 47, 2, MPI_COMM_WORLD); /* second corner */
    } else if (rank == 47) {
        MPI_Request request;
        MPI_Isend(out, LARGE, MPI_INT, 5, 3, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* third corner */
    }
}

static void ring(void)
{
    MPI_Ssend(out, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD); /* round the ring */
}

static void wrong_tag(void)
{
    if (rank == 6) {
        MPI_Send(out, 1, MPI_INT, 2, 8, MPI_COMM_WORLD);
    } else if (rank == 2) {
        MPI_Recv(in, 1, MPI_INT, 6, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the wrong tag */
    }
}

/* The root of a gather on a reversed part of a part of the job waits for a rank that never comes.
 */
static void skipped_gather(void)
{
    int counts[MOST_RANKS], displacements[MOST_RANKS], members[] = {3, 2, 0};
    MPI_Comm half, three;
    MPI_Group all, some;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_group(half, &all);
    MPI_Group_incl(all, 3, members, &some);
    int member;
    MPI_Group_rank(some, &member);
    if (rank % 2 == 0 || member == MPI_UNDEFINED) {
        return;
    }
    MPI_Comm_create_group(half, some, 0, &three);
    for (int i = 0; i < 3; i++) {
        counts[i] = i + 1;
        displacements[i] = 10 * i;
    }
    if (member != 2) {
        MPI_Gatherv(out, member + 1, MPI_INT, in, counts, displacements, MPI_INT, 1, three);
    }
}

/* The wildcard takes the message that the next receive needs, and the other one is left. */
static void stolen(void)
{
    if (rank == 0) {
        MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(in, 1, MPI_INT, 3, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* stolen from */
    } else if (rank == 3 || rank == 4) {
        usleep(rank == 4 ? 50000 : 0);
        MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

static void polling(void)
{
    for (int found = rank != 4; !found;) {
        MPI_Iprobe(1, 9, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE); /* polls for ever */
        usleep(1000);
    }
}

/* With a ceiling on the pool of requests, these sends leave none for the next. */
static void flood(void)
{
    static MPI_Request requests[40];
    for (int i = 0; rank == 1 && i < 40; i++) {
        MPI_Issend(out, 1, MPI_INT, 3, 200 + i, MPI_COMM_WORLD, &requests[i]);
    }
}

static void too_long(void)
{
    if (rank == 7) {
        MPI_Send(out, 9, MPI_INT, 3, 0, MPI_COMM_WORLD);
    } else if (rank == 3) {
        MPI_Recv(in, 2, MPI_INT, 7, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* too long */
    }
}

static pthread_mutex_t locks[3] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                   PTHREAD_MUTEX_INITIALIZER};

static void *take_locks(void *argument)
{
    long which = (long)argument;
    for (int i = 0; i < 20; i++) {
        pthread_mutex_lock(&locks[2]);
        pthread_mutex_unlock(&locks[2]);
    }
    if (which < 2) {
        pthread_mutex_lock(&locks[which]);
        usleep(50000);
        pthread_mutex_lock(&locks[1 - which]); /* the other lock */
    }
    return NULL;
}

static void inversion(void)
{
    pthread_t threads[4];
    for (long i = 0; rank == 2 && i < 4; i++) {
        pthread_create(&threads[i], NULL, take_locks, (void *)(3 - i));
    }
    for (int i = 0; rank == 2 && i < 4; i++) {
        pthread_join(threads[i], NULL);
    }
}

static void crash(void)
{
    if (rank == 1) {
        abort();
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*make)(void);
    } mistakes[] = {{"triangle", triangle},   {"ring", ring},
                    {"wrong-tag", wrong_tag}, {"skipped-gather", skipped_gather},
                    {"stolen", stolen},       {"polling", polling},
                    {"flood", flood},         {"too-long", too_long},
                    {"inversion", inversion}, {"crash", crash}};
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    work(atoi(argv[2]));
    for (size_t i = 0; i < sizeof(mistakes) / sizeof(mistakes[0]); i++) {
        if (strcmp(argv[1], mistakes[i].name) == 0) {
            mistakes[i].make();
        }
    }
    MPI_Finalize();
    return 0;
}
