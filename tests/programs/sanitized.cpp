// sanitized MISTAKE: rank 1 makes that mistake with memory, or none.
#include <mpi.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

static int small[4];
static std::vector<int> constructed(1000, 7);

static void unwind(int depth)
{
    volatile char frame[100] = {};
    if (depth == frame[0]) {
        throw std::runtime_error("unwinding");
    }
    unwind(depth - 1);
}

static void exchange(int rank, int tag)
{
    try {
        unwind(5);
    } catch (const std::runtime_error &) {
        std::vector<int> out(100000, rank);
        std::vector<int> in(out.size());
        MPI_Sendrecv(out.data(), 100000, MPI_INT, rank ^ 1, tag, in.data(), 100000, MPI_INT,
                     rank ^ 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void err(const std::string &mistake, int past_the_end)
{
    volatile int local[4] = {};
    volatile int *dangling = std::vector<int>(4).data(); // NOLINT: the mistake under test.
    if (mistake == "global") {
        small[past_the_end] = 1; /* global */
    } else if (mistake == "stack") {
        local[past_the_end] = local[0]; /* stack */
    } else if (mistake == "freed") {
        *dangling = 1; /* freed */
    }
}

int main(int argc, char **argv)
{
    int rank = 0;
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::thread other(exchange, rank, 1);
    exchange(rank, 0);
    other.join();
    const std::string mistake = argv[1];
    if (rank == 1) {
        err(mistake, argc + 2);
    }
    MPI_Bcast(rank == 0 ? constructed.data() : small, mistake == "received" ? 5 : 4, MPI_INT, 0,
              MPI_COMM_WORLD);
    if (rank == 1) {
        std::printf("got %d\n", small[3]);
    }
    return MPI_Finalize();
}
