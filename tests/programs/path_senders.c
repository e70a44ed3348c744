/* path_senders COUNT: the other ranks send that many messages in all to rank 0, which lets them
 * arrive and then takes them from any source. It prints the steps that its library took for each
 * way of doing so, and needs the library that counts them. */
#include <inttypes.h>
#include <stdbool.h>

#include "mpi_check.h"

__attribute__((weak)) uint64_t library_steps(void);

enum {
    TAG_SENT = 30000
};

struct way {
    const char *name;
    bool distinct_tags, any_tag;
};

/* Messages are numbered in the order in which a round-robin takes them. */
static void send_share(const struct way *way, int count)
{
    for (int number = rank - 1; number < count; number += size - 1) {
        MPI_Send(&number, 1, MPI_INT, 0, way->distinct_tags ? number : 0, MPI_COMM_WORLD);
    }
    MPI_Send(NULL, 0, MPI_INT, 0, TAG_SENT, MPI_COMM_WORLD);
}

static void receive_number(int number, int tag)
{
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(value == number);
}

static void receive_all(const struct way *way, int count)
{
    for (int source = 1; source < size; source++) {
        MPI_Recv(NULL, 0, MPI_INT, source, TAG_SENT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    uint64_t before = library_steps();
    for (int i = 0; i < count; i++) {
        int tag = way->distinct_tags ? count - 1 - i : 0;
        receive_number(way->distinct_tags ? tag : i, way->any_tag ? MPI_ANY_TAG : tag);
    }
    printf("%s %" PRIu64 "\n", way->name, library_steps() - before);
}

/* The turn passes over ranks with nothing to give, and wraps round. It last went to rank 1. */
static void take_turns_with_gaps(int tag)
{
    const int senders[] = {size - 2, size - 1, 1};
    for (int i = 0; i < 2 * LENGTH(senders); i++) {
        if (rank == senders[i % LENGTH(senders)]) {
            MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        }
    }
    if (rank != 0) {
        MPI_Send(NULL, 0, MPI_INT, 0, TAG_SENT, MPI_COMM_WORLD);
    }
    for (int source = 1; rank == 0 && source < size; source++) {
        MPI_Recv(NULL, 0, MPI_INT, source, TAG_SENT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; rank == 0 && i < 2 * LENGTH(senders); i++) {
        receive_number(i, tag);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    static const struct way ways[] = {
        {"one-tag", false, false},
        {"any-tag", false, true},
        {"distinct-tags", true, false},
    };
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 2 && library_steps != NULL);
    int count = (int)strtol(argv[1], NULL, 10);
    CHECK(size > 4 && count % (size - 1) == 0 && count <= TAG_SENT);
    for (int i = 0; i < LENGTH(ways); i++) {
        (rank == 0 ? receive_all : send_share)(&ways[i], count);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    take_turns_with_gaps(0);
    take_turns_with_gaps(MPI_ANY_TAG);
    MPI_Finalize();
    return 0;
}
