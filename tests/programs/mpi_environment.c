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

/* As the OSU benchmarks compute for a set time: only what passes between two readings counts. */
static void add_up_intervals(void)
{
    double total = 0;
    for (int i = 0; total < 1e-5; i++) {
        CHECK(i < 100000);
        double before = MPI_Wtime();
        total += MPI_Wtime() - before;
    }
    MPI_Wtime(); /* So that a second loop starts one reading out of step. */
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
    add_up_intervals();
    add_up_intervals();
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
