/* Broadcasts a device buffer at each power of two, with a barrier after each, as osu_bcast does. */
#include <mpi.h>
#include <stdio.h>

enum {
    MOST_BYTES = 131072
};

int main(int argc, char **argv)
{
    int rank;
    void *buffer;
    MPI_Info info;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_memory_alloc_kinds", "device");
    MPI_Alloc_mem(MOST_BYTES, info, &buffer);
    MPI_Info_free(&info);
    for (int bytes = 1; bytes <= MOST_BYTES; bytes *= 2) {
        MPI_Bcast(buffer, bytes, MPI_CHAR, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            printf("%d bytes passed\n", bytes);
        }
    }
    MPI_Free_mem(buffer);
    MPI_Finalize();
    return 0;
}
