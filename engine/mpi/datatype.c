#include "engine/mpi/datatype.h"

#include <limits.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/mpi/request.h"

/* ---- Pairs with padding, which is neither sent nor overwritten. ---- */

struct pair_layout {
    struct pml_layout layout;
    size_t value_bytes, index_offset, extent_bytes;
};

/* Finds packed byte `offset` in the buffer. Returns how many bytes of its field start there. */
static size_t pair_locate(const struct pml_layout *layout, size_t offset, size_t *position)
{
    const struct pair_layout *pair = (const struct pair_layout *)layout;
    size_t packed_bytes = pair->value_bytes + sizeof(int), within = offset % packed_bytes;
    *position = offset / packed_bytes * pair->extent_bytes + within;
    if (within < pair->value_bytes) {
        return pair->value_bytes - within;
    }
    *position += pair->index_offset - pair->value_bytes;
    return packed_bytes - within;
}

static void pair_pack(const struct pml_layout *layout, const void *base, size_t offset,
                      void *packed, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        size_t position;
        size_t run_bytes = min_size(pair_locate(layout, offset + done, &position), bytes - done);
        memcpy((char *)packed + done, (const char *)base + position, run_bytes);
        done += run_bytes;
    }
}

static void pair_unpack(const struct pml_layout *layout, void *base, size_t offset,
                        const void *packed, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        size_t position;
        size_t run_bytes = min_size(pair_locate(layout, offset + done, &position), bytes - done);
        memcpy((char *)base + position, (const char *)packed + done, run_bytes);
        done += run_bytes;
    }
}

#define VALUE_BYTES(pair) sizeof(((struct pair *)NULL)->value)
#define PAIR_LAYOUT(pair) \
    static const struct pair_layout pair##_layout = {{pair_pack, pair_unpack}, \
                                                     VALUE_BYTES(pair), \
                                                     offsetof(struct pair, index), \
                                                     sizeof(struct pair)}
PAIR_LAYOUT(short_int);
PAIR_LAYOUT(long_int);
PAIR_LAYOUT(double_int);
PAIR_LAYOUT(long_double_int);

/* ---- The predefined datatypes. ---- */

/* The low bits of their handles differ, except between pairs and the rest. */
#define SLOT(handle) (((unsigned)(handle)&0x7f) + ((handle) < 0 ? 0x48 : 0))
#define BASIC(handle, type, element) \
    [SLOT(handle)] = {handle, element, {sizeof(type), sizeof(type), sizeof(type), NULL}}
#define PAIR(handle, pair, element, grain, layout) \
    [SLOT(handle)] = { \
        handle, \
        element, \
        {VALUE_BYTES(pair) + sizeof(int), sizeof(struct pair), sizeof(grain), layout}}

static const struct mpi_datatype predefined[] = {
    BASIC(MPI_CHAR, char, ELEMENT_INT8),
    BASIC(MPI_SIGNED_CHAR, signed char, ELEMENT_INT8),
    BASIC(MPI_UNSIGNED_CHAR, unsigned char, ELEMENT_UINT8),
    BASIC(MPI_BYTE, unsigned char, ELEMENT_BYTE),
    BASIC(MPI_WCHAR, wchar_t, ELEMENT_TEXT),
    BASIC(MPI_SHORT, short, ELEMENT_INT16),
    BASIC(MPI_UNSIGNED_SHORT, unsigned short, ELEMENT_UINT16),
    BASIC(MPI_INT, int, ELEMENT_INT32),
    BASIC(MPI_UNSIGNED, unsigned, ELEMENT_UINT32),
    BASIC(MPI_LONG, long, ELEMENT_INT64),
    BASIC(MPI_UNSIGNED_LONG, unsigned long, ELEMENT_UINT64),
    BASIC(MPI_LONG_LONG_INT, long long, ELEMENT_INT64),
    BASIC(MPI_UNSIGNED_LONG_LONG, unsigned long long, ELEMENT_UINT64),
    BASIC(MPI_FLOAT, float, ELEMENT_FLOAT),
    BASIC(MPI_DOUBLE, double, ELEMENT_DOUBLE),
    BASIC(MPI_LONG_DOUBLE, long double, ELEMENT_LONG_DOUBLE),
    BASIC(MPI_PACKED, char, ELEMENT_TEXT),
    BASIC(MPI_INT8_T, int8_t, ELEMENT_INT8),
    BASIC(MPI_INT16_T, int16_t, ELEMENT_INT16),
    BASIC(MPI_INT32_T, int32_t, ELEMENT_INT32),
    BASIC(MPI_INT64_T, int64_t, ELEMENT_INT64),
    BASIC(MPI_UINT8_T, uint8_t, ELEMENT_UINT8),
    BASIC(MPI_UINT16_T, uint16_t, ELEMENT_UINT16),
    BASIC(MPI_UINT32_T, uint32_t, ELEMENT_UINT32),
    BASIC(MPI_UINT64_T, uint64_t, ELEMENT_UINT64),
    BASIC(MPI_C_BOOL, bool, ELEMENT_BOOL),
    BASIC(MPI_C_FLOAT_COMPLEX, float _Complex, ELEMENT_FLOAT_COMPLEX),
    BASIC(MPI_C_DOUBLE_COMPLEX, double _Complex, ELEMENT_DOUBLE_COMPLEX),
    BASIC(MPI_C_LONG_DOUBLE_COMPLEX, long double _Complex, ELEMENT_LONG_DOUBLE_COMPLEX),
    BASIC(MPI_AINT, MPI_Aint, ELEMENT_INT64),
    BASIC(MPI_OFFSET, MPI_Offset, ELEMENT_INT64),
    BASIC(MPI_COUNT, MPI_Count, ELEMENT_INT64),
    BASIC(MPI_CXX_BOOL, bool, ELEMENT_BOOL),
    BASIC(MPI_CXX_FLOAT_COMPLEX, float _Complex, ELEMENT_FLOAT_COMPLEX),
    BASIC(MPI_CXX_DOUBLE_COMPLEX, double _Complex, ELEMENT_DOUBLE_COMPLEX),
    BASIC(MPI_CXX_LONG_DOUBLE_COMPLEX, long double _Complex, ELEMENT_LONG_DOUBLE_COMPLEX),
    PAIR(MPI_2INT, int_int, ELEMENT_INT_INT, int, NULL),
    PAIR(MPI_FLOAT_INT, float_int, ELEMENT_FLOAT_INT, int, NULL),
    PAIR(MPI_SHORT_INT, short_int, ELEMENT_SHORT_INT, short, &short_int_layout.layout),
    PAIR(MPI_LONG_INT, long_int, ELEMENT_LONG_INT, int, &long_int_layout.layout),
    PAIR(MPI_DOUBLE_INT, double_int, ELEMENT_DOUBLE_INT, int, &double_int_layout.layout),
    PAIR(MPI_LONG_DOUBLE_INT, long_double_int, ELEMENT_LONG_DOUBLE_INT, int,
         &long_double_int_layout.layout),
};

