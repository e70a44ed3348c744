/* Context ids run out with a clear error, and come back when communicators are freed. */
#include "mpi_check.h"

int main(void)
{
    static MPI_Comm comms[65535];
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int i = 0; i < LENGTH(comms) - 2; i++) {
        CHECK(MPI_Comm_dup(MPI_COMM_SELF, &comms[i]) == MPI_SUCCESS);
    }
    MPI_Comm extra;
    CHECK(MPI_Comm_dup(MPI_COMM_SELF, &extra) == MPI_ERR_INTERN);
    MPI_Comm_free(&comms[1234]);
    CHECK(MPI_Comm_dup(MPI_COMM_SELF, &extra) == MPI_SUCCESS);
    return finish();
}
