/* Reduction operations. C has no templates, so macros stamp out the predefined ones' loops. */
#include "engine/base/memory.h"
#include "engine/mpi/datatype.h"

#define APPLY(type, expression) \
    for (size_t i = 0; i < count; i++) { \
        type a = ((const type *)left)[i], b = ((type *)right)[i]; \
        ((type *)right)[i] = (type)(expression); \
    } \
    break

#define KERNEL(name, cases) \
    static void name(const struct coll_op *op, const void *left, void *right, size_t count) \
    { \
        switch (op->code) { \
            cases \
        } \
    }

/* clang-format off */
#define ORDER_CASES(type) \
    case MPI_MAX: APPLY(type, a > b ? a : b); \
    case MPI_MIN: APPLY(type, a < b ? a : b);

/* Integers are widened to an unsigned type, in which overflow wraps. */
#define ARITHMETIC_CASES(type, wide) \
    case MPI_SUM: APPLY(type, (wide)a + (wide)b); \
    case MPI_PROD: APPLY(type, (wide)a * (wide)b);

#define BIT_CASES(type) \
    case MPI_LAND: APPLY(type, a && b); \
    case MPI_LOR: APPLY(type, a || b); \
    case MPI_LXOR: APPLY(type, !a != !b); \
    case MPI_BAND: APPLY(type, a & b); \
    case MPI_BOR: APPLY(type, a | b); \
    case MPI_BXOR: APPLY(type, a ^ b);

#define INTEGER_KERNEL(name, type) \
    KERNEL(name, ORDER_CASES(type) ARITHMETIC_CASES(type, uint64_t) BIT_CASES(type))
#define REAL_KERNEL(name, type) KERNEL(name, ORDER_CASES(type) ARITHMETIC_CASES(type, type))
#define COMPLEX_KERNEL(name, type) KERNEL(name, ARITHMETIC_CASES(type, type))
/* clang-format on */

#define PAIR_KERNEL(name, pair) \
    static void name(const struct coll_op *op, const void *left, void *right, size_t count) \
    { \
        const struct pair *a = left; \
        struct pair *b = right; \
        for (size_t i = 0; i < count; i++, a++, b++) { \
            bool better = op->code == MPI_MAXLOC ? a->value > b->value : a->value < b->value; \
            if (better || (a->value == b->value && a->index < b->index)) { \
                b->value = a->value; \
                b->index = a->index; \
            } \
        } \
    }

INTEGER_KERNEL(combine_int8, int8_t)
INTEGER_KERNEL(combine_int16, int16_t)
INTEGER_KERNEL(combine_int32, int32_t)
INTEGER_KERNEL(combine_int64, int64_t)
INTEGER_KERNEL(combine_uint8, uint8_t)
INTEGER_KERNEL(combine_uint16, uint16_t)
INTEGER_KERNEL(combine_uint32, uint32_t)
INTEGER_KERNEL(combine_uint64, uint64_t)
REAL_KERNEL(combine_float, float)
REAL_KERNEL(combine_double, double)
REAL_KERNEL(combine_long_double, long double)
COMPLEX_KERNEL(combine_float_complex, float _Complex)
COMPLEX_KERNEL(combine_double_complex, double _Complex)
COMPLEX_KERNEL(combine_long_double_complex, long double _Complex)
PAIR_KERNEL(combine_short_int, short_int)
PAIR_KERNEL(combine_int_int, int_int)
PAIR_KERNEL(combine_long_int, long_int)
PAIR_KERNEL(combine_float_int, float_int)
PAIR_KERNEL(combine_double_int, double_int)
PAIR_KERNEL(combine_long_double_int, long_double_int)

enum family {
    ORDER = 1,
    ARITHMETIC = 2,
    LOGIC = 4,
    BITS = 8,
    LOCATION = 16,
    REAL = ORDER | ARITHMETIC,
    INTEGER = REAL | LOGIC | BITS,
};

static const struct {
    void (*combine)(const struct coll_op *op, const void *left, void *right, size_t count);
    unsigned families;
} kernels[] = {
    [ELEMENT_TEXT] = {NULL, 0},
    [ELEMENT_BYTE] = {combine_uint8, BITS},
    [ELEMENT_BOOL] = {combine_uint8, LOGIC},
    [ELEMENT_INT8] = {combine_int8, INTEGER},
    [ELEMENT_INT16] = {combine_int16, INTEGER},
    [ELEMENT_INT32] = {combine_int32, INTEGER},
    [ELEMENT_INT64] = {combine_int64, INTEGER},
    [ELEMENT_UINT8] = {combine_uint8, INTEGER},
    [ELEMENT_UINT16] = {combine_uint16, INTEGER},
    [ELEMENT_UINT32] = {combine_uint32, INTEGER},
    [ELEMENT_UINT64] = {combine_uint64, INTEGER},
    [ELEMENT_FLOAT] = {combine_float, REAL},
    [ELEMENT_DOUBLE] = {combine_double, REAL},
    [ELEMENT_LONG_DOUBLE] = {combine_long_double, REAL},
    [ELEMENT_FLOAT_COMPLEX] = {combine_float_complex, ARITHMETIC},
    [ELEMENT_DOUBLE_COMPLEX] = {combine_double_complex, ARITHMETIC},
    [ELEMENT_LONG_DOUBLE_COMPLEX] = {combine_long_double_complex, ARITHMETIC},
    [ELEMENT_SHORT_INT] = {combine_short_int, LOCATION},
    [ELEMENT_INT_INT] = {combine_int_int, LOCATION},
    [ELEMENT_LONG_INT] = {combine_long_int, LOCATION},
    [ELEMENT_FLOAT_INT] = {combine_float_int, LOCATION},
    [ELEMENT_DOUBLE_INT] = {combine_double_int, LOCATION},
    [ELEMENT_LONG_DOUBLE_INT] = {combine_long_double_int, LOCATION},
};

