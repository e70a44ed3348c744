// The C interface from C++, with its own datatypes.
#include <complex>
#include <vector>

#include "mpi_check.h"

int main()
{
    start(MPI_THREAD_SERIALIZED);
    std::vector<std::complex<double>> values(5, {1.0, 2.0});
    MPI_Allreduce(MPI_IN_PLACE, values.data(), 5, MPI_CXX_DOUBLE_COMPLEX, MPI_SUM, MPI_COMM_WORLD);
    CHECK(values.back() == std::complex<double>(size, 2.0 * size));
    bool is_last = rank == size - 1, any = false;
    MPI_Allreduce(&is_last, &any, 1, MPI_CXX_BOOL, MPI_LOR, MPI_COMM_WORLD);
    CHECK(any);
    return finish();
}
