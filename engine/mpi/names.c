#include "engine/mpi/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/mpi/datatype.h"

void mpi_names_fini(struct mpi *mpi)
{
    size_t cursor = 0;
    for (char *name; (name = map_next(&mpi->names, &cursor)) != NULL;) {
        free(name);
    }
    map_clear(&mpi->names);
}

/* A name that is too long is cut short, and spaces at its end do not count. */
static void set_name(struct mpi *mpi, int handle, const char *name)
{
    size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ') {
        length--;
    }
    char *copy = memory_zeroed(length + 1, 1);
    memcpy(copy, name, length);
    lock_acquire(&mpi->lock);
    free(map_remove(&mpi->names, (uint32_t)handle));
    map_put(&mpi->names, (uint32_t)handle, copy);
    lock_release(&mpi->lock);
}

static int get_name(struct mpi *mpi, int handle, char *name)
{
    const char *predefined = mpi_handle_name(handle);
    lock_acquire(&mpi->lock);
    const char *given = map_get(&mpi->names, (uint32_t)handle);
    int length = snprintf(name, MPI_MAX_OBJECT_NAME, "%s",
                          given != NULL        ? given
                          : predefined != NULL ? predefined
                                               : "");
    lock_release(&mpi->lock);
    return length;
}

int PMPI_Comm_set_name(MPI_Comm comm, const char *name)
{
    MPI_CALL(call, CALL_MPI_COMM_SET_NAME);
    mpi_record_comm(&call, comm);
    mpi_record_text(&call, name, MPI_MAX_OBJECT_NAME);
    if (mpi_begin(&call)) {
        set_name(call.mpi, comm, name);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_set_name);

int PMPI_Comm_get_name(MPI_Comm comm, char *name, int *resultlen)
{
    MPI_CALL(call, CALL_MPI_COMM_GET_NAME);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, name, true);
    mpi_record_pointer(&call, resultlen, true);
    if (mpi_begin(&call)) {
        *resultlen = get_name(call.mpi, comm, name);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_get_name);

int PMPI_Type_set_name(MPI_Datatype datatype, const char *name)
{
    MPI_CALL(call, CALL_MPI_TYPE_SET_NAME);
    mpi_record_datatype(&call, datatype);
    mpi_record_text(&call, name, MPI_MAX_OBJECT_NAME);
    if (mpi_begin(&call) && mpi_check_any_datatype(&call, "datatype", datatype) != NULL) {
        set_name(call.mpi, datatype, name);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_set_name);

int PMPI_Type_get_name(MPI_Datatype datatype, char *name, int *resultlen)
{
    MPI_CALL(call, CALL_MPI_TYPE_GET_NAME);
    mpi_record_datatype(&call, datatype);
    mpi_record_pointer(&call, name, true);
    mpi_record_pointer(&call, resultlen, true);
    if (mpi_begin(&call) && mpi_check_any_datatype(&call, "datatype", datatype) != NULL) {
        *resultlen = get_name(call.mpi, datatype, name);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_get_name);
