/* Messages round a ring, and to the rank itself, at and beside each size that is given. */
#include "mpi_check.h"

enum {
    SPARE_BYTES = 64
};

enum order {
    RECEIVE_FIRST,
    SEND_FIRST,
    SYNCHRONOUS,
    SENDRECV,
    ORDERS
};

static void transfer(int bytes, enum order order, int to, int from)
{
    int room = bytes + SPARE_BYTES;
    char *out = allocate(bytes, 1), *in = allocate(room, 1);
    fill(out, bytes, rank + order);
    fill(in + bytes, SPARE_BYTES, 1000);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    if (order == SENDRECV) {
        MPI_Sendrecv(out, bytes, MPI_BYTE, to, order, in, room, MPI_BYTE, from, order,
                     MPI_COMM_WORLD, &status);
    } else if (order == SEND_FIRST) {
        MPI_Isend(out, bytes, MPI_BYTE, to, order, MPI_COMM_WORLD, &request);
        MPI_Probe(from, order, MPI_COMM_WORLD, &status);
        CHECK(count_of(&status, MPI_BYTE) == bytes);
        MPI_Recv(in, room, MPI_BYTE, from, order, MPI_COMM_WORLD, &status);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Irecv(in, room, MPI_BYTE, from, order, MPI_COMM_WORLD, &request);
        (order == SYNCHRONOUS ? MPI_Ssend : MPI_Send)(out, bytes, MPI_BYTE, to, order,
                                                      MPI_COMM_WORLD);
        MPI_Wait(&request, &status);
    }
    CHECK(request == MPI_REQUEST_NULL);
    CHECK(status.MPI_SOURCE == from && status.MPI_TAG == (int)order);
    CHECK(count_of(&status, MPI_BYTE) == bytes);
    CHECK(is_filled(in, bytes, from + order));
    CHECK(is_filled(in + bytes, SPARE_BYTES, 1000));
    free(out);
    free(in);
}

/* Pairs are sent without their padding, and the receiver's padding is left alone. */
static void transfer_padded(int bytes, int to, int from)
{
    struct {
        short value, padding;
        int index;
    } * out, *in;
    int count = bytes / 6 + 1;
    out = allocate(count, sizeof *out);
    in = allocate(count, sizeof *in);
    for (int i = 0; i < count; i++) {
        out[i].value = (short)(i % 30000);
        out[i].index = i + rank;
        in[i].padding = 77;
    }
    MPI_Status status;
    MPI_Sendrecv(out, count, MPI_SHORT_INT, to, 0, in, count, MPI_SHORT_INT, from, 0,
                 MPI_COMM_WORLD, &status);
    CHECK(count_of(&status, MPI_SHORT_INT) == count && count_of(&status, MPI_BYTE) == 6 * count);
    for (int i = 0; i < count; i++) {
        CHECK(in[i].value == i % 30000 && in[i].index == i + from && in[i].padding == 77);
    }
    free(out);
    free(in);
}

/* The part that fits arrives, nothing beyond it is written, and the sender completes. */
static void transfer_truncated(int bytes, int room, int to, int from)
{
    char *out = allocate(bytes, 1), *in = allocate(bytes, 1);
    fill(out, bytes, rank);
    fill(in + room, bytes - room, 1000);
    int error = MPI_Sendrecv(out, bytes, MPI_BYTE, to, 0, in, room, MPI_BYTE, from, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(error == MPI_ERR_TRUNCATE);
    CHECK(is_filled(in, room, from) && is_filled(in + room, bytes - room, 1000));
    free(out);
    free(in);
}

static void transfer_near(int bytes, int distance)
{
    int to = (rank + distance) % size, from = (rank + size - distance) % size;
    for (int nearby = bytes - 1; nearby <= bytes + 1; nearby++) {
        for (enum order order = RECEIVE_FIRST; order < ORDERS; order++) {
            transfer(nearby, order, to, from);
        }
    }
    transfer_padded(bytes, to, from);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    transfer_truncated(bytes + 1, bytes, to, from);
    transfer_truncated(bytes + 1, 0, to, from);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    for (int i = 1; i < argc; i++) {
        transfer_near(atoi(argv[i]), 1);
        transfer_near(atoi(argv[i]), 0);
    }
    return finish();
}
