/* Error handlers. One that the program creates lasts until MPI_Finalize, so that communicators and
 * requests can name it without counting. */
#include "engine/mpi/comm.h"
#include "engine/mpi/errors.h"

struct mpi_errhandler {
    struct object object;
    MPI_Comm_errhandler_function *function;
};

const struct object_class mpi_errhandler_class = {
    .bytes = sizeof(struct mpi_errhandler),
    .null_handle = MPI_ERRHANDLER_NULL,
    .handle_bits = 0x94000000,
    .error = MPI_ERR_ARG,
    .plural = "error handlers",
    .expected = "MPI_ERRORS_ARE_FATAL, MPI_ERRORS_ABORT, MPI_ERRORS_RETURN or a handler that has "
                "been created",
};

MPI_Comm_errhandler_function *mpi_errhandler_function(const struct mpi *mpi, MPI_Errhandler handler)
{
    const struct mpi_errhandler *found = mpi_find(mpi, OBJECT_ERRHANDLER, handler);
    return found != NULL ? found->function : NULL;
}

static bool check_handler(struct mpi_call *call, MPI_Errhandler handler)
{
    return handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_RETURN ||
           handler == MPI_ERRORS_ABORT ||
           mpi_check_object(call, OBJECT_ERRHANDLER, "errhandler", handler) != NULL;
}

int PMPI_Comm_create_errhandler(MPI_Comm_errhandler_function *function, MPI_Errhandler *errhandler)
{
    MPI_CALL(call, CALL_MPI_COMM_CREATE_ERRHANDLER);
    mpi_record_pointer(&call, (void *)function, true);
    mpi_record_pointer(&call, errhandler, true);
    if (mpi_begin(&call)) {
        struct mpi_errhandler *created = mpi_object_create(&call, OBJECT_ERRHANDLER);
        created->function = function;
        *errhandler = created->object.handle;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_create_errhandler);
MPI_SYNONYM(MPI_Errhandler_create, MPI_Comm_create_errhandler);

int PMPI_Errhandler_free(MPI_Errhandler *errhandler)
{
    MPI_CALL(call, CALL_MPI_ERRHANDLER_FREE);
    MPI_Errhandler handle = mpi_record_handle_at(&call, OBJECT_ERRHANDLER, errhandler);
    if (mpi_begin(&call) && check_handler(&call, handle)) {
        *errhandler = MPI_ERRHANDLER_NULL;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Errhandler_free);

int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler)
{
    MPI_CALL(call, CALL_MPI_COMM_SET_ERRHANDLER);
    mpi_record_comm(&call, comm);
    mpi_record_object(&call, OBJECT_ERRHANDLER, errhandler);
    if (mpi_begin(&call) && check_handler(&call, errhandler)) {
        lock_acquire(&call.mpi->lock);
        call.comm->handler = errhandler;
        lock_release(&call.mpi->lock);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_set_errhandler);
MPI_SYNONYM(MPI_Errhandler_set, MPI_Comm_set_errhandler);

int PMPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *errhandler)
{
    MPI_CALL(call, CALL_MPI_COMM_GET_ERRHANDLER);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, errhandler, true);
    if (mpi_begin(&call)) {
        lock_acquire(&call.mpi->lock);
        *errhandler = call.comm->handler;
        lock_release(&call.mpi->lock);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_get_errhandler);
MPI_SYNONYM(MPI_Errhandler_get, MPI_Comm_get_errhandler);

int PMPI_Comm_call_errhandler(MPI_Comm comm, int errorcode)
{
    MPI_CALL(call, CALL_MPI_COMM_CALL_ERRHANDLER);
    mpi_record_comm(&call, comm);
    mpi_record(&call, errorcode);
    if (!mpi_begin(&call)) {
        return mpi_end(&call);
    }
    mpi_fail(&call, errorcode, "the program raised error %d", errorcode);
    mpi_end(&call);
    return MPI_SUCCESS;
}
MPI_ALIAS(MPI_Comm_call_errhandler);