static unsigned family_of(MPI_Op handle)
{
    switch (handle) {
    case MPI_MAX:
    case MPI_MIN:
        return ORDER;
    case MPI_SUM:
    case MPI_PROD:
        return ARITHMETIC;
    case MPI_LAND:
    case MPI_LOR:
    case MPI_LXOR:
        return LOGIC;
    case MPI_BAND:
    case MPI_BOR:
    case MPI_BXOR:
        return BITS;
    case MPI_MINLOC:
    case MPI_MAXLOC:
        return LOCATION;
    default:
        return 0;
    }
}

/* ---- The program's own. ---- */

struct mpi_op {
    struct object object;
    MPI_User_function *function;
    bool commutative;
};

const struct object_class mpi_op_class = {
    .bytes = sizeof(struct mpi_op),
    .null_handle = MPI_OP_NULL,
    .handle_bits = 0x98000000,
    .error = MPI_ERR_OP,
    .plural = "reduction operations",
    .expected = "a predefined reduction operation, or one that has been created and not freed",
};

/* The function takes an int, and only MPI_Reduce_scatter can have more elements than that. */
static void combine_by_function(const struct coll_op *op, const void *left, void *right,
                                size_t count)
{
    for (size_t done = 0; done < count; done += INT32_MAX) {
        ptrdiff_t offset = (ptrdiff_t)done * op->extent_bytes;
        int length = (int)min_size(count - done, INT32_MAX);
        MPI_Datatype datatype = op->code;
        ((MPI_User_function *)op->function)((char *)left + offset, (char *)right + offset, &length,
                                            &datatype);
    }
}

bool mpi_check_op(struct mpi_call *call, MPI_Op handle, MPI_Datatype datatype, struct coll_op *op)
{
    const struct mpi_datatype *type = mpi_datatype_find(datatype);
    if (family_of(handle) == 0) {
        const struct mpi_op *own = mpi_check_object(call, OBJECT_OP, "op", handle);
        if (own != NULL) {
            *op = (struct coll_op){combine_by_function, datatype, (void (*)(void))own->function,
                                   type->shape.extent_bytes, own->commutative};
        }
        return own != NULL;
    }
    if ((kernels[type->element].families & family_of(handle)) == 0) {
        return mpi_fail(
            call, MPI_ERR_OP, "op is %s, which is not defined for %s", call_constant_name(handle),
            type->predefined != 0 ? call_constant_name(datatype) : "a derived datatype");
    }
    *op = (struct coll_op){kernels[type->element].combine, handle, .commutative = true};
    return true;
}

int PMPI_Op_create(MPI_User_function *user_fn, int commute, MPI_Op *op)
{
    MPI_CALL(call, CALL_MPI_OP_CREATE);
    mpi_record(&call, commute != 0);
    mpi_record_pointer(&call, (void *)user_fn, true);
    mpi_record_pointer(&call, op, true);
    if (mpi_begin(&call)) {
        struct mpi_op *created = mpi_object_create(&call, OBJECT_OP);
        created->function = user_fn;
        created->commutative = commute != 0;
        *op = created->object.handle;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Op_create);

int PMPI_Op_free(MPI_Op *op)
{
    MPI_CALL(call, CALL_MPI_OP_FREE);
    MPI_Op handle = mpi_record_handle_at(&call, OBJECT_OP, op);
    if (mpi_begin(&call) &&
        (family_of(handle) == 0 || mpi_fail_handle(&call, MPI_ERR_OP, "op", handle,
                                                   "an operation that the program created")) &&
        mpi_check_object(&call, OBJECT_OP, "op", handle) != NULL) {
        mpi_object_destroy(&call, OBJECT_OP, op);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Op_free);

int PMPI_Op_commutative(MPI_Op op, int *commute)
{
    MPI_CALL(call, CALL_MPI_OP_COMMUTATIVE);
    const struct mpi_op *own = mpi_record_object(&call, OBJECT_OP, op);
    mpi_record_pointer(&call, commute, true);
    if (mpi_begin(&call) &&
        (family_of(op) != 0 || mpi_check_object(&call, OBJECT_OP, "op", op) != NULL)) {
        *commute = own == NULL || own->commutative;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Op_commutative);
