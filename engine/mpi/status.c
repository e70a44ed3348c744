/* Statuses. They hold a size in bytes, so that any datatype can be asked about it. */
#include <limits.h>

#include "engine/mpi/datatype.h"
#include "engine/mpi/request.h"

enum {
    CANCELLED = 1 /* In hangar_bytes_high. */
};

static void set_bytes(MPI_Status *status, size_t bytes, bool cancelled)
{
    status->hangar_bytes_low = (int)(uint32_t)bytes;
    status->hangar_bytes_high = (int)(bytes >> 32 << 1) | (cancelled ? CANCELLED : 0);
}

static size_t bytes_of(const MPI_Status *status)
{
    return (size_t)((uint32_t)status->hangar_bytes_high >> 1) << 32 |
           (uint32_t)status->hangar_bytes_low;
}

void mpi_status_set(MPI_Status *status, int source, int tag, size_t bytes)
{
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = source;
        status->MPI_TAG = tag;
        set_bytes(status, bytes, false);
    }
}

void mpi_status_set_empty(MPI_Status *status)
{
    mpi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_ERROR = MPI_SUCCESS;
    }
}

void mpi_status_set_cancelled(MPI_Status *status, bool cancelled)
{
    if (status != MPI_STATUS_IGNORE) {
        set_bytes(status, bytes_of(status), cancelled);
    }
}

/* ---- The calls. ---- */

/* Here MPI_STATUS_IGNORE is as wrong as a null pointer. */
static void record_status(struct mpi_call *call, const MPI_Status *status)
{
    call->reads_status = true;
    mpi_record_pointer(call, status == MPI_STATUS_IGNORE ? NULL : status, true);
}

/* NULL after an error. */
static const struct mpi_datatype *begin_counting(struct mpi_call *call, const MPI_Status *status,
                                                 MPI_Datatype datatype, const void *count)
{
    mpi_record_datatype(call, datatype);
    record_status(call, status);
    mpi_record_pointer(call, count, true);
    return mpi_begin(call) ? mpi_check_any_datatype(call, "datatype", datatype) : NULL;
}

int PMPI_Get_count(const MPI_Status *status, MPI_Datatype datatype, int *count)
{
    MPI_CALL(call, CALL_MPI_GET_COUNT);
    const struct mpi_datatype *type = begin_counting(&call, status, datatype, count);
    if (type != NULL) {
        size_t bytes = bytes_of(status), size = type->shape.packed_bytes;
        size_t elements = size > 0 ? bytes / size : 0;
        *count = elements * size == bytes && elements <= INT_MAX ? (int)elements : MPI_UNDEFINED;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Get_count);

int PMPI_Get_elements(const MPI_Status *status, MPI_Datatype datatype, int *count)
{
    MPI_CALL(call, CALL_MPI_GET_ELEMENTS);
    const struct mpi_datatype *type = begin_counting(&call, status, datatype, count);
    if (type != NULL) {
        MPI_Count elements = mpi_typemap_elements(type, bytes_of(status));
        *count = elements <= INT_MAX ? (int)elements : MPI_UNDEFINED;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Get_elements);

int PMPI_Get_elements_x(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
    MPI_CALL(call, CALL_MPI_GET_ELEMENTS_X);
    const struct mpi_datatype *type = begin_counting(&call, status, datatype, count);
    if (type != NULL) {
        *count = mpi_typemap_elements(type, bytes_of(status));
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Get_elements_x);

static void set_elements(struct mpi_call *call, MPI_Status *status, MPI_Datatype datatype,
                         MPI_Count count)
{
    mpi_record(call, count);
    const struct mpi_datatype *type = begin_counting(call, status, datatype, &count);
    if (type != NULL && mpi_check_range(call, MPI_ERR_COUNT, "count", count, 0, LONG_MAX)) {
        set_bytes(status, mpi_typemap_bytes(type, (size_t)count),
                  status->hangar_bytes_high & CANCELLED);
    }
}

int PMPI_Status_set_elements(MPI_Status *status, MPI_Datatype datatype, int count)
{
    MPI_CALL(call, CALL_MPI_STATUS_SET_ELEMENTS);
    set_elements(&call, status, datatype, count);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Status_set_elements);

int PMPI_Status_set_elements_x(MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
    MPI_CALL(call, CALL_MPI_STATUS_SET_ELEMENTS_X);
    set_elements(&call, status, datatype, count);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Status_set_elements_x);

int PMPI_Status_set_cancelled(MPI_Status *status, int flag)
{
    MPI_CALL(call, CALL_MPI_STATUS_SET_CANCELLED);
    mpi_record(&call, flag != 0);
    record_status(&call, status);
    if (mpi_begin(&call)) {
        mpi_status_set_cancelled(status, flag != 0);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Status_set_cancelled);

int PMPI_Test_cancelled(const MPI_Status *status, int *flag)
{
    MPI_CALL(call, CALL_MPI_TEST_CANCELLED);
    record_status(&call, status);
    mpi_record_pointer(&call, flag, true);
    if (mpi_begin(&call)) {
        *flag = status->hangar_bytes_high & CANCELLED;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Test_cancelled);
