/* More messages from one rank to another than a 16-bit sequence number can count. */
#include "mpi_check.h"

int main(void)
{
    start(MPI_THREAD_SINGLE);
    for (int sent = 0, received; sent < 66000; sent++) {
        if (rank == 0) {
            MPI_Send(&sent, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else if (rank == 1) {
            MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK(received == sent);
        }
    }
    return finish();
}
