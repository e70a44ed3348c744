/* Functions that we lack, but that benchmarks and test harnesses link with even when they do not
 * call them. Each is an error that names it. */
#include "engine/mpi/call.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int mpi_unsupported(const char *name, const void *return_address)
{
    struct mpi_call call;
    mpi_open(&call, CALL_MPI_UNSUPPORTED, return_address);
    mpi_record_text(&call, name, MPI_MAX_OBJECT_NAME);
    if (mpi_begin_any_time(&call)) {
        mpi_fail(&call, MPI_ERR_UNSUPPORTED_OPERATION, "%s is not implemented in Hangar", name);
    }
    return mpi_end(&call);
}

#define UNSUPPORTED(name, parameters) \
    int P##name parameters \
    { \
        return mpi_unsupported(#name, __builtin_return_address(0)); \
    } \
    MPI_ALIAS(name)

UNSUPPORTED(MPI_Win_create,
            (void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win *win));
UNSUPPORTED(MPI_Win_allocate, (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
                               void *baseptr, MPI_Win *win));
UNSUPPORTED(MPI_Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win));
UNSUPPORTED(MPI_Win_attach, (MPI_Win win, void *base, MPI_Aint size));
UNSUPPORTED(MPI_Win_free, (MPI_Win * win));
UNSUPPORTED(MPI_Win_create_keyval,
            (MPI_Win_copy_attr_function * copy_fn, MPI_Win_delete_attr_function *delete_fn,
             int *keyval, void *extra_state));
UNSUPPORTED(MPI_Win_free_keyval, (int *keyval));
UNSUPPORTED(MPI_Win_get_attr, (MPI_Win win, int keyval, void *value, int *flag));
UNSUPPORTED(MPI_Win_set_attr, (MPI_Win win, int keyval, void *value));