const struct mpi_datatype *mpi_datatype_find(MPI_Datatype handle)
{
    size_t slot = SLOT(handle);
    bool known =
        handle != 0 && slot < ARRAY_LENGTH(predefined) && predefined[slot].handle == handle;
    return known ? &predefined[slot] : NULL;
}

/* ---- Arguments. ---- */

const struct mpi_data_names mpi_plain_names = {"buf", "count", "datatype"};
const struct mpi_data_names mpi_send_names = {"sendbuf", "sendcount", "sendtype"};
const struct mpi_data_names mpi_recv_names = {"recvbuf", "recvcount", "recvtype"};

const struct mpi_datatype *mpi_check_datatype(struct mpi_call *call, const char *name,
                                              MPI_Datatype handle)
{
    const struct mpi_datatype *type = mpi_datatype_find(handle);
    if (type == NULL) {
        mpi_fail_handle(call, MPI_ERR_TYPE, name, handle, "one of the predefined C datatypes");
    }
    return type;
}

void mpi_record_data(struct mpi_call *call, struct mpi_data data)
{
    mpi_record_buffer(call, data.base);
    mpi_record(call, data.count);
    mpi_record(call, data.datatype);
}

bool mpi_check_data(struct mpi_call *call, struct mpi_data data, struct coll_buffer *buffer)
{
    if (!mpi_check_count(call, data.names->count, data.count)) {
        return false;
    }
    const struct mpi_datatype *type = mpi_check_datatype(call, data.names->datatype, data.datatype);
    if (type == NULL) {
        return false;
    }
    *buffer = (struct coll_buffer){(void *)data.base, (size_t)data.count, &type->shape};
    return mpi_check_buffer(call, data.names->buffer, data.base, buffer->count);
}

/* ---- The calls. ---- */

int PMPI_Type_size(MPI_Datatype datatype, int *size)
{
    MPI_CALL(call, CALL_MPI_TYPE_SIZE);
    mpi_record(&call, datatype);
    mpi_record_pointer(&call, size, true);
    const struct mpi_datatype *type =
        mpi_begin(&call) ? mpi_check_datatype(&call, "datatype", datatype) : NULL;
    if (type != NULL) {
        *size = (int)type->shape.packed_bytes;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_size);

int PMPI_Get_count(const MPI_Status *status, MPI_Datatype datatype, int *count)
{
    MPI_CALL(call, CALL_MPI_GET_COUNT);
    mpi_record(&call, datatype);
    mpi_record_pointer(&call, status == MPI_STATUS_IGNORE ? NULL : status, true);
    mpi_record_pointer(&call, count, true);
    const struct mpi_datatype *type =
        mpi_begin(&call) ? mpi_check_datatype(&call, "datatype", datatype) : NULL;
    if (type != NULL) {
        size_t bytes = mpi_status_bytes(status), elements = bytes / type->shape.packed_bytes;
        bool whole = bytes % type->shape.packed_bytes == 0 && elements <= INT_MAX;
        *count = whole ? (int)elements : MPI_UNDEFINED;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Get_count);
