#include "engine/mpi/errors.h"

#include <stdio.h>

#include "engine/base/memory.h"
#include "engine/mpi/call.h"

#define CLASS(error, meaning) [error] = {#error, meaning}

static const struct {
    char name[32], meaning[44];
} classes[] = {
    CLASS(MPI_SUCCESS, "no error"),
    CLASS(MPI_ERR_BUFFER, "invalid buffer"),
    CLASS(MPI_ERR_COUNT, "invalid count"),
    CLASS(MPI_ERR_TYPE, "invalid datatype"),
    CLASS(MPI_ERR_TAG, "invalid tag"),
    CLASS(MPI_ERR_COMM, "invalid communicator"),
    CLASS(MPI_ERR_RANK, "invalid rank"),
    CLASS(MPI_ERR_ROOT, "invalid root"),
    CLASS(MPI_ERR_GROUP, "invalid group"),
    CLASS(MPI_ERR_OP, "invalid reduction operation"),
    CLASS(MPI_ERR_TOPOLOGY, "invalid topology"),
    CLASS(MPI_ERR_DIMS, "invalid dimensions"),
    CLASS(MPI_ERR_ARG, "invalid argument"),
    CLASS(MPI_ERR_UNKNOWN, "unknown error"),
    CLASS(MPI_ERR_TRUNCATE, "message truncated"),
    CLASS(MPI_ERR_OTHER, "an error with no class of its own"),
    CLASS(MPI_ERR_INTERN, "the library reached one of its limits"),
    CLASS(MPI_ERR_IN_STATUS, "the error codes are in the statuses"),
    CLASS(MPI_ERR_PENDING, "the request is still pending"),
    CLASS(MPI_ERR_REQUEST, "invalid request"),
    CLASS(MPI_ERR_INFO, "invalid info object"),
    CLASS(MPI_ERR_INFO_KEY, "invalid info key"),
    CLASS(MPI_ERR_INFO_VALUE, "invalid info value"),
    CLASS(MPI_ERR_INFO_NOKEY, "the info object has no such key"),
    CLASS(MPI_ERR_NO_MEM, "out of memory"),
    CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(MPI_ERR_BASE, "not an address from MPI_Alloc_mem"),
    CLASS(MPI_ERR_KEYVAL, "invalid attribute key"),
};

static bool is_class(int error)
{
    return (size_t)error < ARRAY_LENGTH(classes) && classes[error].name[0] != '\0';
}

const char *mpi_error_name(int error)
{
    return is_class(error) ? classes[error].name : "an error code of the program's";
}

static bool check_code(struct mpi_call *call, int errorcode)
{
    return is_class(errorcode) ||
           mpi_fail(call, MPI_ERR_ARG, "errorcode is %d, but must be a code that MPI returns",
                    errorcode);
}

int PMPI_Error_class(int errorcode, int *errorclass)
{
    MPI_CALL(call, CALL_MPI_ERROR_CLASS);
    mpi_record(&call, errorcode);
    mpi_record_pointer(&call, errorclass, true);
    if (mpi_begin_any_time(&call) && check_code(&call, errorcode)) {
        *errorclass = errorcode;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Error_class);

int PMPI_Error_string(int errorcode, char *string, int *resultlen)
{
    MPI_CALL(call, CALL_MPI_ERROR_STRING);
    mpi_record(&call, errorcode);
    mpi_record_pointer(&call, string, true);
    mpi_record_pointer(&call, resultlen, true);
    if (mpi_begin_any_time(&call) && check_code(&call, errorcode)) {
        *resultlen = snprintf(string, MPI_MAX_ERROR_STRING, "%s: %s", classes[errorcode].name,
                              classes[errorcode].meaning);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Error_string);
