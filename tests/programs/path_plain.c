/* path_plain ROUNDS: plain blocking calls between two ranks, and all that must turn them aside from
 * the direct way. Only one rank at a time sends, so every run has the same digest. */
#include "mpi_check.h"

enum {
    MOST_BYTES = 5000
};

static unsigned char out[MOST_BYTES], in[MOST_BYTES + 1];

static void send_bytes(int bytes, int tag)
{
    memset(out, bytes + tag, bytes);
    MPI_Send(out, bytes, MPI_BYTE, 1 - rank, tag, MPI_COMM_WORLD);
}

static void receive_bytes(int bytes, int tag)
{
    MPI_Status status;
    unsigned char value = (unsigned char)(bytes + tag);
    memset(in, ~value, bytes + 1);
    MPI_Recv(in, MOST_BYTES, MPI_BYTE, 1 - rank, tag, MPI_COMM_WORLD, &status);
    CHECK(status.MPI_SOURCE == 1 - rank && status.MPI_TAG == tag);
    CHECK(count_of(&status, MPI_BYTE) == bytes && in[bytes] != value);
    CHECK(bytes == 0 || (in[0] == value && in[bytes - 1] == value));
}

static void pass(int sender, int bytes, int tag)
{
    (rank == sender ? send_bytes : receive_bytes)(bytes, tag);
}

/* The receiver asks for the second message first. */
static void pass_two(int sender)
{
    if (rank == sender) {
        send_bytes(1, 0);
        send_bytes(2, 1);
    } else {
        receive_bytes(2, 1);
        receive_bytes(1, 0);
    }
}

static void pass_to_earlier_receive(int sender)
{
    if (rank == sender) {
        send_bytes(1, 0);
        send_bytes(2, 0);
        return;
    }
    unsigned char first = 0;
    MPI_Request request;
    MPI_Irecv(&first, 1, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    receive_bytes(2, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(first == 1);
}

static void pass_too_much(int sender)
{
    if (rank == sender) {
        send_bytes(8, 0);
        return;
    }
    in[3] = in[4] = 0;
    CHECK(MPI_Recv(in, 4, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ==
          MPI_ERR_TRUNCATE);
    CHECK(in[3] == 8 && in[4] == 0);
}

int main(int argc, char **argv)
{
    static const int sizes[] = {0, 8, 32, 33, 4040, 4041};
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 2 && size == 2);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        for (int i = 0; i < LENGTH(sizes); i++) {
            pass(0, sizes[i], i);
            pass(1, sizes[i], i);
        }
        pass_two(0);
        pass_to_earlier_receive(1);
        pass_too_much(0);
        pass(1, 8, 0);
    }
    return finish();
}
