/* The predefined datatypes. */
#include "engine/base/memory.h"
#include "engine/mpi/datatype.h"

/* The low bits of their handles differ, except between pairs and the rest. */
#define SLOT(handle) (((unsigned)(handle)&0x7f) + ((handle) < 0 ? 0x48 : 0))

#define BASIC(handle, type, reduced_as) \
    [SLOT(handle)] = &(const struct mpi_datatype) \
    { \
        .shape = {sizeof(type), sizeof(type), sizeof(type), NULL, 0, {0, sizeof(type)}}, \
        .predefined = handle, .element = reduced_as, .true_ub = sizeof(type), \
        .alignment = _Alignof(type), .basic_count = 1 \
    }

#define MARKER(handle, marks) \
    [SLOT(handle)] = &(const struct mpi_datatype) \
    { \
        .shape = {.grain_bytes = 1}, .predefined = handle, .marks = true, .alignment = 1 \
    }

/* A pair's fields are blocks of opaque types. Its padding is neither sent nor overwritten. */
#define VALUE_BYTES(pair) sizeof(((struct pair *)NULL)->value)
#define PACKED_BYTES(pair) (VALUE_BYTES(pair) + sizeof(int))
#define FIELD(bytes) \
    &(const struct mpi_datatype) \
    { \
        .shape = {bytes, bytes, bytes, NULL, 0, {0, bytes}}, .basic_count = 1 \
    }
#define PAIR(pair, handle, reduced_as, grain) \
    static const struct mpi_datatype pair##_type = { \
        .layout = {mpi_typemap_pack, mpi_typemap_unpack}, \
        .shape = {PACKED_BYTES(pair), \
                  sizeof(struct pair), \
                  sizeof(grain), \
                  PACKED_BYTES(pair) < sizeof(struct pair) ? &pair##_type.layout : NULL, \
                  0, \
                  {0, sizeof(struct pair)}}, \
        .predefined = handle, \
        .element = reduced_as, \
        .true_ub = offsetof(struct pair, index) + sizeof(int), \
        .alignment = _Alignof(struct pair), \
        .basic_count = 2, \
        .repeats = 1, \
        .block_count = 2, \
        .blocks = (const struct mpi_block[]){ \
            {0, 1, FIELD(VALUE_BYTES(pair)), 0}, \
            {offsetof(struct pair, index), 1, FIELD(sizeof(int)), VALUE_BYTES(pair)}}}

PAIR(int_int, MPI_2INT, ELEMENT_INT_INT, int);
PAIR(float_int, MPI_FLOAT_INT, ELEMENT_FLOAT_INT, int);
PAIR(short_int, MPI_SHORT_INT, ELEMENT_SHORT_INT, short);
PAIR(long_int, MPI_LONG_INT, ELEMENT_LONG_INT, int);
PAIR(double_int, MPI_DOUBLE_INT, ELEMENT_DOUBLE_INT, int);
PAIR(long_double_int, MPI_LONG_DOUBLE_INT, ELEMENT_LONG_DOUBLE_INT, int);

static const struct mpi_datatype *const predefined[] = {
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
    BASIC(MPI_CHARACTER, char, ELEMENT_TEXT),
    BASIC(MPI_INTEGER, int32_t, ELEMENT_INT32),
    BASIC(MPI_REAL, float, ELEMENT_FLOAT),
    BASIC(MPI_DOUBLE_PRECISION, double, ELEMENT_DOUBLE),
    BASIC(MPI_COMPLEX, float _Complex, ELEMENT_FLOAT_COMPLEX),
    BASIC(MPI_DOUBLE_COMPLEX, double _Complex, ELEMENT_DOUBLE_COMPLEX),
    MARKER(MPI_LB, marks_lb),
    MARKER(MPI_UB, marks_ub),
    [SLOT(MPI_2INT)] = &int_int_type,
    [SLOT(MPI_FLOAT_INT)] = &float_int_type,
    [SLOT(MPI_SHORT_INT)] = &short_int_type,
    [SLOT(MPI_LONG_INT)] = &long_int_type,
    [SLOT(MPI_DOUBLE_INT)] = &double_int_type,
    [SLOT(MPI_LONG_DOUBLE_INT)] = &long_double_int_type,
};

const struct mpi_datatype *mpi_datatype_predefined(MPI_Datatype handle)
{
    size_t slot = SLOT(handle);
    const struct mpi_datatype *type = slot < ARRAY_LENGTH(predefined) ? predefined[slot] : NULL;
    return type != NULL && type->predefined == handle ? type : NULL;
}
