/* Passes short and long messages round a ring, and checks every byte. With an argument, each round
 * first sleeps for that many milliseconds. */
#include <unistd.h>

#include "mpi_check.h"

enum {
    ROUNDS = 12,
    LONG_BYTES = 100000
};

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    char *out = allocate(LONG_BYTES, 1);
    char *in = allocate(LONG_BYTES, 1);
    int left = (rank + size - 1) % size;
    for (int round = 0; round < ROUNDS; round++) {
        int bytes = round % 3 == 2 ? LONG_BYTES : 100;
        if (argc > 1) {
            usleep(1000 * (unsigned)strtoul(argv[1], NULL, 10));
        }
        fill(out, (size_t)bytes, (unsigned)(round * size + rank));
        MPI_Sendrecv(out, bytes, MPI_CHAR, (rank + 1) % size, round, in, bytes, MPI_CHAR, left,
                     round, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(is_filled(in, (size_t)bytes, (unsigned)(round * size + left)));
    }
    free(in);
    free(out);
    return finish();
}
