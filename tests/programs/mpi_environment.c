/* The calls about the rank itself, and a profiling wrapper. Prints each rank's host. */
#include "mpi_check.h"

static int barriers;

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

static void expect_phase(int initialized, int finalized)
{
    int flag;
    MPI_Initialized(&flag);
    CHECK(flag == initialized);
    MPI_Finalized(&flag);
    CHECK(flag == finalized);
}

int main(void)
{
    char text[MPI_MAX_ERROR_STRING];
    int first, second;
    expect_phase(0, 0);
    MPI_Get_version(&first, &second);
    CHECK(first >= 3);
    start(MPI_THREAD_FUNNELED);
    expect_phase(1, 0);
    MPI_Query_thread(&first);
    MPI_Is_thread_main(&second);
    CHECK(first == MPI_THREAD_FUNNELED && second);

    double before = MPI_Wtime();
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(MPI_Wtime() >= before && MPI_Wtick() > 0 && barriers == 1);

    MPI_Error_class(MPI_ERR_TRUNCATE, &first);
    MPI_Error_string(MPI_ERR_TRUNCATE, text, &second);
    CHECK(first == MPI_ERR_TRUNCATE && strstr(text, "truncated") && second == (int)strlen(text));
    MPI_Get_processor_name(text, &first);
    CHECK(first == (int)strlen(text));
    printf("%d on %s\n", rank, text);
    finish();
    expect_phase(1, 1);
    return 0;
}
