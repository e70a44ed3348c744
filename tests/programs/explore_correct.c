/* Small programs that MPI guarantees to finish, chosen by the first argument. Each checks every
 * byte that it receives. */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_BYTES = 150000,
    BURST = 24,
    THREADS = 2
};

static const int lengths[] = {0, 8, 900, 5000, 20000, LONGEST_BYTES};
static const int length_count = sizeof(lengths) / sizeof(lengths[0]);
static int rank, size;

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "rank %d: wrong %s\n", rank, what);
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
}

static unsigned char *message(int bytes, int sender, int number)
{
    unsigned char *buffer = malloc((size_t)bytes + 1);
    for (int i = 0; i < bytes && i < 251; i++) {
        buffer[i] = (unsigned char)(i + 7 * sender + 31 * number);
    }
    for (int done = 251; done < bytes; done *= 2) {
        memcpy(buffer + done, buffer, (size_t)(bytes - done < done ? bytes - done : done));
    }
    return buffer;
}

/* Frees the buffer. */
static void check(unsigned char *buffer, int bytes, int sender, int number)
{
    unsigned char *expected = message(bytes, sender, number);
    require(memcmp(buffer, expected, (size_t)bytes) == 0, "bytes");
    free(expected);
    free(buffer);
}

static void pass_on(int bytes, int tag, int distance)
{
    int from = (rank + size - distance) % size;
    unsigned char *out = message(bytes, rank, tag);
    unsigned char *in = malloc((size_t)bytes + 1);
    MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + distance) % size, tag, in, bytes, MPI_BYTE, from,
                 tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check(in, bytes, from, tag);
    free(out);
}

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void ring(void)
{
    for (int i = 0; i < length_count; i++) {
        pass_on(lengths[i], i, 1);
    }
    pass_on(5000, length_count, 0);
}

static int burst_bytes(int number)
{
    return lengths[number % (length_count - 1)];
}

/* Rank 0 takes whatever comes next, and each sender's messages must come in order. */
static void take_bursts(void)
{
    int *taken = calloc((size_t)size, sizeof(int));
    for (int i = 0; i < (size - 1) * BURST; i++) {
        MPI_Status status;
        if (i % 3 == 0) {
            MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        }
        unsigned char *in = malloc(LONGEST_BYTES);
        MPI_Recv(in, LONGEST_BYTES, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        require(status.MPI_TAG == taken[status.MPI_SOURCE]++, "order");
        check(in, burst_bytes(status.MPI_TAG), status.MPI_SOURCE, status.MPI_TAG);
    }
    free(taken);
}

static void funnel(void)
{
    if (rank == 0) {
        take_bursts();
        return;
    }
    MPI_Request requests[BURST];
    MPI_Status statuses[BURST];
    unsigned char *buffers[BURST];
    for (int i = 0; i < BURST; i++) {
        buffers[i] = message(burst_bytes(i), rank, i);
        MPI_Isend(buffers[i], burst_bytes(i), MPI_BYTE, 0, i, MPI_COMM_WORLD, &requests[i]);
    }
    int done = 0;
    while (rank == 1 && !done) {
        MPI_Testall(BURST, requests, &done, statuses);
    }
    MPI_Waitall(BURST, requests, statuses);
    for (int i = 0; i < BURST; i++) {
        free(buffers[i]);
    }
}

static void collectives(void)
{
    MPI_Comm half;
    MPI_Request request;
    int sum = 0;
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    unsigned char *buffer = message(20000, rank, 0);
    MPI_Bcast(buffer, 20000, MPI_BYTE, size - 1, MPI_COMM_WORLD);
    check(buffer, 20000, size - 1, 0);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Barrier(half);
    MPI_Comm_free(&half);
    int *out = calloc(2 * (size_t)size, sizeof(int));
    for (int peer = 0; peer < size; peer++) {
        out[peer] = rank * size + peer;
    }
    MPI_Alltoall(out, 1, MPI_INT, out + size, 1, MPI_INT, MPI_COMM_WORLD);
    for (int peer = 0; peer < size; peer++) {
        require(out[size + peer] == peer * size + rank, "block");
    }
    free(out);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(sum == size * (size - 1) / 2, "sum");
    MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_MAX, 0, MPI_COMM_WORLD);
    require(rank != 0 || sum == size - 1, "maximum");
}

static void *converse(void *first_tag)
{
    for (int i = 0; i < 3; i++) {
        pass_on(lengths[1 + i + i / 2], *(const int *)first_tag + i, i == 1 ? size - 1 : 1);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t others[THREADS];
    int tags[THREADS + 1];
    for (int i = 0; i <= THREADS; i++) {
        tags[i] = 10 * i;
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&others[i], NULL, converse, &tags[i]);
    }
    converse(&tags[THREADS]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(others[i], NULL);
    }
}

static void *beat(void *done)
{
    while (!atomic_load((atomic_bool *)done)) {
        sleep(1);
    }
    return NULL;
}

/* Lasts longer than the watcher's budgets for heartbeats and polling. */
static void dawdle(void)
{
    pthread_t heartbeat;
    atomic_bool done = false;
    pthread_create(&heartbeat, NULL, beat, &done);
    sleep(rank == 0 ? 70 : 0);
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int over = 0; rank == 1 && !over; usleep(200000)) {
        MPI_Test(&request, &over, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pass_on(5000, 0, 1);
    atomic_store(&done, true);
    pthread_join(heartbeat, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"barrier", barrier},         {"ring", ring},       {"funnel", funnel},
                 {"collectives", collectives}, {"threads", threads}, {"dawdle", dawdle}};
    size_t chosen = 0;
    while (argc < 2 || strcmp(cases[chosen].name, argv[1]) != 0) {
        if (++chosen == sizeof(cases) / sizeof(cases[0])) {
            return 2;
        }
    }
    int provided = 0;
    bool threaded = cases[chosen].run == threads || cases[chosen].run == dawdle;
    int wanted = threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    cases[chosen].run();
    MPI_Finalize();
    return 0;
}
