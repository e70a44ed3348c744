/* Ordering, wildcards, probes and the ways to complete a request. Needs two ranks or more. */
#include "mpi_check.h"

enum {
    BURST = 40,
    LARGE_BYTES = 300000
};

static int burst_bytes(int index)
{
    static const int choices[] = {4, 70000, 0, 3000, LARGE_BYTES, 100};
    return choices[index % LENGTH(choices)];
}

/* Messages of every protocol, all under way at once, match in the order in which they were sent. */
static void keep_order(int receives_first)
{
    int to = (rank + 1) % size, from = (rank + size - 1) % size;
    char *out = allocate(BURST, LARGE_BYTES), *in = allocate(BURST, LARGE_BYTES);
    MPI_Request requests[2 * BURST];
    MPI_Status statuses[2 * BURST];
    for (int step = 0; step < 2; step++) {
        for (size_t i = 0; i < BURST; i++) {
            if (step == receives_first) {
                fill(out + i * LARGE_BYTES, burst_bytes((int)i), i);
                MPI_Isend(out + i * LARGE_BYTES, burst_bytes((int)i), MPI_BYTE, to, 5,
                          MPI_COMM_WORLD, &requests[BURST + i]);
            } else {
                MPI_Irecv(in + i * LARGE_BYTES, LARGE_BYTES, MPI_BYTE,
                          i % 2 ? from : MPI_ANY_SOURCE, i % 3 ? 5 : MPI_ANY_TAG, MPI_COMM_WORLD,
                          &requests[i]);
            }
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Waitall(2 * BURST, requests, statuses);
    for (size_t i = 0; i < BURST; i++) {
        CHECK(statuses[i].MPI_SOURCE == from && statuses[i].MPI_TAG == 5);
        CHECK(count_of(&statuses[i], MPI_BYTE) == burst_bytes((int)i));
        CHECK(is_filled(in + i * LARGE_BYTES, burst_bytes((int)i), i));
    }
    free(out);
    free(in);
}

static void select_by_tag(void)
{
    for (int tag = 0; rank == 1 && tag < 5; tag++) {
        MPI_Send(&tag, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
    }
    for (int tag = 4, value; rank == 0 && tag >= 0; tag--) {
        MPI_Recv(&value, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(value == tag);
    }
}

static MPI_Status receive_from_anyone(int way, int *value)
{
    MPI_Status status = {0};
    int source = MPI_ANY_SOURCE, tag = MPI_ANY_TAG;
    if (way == 0) {
        MPI_Probe(source, tag, MPI_COMM_WORLD, &status);
    }
    for (int found = 0; way == 1 && !found;) {
        MPI_Iprobe(source, tag, MPI_COMM_WORLD, &found, &status);
    }
    if (way <= 1) {
        source = status.MPI_SOURCE;
        tag = status.MPI_TAG;
    }
    MPI_Recv(value, 1, MPI_INT, source, tag, MPI_COMM_WORLD, &status);
    return status;
}

static void collect_with_wildcards(void)
{
    int *next_tags = allocate(size, sizeof *next_tags);
    for (int tag = 0; rank > 0 && tag < 9; tag++) {
        MPI_Send(&rank, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
    }
    for (int i = 0, value; rank == 0 && i < 9 * (size - 1); i++) {
        MPI_Status status = receive_from_anyone(i % 3, &value);
        CHECK(value == status.MPI_SOURCE && status.MPI_TAG == next_tags[value]++);
    }
    free(next_tags);
}

static void complete_one_by_one(int by_testing)
{
    MPI_Request *requests = allocate(size, sizeof *requests);
    int *values = allocate(size, sizeof *values);
    for (int peer = 0; peer < size; peer++) {
        MPI_Request send;
        MPI_Irecv(&values[peer], 1, MPI_INT, peer, 7, MPI_COMM_WORLD, &requests[peer]);
        MPI_Isend(&rank, 1, MPI_INT, peer, 7, MPI_COMM_WORLD, &send);
        MPI_Request_free(&send);
        CHECK(send == MPI_REQUEST_NULL);
    }
    for (int done = 0; done <= size; done++) {
        int index = -1;
        MPI_Status status = {0};
        for (int found = 0; by_testing && !found;) {
            MPI_Testany(size, requests, &index, &found, &status);
            CHECK(found || index == MPI_UNDEFINED);
        }
        if (!by_testing) {
            MPI_Waitany(size, requests, &index, &status);
        }
        CHECK((index == MPI_UNDEFINED) == (done == size));
        CHECK(done == size || (status.MPI_SOURCE == index && values[index] == index));
        CHECK(done == size || requests[index] == MPI_REQUEST_NULL);
    }
    free(requests);
    free(values);
}

static void synchronous_send_waits_for_its_receive(void)
{
    int done = 0, value = 3;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Issend(&value, 1, MPI_INT, 1, 8, MPI_COMM_WORLD, &request);
    } else if (rank == 1) {
        MPI_Probe(0, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(done == (rank != 0));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Recv(&value, 1, MPI_INT, 0, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    while (!done) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

static int is_empty(const MPI_Status *status, int source)
{
    return status->MPI_SOURCE == source && status->MPI_TAG == MPI_ANY_TAG &&
           count_of(status, MPI_INT) == 0;
}

static void talk_to_nobody(void)
{
    int value = 4, index, found;
    MPI_Status status[5];
    memset(status, 0x55, sizeof status);
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Sendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, &value, 1, MPI_INT, MPI_PROC_NULL, 0,
                 MPI_COMM_WORLD, &status[0]);
    MPI_Probe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status[1]);
    MPI_Iprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &found, &status[2]);
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitany(2, requests, &index, &status[3]);
    MPI_Wait(&requests[1], &status[4]);
    MPI_Waitall(0, NULL, NULL);
    CHECK(found && index == 1 && value == 4);
    for (int i = 0; i < 5; i++) {
        CHECK(is_empty(&status[i], i < 4 ? MPI_PROC_NULL : MPI_ANY_SOURCE));
    }
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    for (int variant = 0; variant < 2; variant++) {
        keep_order(variant);
        MPI_Barrier(MPI_COMM_WORLD);
        complete_one_by_one(variant);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    select_by_tag();
    MPI_Barrier(MPI_COMM_WORLD);
    collect_with_wildcards();
    MPI_Barrier(MPI_COMM_WORLD);
    synchronous_send_waits_for_its_receive();
    talk_to_nobody();
    return finish();
}
