/* Memory from MPI_Alloc_mem, on the host or on the emulated device. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/device/device.h"
#include "engine/mpi/allocation.h"
#include "engine/mpi/info.h"

#define KIND_KEY "mpi_memory_alloc_kinds"

/* What the program has not freed by MPI_Finalize stays the program's. */
const struct object_class mpi_memory_class = {
    .bytes = sizeof(struct mpi_memory),
    .null_handle = 0,
    .handle_bits = 0xb4000000,
    .error = MPI_ERR_BASE,
    .plural = "allocations",
    .expected = "an address from MPI_Alloc_mem",
};

static bool check_kind(struct mpi_call *call, MPI_Info info, bool *on_device)
{
    static const struct {
        char name[16];
        bool on_device;
    } kinds[] = {{"device", true},    {"cuda", true}, {"cuda:device", true},
                 {"system", false},   {"mpi", false}, {"mpi:alloc_mem", false},
                 {"cuda:host", false}};
    char value[MPI_MAX_INFO_VAL + 1] = "system";
    mpi_info_value(call->mpi, info, KIND_KEY, value);
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        if (strcmp(value, kinds[i].name) == 0) {
            *on_device = kinds[i].on_device;
            return true;
        }
    }
    return mpi_fail(call, MPI_ERR_INFO_VALUE,
                    KIND_KEY " is '%s', but must be device, cuda or cuda:device, or for host "
                             "memory system, mpi, mpi:alloc_mem or cuda:host",
                    value);
}

static void allocate(struct mpi_call *call, size_t bytes, bool on_device, void **base)
{
    void *memory = on_device ? device_alloc(bytes) : malloc(max_size(bytes, 1));
    if (memory == NULL) {
        mpi_fail(call, MPI_ERR_NO_MEM, "there is no room for %zu bytes of %s memory", bytes,
                 on_device ? "device" : "host");
        return;
    }
    struct mpi_memory *created = mpi_object_create(call, OBJECT_MEMORY);
    created->base = memory;
    spin_acquire(&call->mpi->allocations_guard);
    map_put(&call->mpi->allocations, (uintptr_t)memory, created);
    spin_release(&call->mpi->allocations_guard);
    *base = memory;
}

/* Takes the allocation out of the map, and gives its handle; -1 if the address is not one. */
static int take_allocation(struct mpi *mpi, const void *base)
{
    if (mpi == NULL || base == NULL) {
        return mpi_memory_class.null_handle;
    }
    spin_acquire(&mpi->allocations_guard);
    const struct mpi_memory *memory = map_remove(&mpi->allocations, (uintptr_t)base);
    spin_release(&mpi->allocations_guard);
    return memory != NULL ? memory->object.handle : -1;
}

int PMPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr)
{
    MPI_CALL(call, CALL_MPI_ALLOC_MEM);
    mpi_record(&call, size);
    mpi_record_object(&call, OBJECT_INFO, info);
    mpi_record_pointer(&call, baseptr, true);
    bool on_device = false;
    if (mpi_begin(&call) && mpi_check_range(&call, MPI_ERR_ARG, "size", size, 0, LONG_MAX) &&
        mpi_check_hints(&call, info) && check_kind(&call, info, &on_device)) {
        allocate(&call, (size_t)size, on_device, baseptr);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Alloc_mem);

int PMPI_Free_mem(void *base)
{
    MPI_CALL(call, CALL_MPI_FREE_MEM);
    int handle = take_allocation(call.mpi, base);
    bool known = mpi_record_object(&call, OBJECT_MEMORY, handle) != NULL;
    if (mpi_begin(&call) && base != NULL && !known) {
        mpi_fail(&call, MPI_ERR_BASE,
                 "base is not an address that MPI_Alloc_mem gave, or has been freed already");
    } else if (known) {
        mpi_object_destroy(&call, OBJECT_MEMORY, &handle);
        if (!device_free(base)) {
            free(base);
        }
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Free_mem);

int PMPIX_Memcpy(void *to, const void *from, MPI_Aint bytes)
{
    MPI_CALL(call, CALL_MPIX_MEMCPY);
    mpi_record_buffer(&call, from);
    mpi_record_buffer(&call, to);
    mpi_record(&call, bytes);
    if (mpi_begin(&call) && mpi_check_range(&call, MPI_ERR_ARG, "bytes", bytes, 0, LONG_MAX) &&
        mpi_check_buffer(&call, "from", from, (size_t)bytes) &&
        mpi_check_buffer(&call, "to", to, (size_t)bytes)) {
        device_copy(to, from, (size_t)bytes);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPIX_Memcpy);
