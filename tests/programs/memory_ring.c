/* Each rank meets its two neighbours. While all are still connected, rank 0 prints the resident
 * bytes of its real process, which in a simulation holds every rank. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long resident_bytes(void)
{
    char line[128] = "";
    FILE *sizes = fopen("/proc/self/statm", "r");
    if (sizes == NULL || fgets(line, sizeof(line), sizes) == NULL) {
        MPI_Abort(MPI_COMM_WORLD, 1);
        return 0;
    }
    fclose(sizes);
    return strtol(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int token = rank;
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0) {
        usleep(1000);
        printf("%ld\n", resident_bytes());
    }
    MPI_Finalize();
    return 0;
}
