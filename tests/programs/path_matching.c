/* path_matching COUNT: matches that many messages with distinct tags in several ways, and prints
 * the steps that the receiver's library took for each. It needs the library that counts them. */
#include <inttypes.h>
#include <stdbool.h>

#include "mpi_check.h"

__attribute__((weak)) uint64_t library_steps(void);

struct way {
    const char *name;
    bool posted, reversed;
    int source;
};

static void send_all(const struct way *way, int count)
{
    if (way->posted) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int i = 0; i < count; i++) {
        int tag = way->reversed ? count - 1 - i : i;
        MPI_Send(&tag, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
    }
    if (!way->posted) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void receive_all(const struct way *way, int count, int *values, MPI_Request *requests)
{
    if (!way->posted) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int tag = 0; tag < count; tag++) {
        values[tag] = -1;
        MPI_Irecv(&values[tag], 1, MPI_INT, way->source, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    if (way->posted) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < count; tag++) {
        CHECK(values[tag] == tag);
    }
}

int main(int argc, char **argv)
{
    static const struct way ways[] = {
        {"posted", true, false, 0},
        {"posted-reversed", true, true, MPI_ANY_SOURCE},
        {"unexpected-reversed", false, true, 0},
        {"unexpected-any-source", false, true, MPI_ANY_SOURCE},
    };
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 2 && library_steps != NULL);
    int count = (int)strtol(argv[1], NULL, 10);
    int *values = allocate(count, sizeof(int));
    MPI_Request *requests = allocate(count, sizeof(MPI_Request));
    for (int i = 0; i < LENGTH(ways); i++) {
        uint64_t before = library_steps();
        if (rank == 0) {
            send_all(&ways[i], count);
        } else {
            receive_all(&ways[i], count, values, requests);
            printf("%s %" PRIu64 "\n", ways[i].name, library_steps() - before);
        }
    }
    free(requests);
    free(values);
    MPI_Finalize();
    return 0;
}
