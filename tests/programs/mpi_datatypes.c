/* Every predefined datatype's size, and every reduction operation on each type that it is for.
 * Needs three ranks. */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <wchar.h>

#include "mpi_check.h"

static void check_size(MPI_Datatype datatype, size_t bytes)
{
    int reported;
    MPI_Type_size(datatype, &reported);
    CHECK(reported == (int)bytes);
}

/* The ranks give a, b and c. */
#define REDUCES(type, datatype, op, a, b, c, expected) \
    do { \
        type inputs[] = {(type)(a), (type)(b), (type)(c)}, result; \
        MPI_Allreduce(&inputs[rank], &result, 1, datatype, op, MPI_COMM_WORLD); \
        CHECK(result == (type)(expected)); \
    } while (0)

#define NUMBER(type, datatype) \
    check_size(datatype, sizeof(type)); \
    REDUCES(type, datatype, MPI_SUM, 3, 5, 7, 15); \
    REDUCES(type, datatype, MPI_PROD, 3, 5, 7, 105)

/* -1 is the greatest value of an unsigned type. */
#define REAL(type, datatype) \
    NUMBER(type, datatype); \
    REDUCES(type, datatype, MPI_MAX, 3, -1, 7, (type)-1 > 0 ? -1 : 7); \
    REDUCES(type, datatype, MPI_MIN, 3, -1, 7, (type)-1 > 0 ? 3 : -1)

#define LOGIC(type, datatype) \
    REDUCES(type, datatype, MPI_LAND, 1, 2, 4, 1); \
    REDUCES(type, datatype, MPI_LAND, 1, 0, 1, 0); \
    REDUCES(type, datatype, MPI_LOR, 0, 2, 0, 1); \
    REDUCES(type, datatype, MPI_LXOR, 1, 2, 0, 0)

#define BITS(type, datatype) \
    REDUCES(type, datatype, MPI_BAND, 7, 13, 5, 5); \
    REDUCES(type, datatype, MPI_BOR, 1, 3, 8, 11); \
    REDUCES(type, datatype, MPI_BXOR, 1, 3, 8, 10)

#define INTEGER(type, datatype) \
    REAL(type, datatype); \
    LOGIC(type, datatype); \
    BITS(type, datatype)

#define COMPLEX(type, datatype) \
    NUMBER(type, datatype); \
    REDUCES(type, datatype, MPI_PROD, I, I, 2, -2)

/* Enough elements for the ring and for segments. Of equal values, the lower index wins. */
#define PAIR(type, datatype) \
    do { \
        static struct { \
            type value; \
            int index; \
        } in[2001], low[2001], high[2001]; \
        for (int i = 0; i < LENGTH(in); i++) { \
            in[i].value = (type)(i % 3 == rank ? i + 1 : i); \
            in[i].index = rank; \
        } \
        check_size(datatype, sizeof(type) + sizeof(int)); \
        MPI_Allreduce(in, low, LENGTH(in), datatype, MPI_MINLOC, MPI_COMM_WORLD); \
        MPI_Reduce(in, high, LENGTH(in), datatype, MPI_MAXLOC, 1, MPI_COMM_WORLD); \
        MPI_Bcast(high, LENGTH(in), datatype, 1, MPI_COMM_WORLD); \
        for (int i = 0; i < LENGTH(in); i++) { \
            CHECK(low[i].value == (type)i && low[i].index == (i % 3 == 0)); \
            CHECK(high[i].value == (type)(i + 1) && high[i].index == i % 3); \
        } \
        MPI_Allgather(in, 1, datatype, low, 1, datatype, MPI_COMM_WORLD); \
        MPI_Alltoall(in, 1, datatype, high, 1, datatype, MPI_COMM_WORLD); \
        for (int peer = 0; peer < size; peer++) { \
            CHECK(low[peer].value == (peer == 0) && low[peer].index == peer); \
            CHECK(high[peer].value == (type)(rank + (peer == rank)) && high[peer].index == peer); \
        } \
    } while (0)

static void integers(void)
{
    INTEGER(signed char, MPI_SIGNED_CHAR);
    INTEGER(unsigned char, MPI_UNSIGNED_CHAR);
    INTEGER(short, MPI_SHORT);
    INTEGER(unsigned short, MPI_UNSIGNED_SHORT);
    INTEGER(int, MPI_INT);
    INTEGER(unsigned, MPI_UNSIGNED);
    INTEGER(long, MPI_LONG);
    INTEGER(unsigned long, MPI_UNSIGNED_LONG);
    INTEGER(long long, MPI_LONG_LONG);
    INTEGER(unsigned long long, MPI_UNSIGNED_LONG_LONG);
    INTEGER(int8_t, MPI_INT8_T);
    INTEGER(int16_t, MPI_INT16_T);
    INTEGER(int32_t, MPI_INT32_T);
    INTEGER(int64_t, MPI_INT64_T);
    INTEGER(uint8_t, MPI_UINT8_T);
    INTEGER(uint16_t, MPI_UINT16_T);
    INTEGER(uint32_t, MPI_UINT32_T);
    INTEGER(uint64_t, MPI_UINT64_T);
    REAL(MPI_Aint, MPI_AINT);
    REAL(MPI_Offset, MPI_OFFSET);
    REAL(MPI_Count, MPI_COUNT);
}

static void others(void)
{
    REAL(float, MPI_FLOAT);
    REAL(double, MPI_DOUBLE);
    REAL(long double, MPI_LONG_DOUBLE);
    COMPLEX(float complex, MPI_C_FLOAT_COMPLEX);
    COMPLEX(double complex, MPI_C_DOUBLE_COMPLEX);
    COMPLEX(long double complex, MPI_C_LONG_DOUBLE_COMPLEX);
    LOGIC(bool, MPI_C_BOOL);
    BITS(unsigned char, MPI_BYTE);
    check_size(MPI_CHAR, 1);
    check_size(MPI_PACKED, 1);
    check_size(MPI_WCHAR, sizeof(wchar_t));
}

static void pairs(void)
{
    PAIR(short, MPI_SHORT_INT);
    PAIR(int, MPI_2INT);
    PAIR(long, MPI_LONG_INT);
    PAIR(float, MPI_FLOAT_INT);
    PAIR(double, MPI_DOUBLE_INT);
    PAIR(long double, MPI_LONG_DOUBLE_INT);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    CHECK(size == 3);
    integers();
    others();
    pairs();
    return finish();
}
