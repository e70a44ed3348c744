/* The calls that make derived datatypes. */
#include <limits.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/mpi/datatype.h"

/* What a trace leaves between blocks that were at addresses, so that they stay apart. */
enum {
    RECORDED_GAP_BYTES = 16
};

static void add_integers(struct mpi_recipe *recipe, const int *values, int count)
{
    if (count > 0) {
        recipe->integers = memory_resize(
            recipe->integers, (size_t)recipe->integer_count + (size_t)count, sizeof *values);
        memcpy(recipe->integers + recipe->integer_count, values, (size_t)count * sizeof *values);
        recipe->integer_count += count;
    }
}

static void set_addresses(struct mpi_recipe *recipe, const MPI_Aint *values, int count)
{
    recipe->addresses = count > 0 ? memory_copy(values, (size_t)count * sizeof *values) : NULL;
    recipe->address_count = count;
}

/* Gives a new type its handle, and returns its recipe for the caller to add the numbers. NULL after
 * an error. */
static struct mpi_recipe *publish(struct mpi_call *call, struct mpi_datatype *type, int combiner,
                                  const MPI_Datatype *old_types, int old_count,
                                  MPI_Datatype *newtype)
{
    if (type == NULL) {
        mpi_fail(call, MPI_ERR_ARG, "the datatype would be too large, or nested too deep");
        return NULL;
    }
    type->recipe = (struct mpi_recipe){combiner, .type_count = old_count,
                                       .types = memory_zeroed((size_t)old_count, sizeof(void *))};
    for (int i = 0; i < old_count; i++) {
        type->recipe.types[i] = mpi_typemap_hold(mpi_datatype_find(old_types[i]));
    }
    *newtype = mpi_datatype_publish(call, type);
    return &type->recipe;
}

/* Records the last two parameters that most constructors have. NULL after an error. */
static const struct mpi_datatype *begin_deriving(struct mpi_call *call, MPI_Datatype oldtype,
                                                 const MPI_Datatype *newtype)
{
    mpi_record_datatype(call, oldtype);
    mpi_record_pointer(call, newtype, true);
    return mpi_begin(call) ? mpi_check_any_datatype(call, "oldtype", oldtype) : NULL;
}

static struct mpi_datatype *repeat(struct mpi_block block, int repeats, ptrdiff_t stride)
{
    return mpi_typemap_create(memory_copy(&block, sizeof block), 1, (size_t)repeats, stride, false);
}

/* Saturates, which the type map then refuses. */
static ptrdiff_t times_extent(ptrdiff_t elements, const struct mpi_datatype *type)
{
    ptrdiff_t bytes;
    return __builtin_mul_overflow(elements, type->shape.extent_bytes, &bytes) ? PTRDIFF_MAX : bytes;
}

/* The room that a trace gives to a block that was at an address. */
static int64_t recorded_room(int length, MPI_Datatype datatype)
{
    const struct mpi_datatype *type = mpi_datatype_find(datatype);
    int64_t bytes =
        type != NULL && length > 0 && type->shape.layout == NULL ? times_extent(length, type) : 0;
    return (mpi_is_address(bytes) ? 0 : bytes) + RECORDED_GAP_BYTES;
}

/* ---- One block, repeated. ---- */

int PMPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_CONTIGUOUS);
    mpi_record(&call, count);
    const struct mpi_datatype *old = begin_deriving(&call, oldtype, newtype);
    if (old != NULL && mpi_check_count(&call, "count", count)) {
        struct mpi_datatype *type = repeat((struct mpi_block){0, (size_t)count, old, 0}, 1, 0);
        struct mpi_recipe *recipe =
            publish(&call, type, MPI_COMBINER_CONTIGUOUS, &oldtype, 1, newtype);
        if (recipe != NULL) {
            add_integers(recipe, &count, 1);
        }
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_contiguous);

static void create_vector(struct mpi_call *call, int count, int blocklength, MPI_Aint stride,
                          MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    bool in_bytes = call->kind == CALL_MPI_TYPE_CREATE_HVECTOR;
    mpi_record(call, count);
    mpi_record(call, blocklength);
    mpi_record(call, mpi_is_address(stride) ? recorded_room(blocklength, oldtype) : stride);
    const struct mpi_datatype *old = begin_deriving(call, oldtype, newtype);
    if (old == NULL || !mpi_check_count(call, "count", count) ||
        !mpi_check_range(call, MPI_ERR_ARG, "blocklength", blocklength, 0, INT_MAX)) {
        return;
    }
    struct mpi_datatype *type = repeat((struct mpi_block){0, (size_t)blocklength, old, 0}, count,
                                       in_bytes ? stride : times_extent(stride, old));
    struct mpi_recipe *recipe = publish(
        call, type, in_bytes ? MPI_COMBINER_HVECTOR : MPI_COMBINER_VECTOR, &oldtype, 1, newtype);
    if (recipe != NULL) {
        add_integers(recipe, (int[]){count, blocklength, (int)stride}, in_bytes ? 2 : 3);
        set_addresses(recipe, &stride, in_bytes);
    }
}

int PMPI_Type_vector(int count, int blocklength, int stride, MPI_Datatype oldtype,
                     MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_VECTOR);
    create_vector(&call, count, blocklength, stride, oldtype, newtype);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_vector);

int PMPI_Type_create_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                             MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_CREATE_HVECTOR);
    create_vector(&call, count, blocklength, stride, oldtype, newtype);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_create_hvector);
MPI_SYNONYM(MPI_Type_hvector, MPI_Type_create_hvector);

int PMPI_Type_dup(MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_DUP);
    const struct mpi_datatype *old = begin_deriving(&call, oldtype, newtype);
    if (old != NULL) {
        struct mpi_datatype *type = repeat((struct mpi_block){0, 1, old, 0}, 1, 0);
        if (type != NULL) {
            type->element = old->element;
            type->committed = old->predefined != 0 || old->committed;
        }
        publish(&call, type, MPI_COMBINER_DUP, &oldtype, 1, newtype);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_dup);

/* One element of `old` at `displacement`, with new bounds. */
static struct mpi_datatype *frame(const struct mpi_datatype *old, ptrdiff_t displacement,
                                  ptrdiff_t lb, ptrdiff_t extent)
{
    struct mpi_datatype *type = repeat((struct mpi_block){displacement, 1, old, 0}, 1, 0);
    if (type != NULL && !mpi_typemap_resize(type, lb, extent)) {
        mpi_typemap_release(type);
        return NULL;
    }
    return type;
}

int PMPI_Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                             MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_CREATE_RESIZED);
    mpi_record(&call, mpi_is_address(lb) ? 0 : lb);
    mpi_record(&call, mpi_is_address(extent) ? recorded_room(1, oldtype) : extent);
    const struct mpi_datatype *old = begin_deriving(&call, oldtype, newtype);
    struct mpi_recipe *recipe = old != NULL ? publish(&call, frame(old, 0, lb, extent),
                                                      MPI_COMBINER_RESIZED, &oldtype, 1, newtype)
                                            : NULL;
    if (recipe != NULL) {
        set_addresses(recipe, (MPI_Aint[]){lb, extent}, 2);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_create_resized);

/* ---- A list of blocks. ---- */

struct listing {
    int combiner, count;
    const int *lengths;
    bool one_length, in_bytes, one_type;
    const void *displacements; /* MPI_Aint if `in_bytes`, or else int. */
    const MPI_Datatype *types;
};

static int length_at(const struct listing *list, int index)
{
    return list->lengths[list->one_length ? 0 : index];
}

static MPI_Datatype type_at(const struct listing *list, int index)
{
    return list->types[list->one_type ? 0 : index];
}

static void record_byte_displacements(struct mpi_call *call, const struct listing *list)
{
    const MPI_Aint *displacements = list->displacements;
    int count = mpi_record_length(call, displacements, list->count);
    bool addresses = false, known = list->lengths != NULL && list->types != NULL;
    for (int i = 0; i < count; i++) {
        addresses |= mpi_is_address(displacements[i]) && (!known || length_at(list, i) > 0);
    }
    int64_t next = RECORDED_GAP_BYTES;
    for (int i = 0; i < count; i++) {
        mpi_record(call, addresses || mpi_is_address(displacements[i]) ? next : displacements[i]);
        next += known ? recorded_room(length_at(list, i), type_at(list, i)) : 0;
    }
}

static void record_listing(struct mpi_call *call, const struct listing *list)
{
    mpi_record(call, list->count);
    if (list->one_length) {
        mpi_record(call, *list->lengths);
    } else {
        mpi_record_array(call, list->lengths, list->count);
    }
    if (list->in_bytes) {
        record_byte_displacements(call, list);
    } else {
        mpi_record_array(call, list->displacements, list->count);
    }
    if (list->one_type) {
        mpi_record_datatype(call, *list->types);
    } else {
        mpi_record_datatypes(call, list->types, list->count);
    }
}

static bool check_listing(struct mpi_call *call, const struct listing *list)
{
    bool valid = mpi_check_count(call, "count", list->count);
    for (int i = 0; valid && i < (list->one_length ? 1 : list->count); i++) {
        valid =
            mpi_check_range(call, MPI_ERR_ARG, "a block's length", list->lengths[i], 0, INT_MAX);
    }
    for (int i = 0; valid && i < (list->one_type ? 1 : list->count); i++) {
        valid = mpi_check_any_datatype(call, "a block's datatype", list->types[i]) != NULL;
    }
    return valid;
}

static struct mpi_datatype *map_listing(const struct listing *list)
{
    struct mpi_block *blocks = memory_zeroed((size_t)list->count, sizeof *blocks);
    for (int i = 0; i < list->count; i++) {
        const struct mpi_datatype *type = mpi_datatype_find(type_at(list, i));
        ptrdiff_t displacement = list->in_bytes
                                     ? ((const MPI_Aint *)list->displacements)[i]
                                     : times_extent(((const int *)list->displacements)[i], type);
        blocks[i] = (struct mpi_block){displacement, (size_t)length_at(list, i), type, 0};
    }
    return mpi_typemap_create(blocks, (size_t)list->count, 1, 0, !list->one_type);
}

static void create_listed(struct mpi_call *call, struct listing list, MPI_Datatype *newtype)
{
    record_listing(call, &list);
    mpi_record_pointer(call, newtype, true);
    if (!mpi_begin(call) || !check_listing(call, &list)) {
        return;
    }
    struct mpi_recipe *recipe = publish(call, map_listing(&list), list.combiner, list.types,
                                        list.one_type ? 1 : list.count, newtype);
    if (recipe != NULL) {
        add_integers(recipe, &list.count, 1);
        add_integers(recipe, list.lengths, list.one_length ? 1 : list.count);
        add_integers(recipe, list.displacements, list.in_bytes ? 0 : list.count);
        set_addresses(recipe, list.displacements, list.in_bytes ? list.count : 0);
    }
}

int PMPI_Type_indexed(int count, const int blocklengths[], const int displacements[],
                      MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_INDEXED);
    struct listing list = {MPI_COMBINER_INDEXED, count,         blocklengths,
                           .one_type = true,     displacements, &oldtype};
    create_listed(&call, list, newtype);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_indexed);

int PMPI_Type_create_hindexed(int count, const int blocklengths[], const MPI_Aint displacements[],
                              MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_CREATE_HINDEXED);
    struct listing list = {MPI_COMBINER_HINDEXED, count,         blocklengths, .in_bytes = true,
                           .one_type = true,      displacements, &oldtype};
    create_listed(&call, list, newtype);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_create_hindexed);
MPI_SYNONYM(MPI_Type_hindexed, MPI_Type_create_hindexed);

int PMPI_Type_create_indexed_block(int count, int blocklength, const int displacements[],
                                   MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_CREATE_INDEXED_BLOCK);
    struct listing list = {
        MPI_COMBINER_INDEXED_BLOCK, count,         &blocklength, .one_length = true,
        .one_type = true,           displacements, &oldtype};
    create_listed(&call, list, newtype);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_create_indexed_block);

int PMPI_Type_create_hindexed_block(int count, int blocklength, const MPI_Aint displacements[],
                                    MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_CREATE_HINDEXED_BLOCK);
    struct listing list = {MPI_COMBINER_HINDEXED_BLOCK,
                           count,
                           &blocklength,
                           .one_length = true,
                           .in_bytes = true,
                           .one_type = true,
                           displacements,
                           &oldtype};
    create_listed(&call, list, newtype);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_create_hindexed_block);

int PMPI_Type_create_struct(int count, const int blocklengths[], const MPI_Aint displacements[],
                            const MPI_Datatype types[], MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_CREATE_STRUCT);
    struct listing list = {MPI_COMBINER_STRUCT,
                           count,
                           blocklengths,
                           .in_bytes = true,
                           .displacements = displacements,
                           types};
    create_listed(&call, list, newtype);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_create_struct);
MPI_SYNONYM(MPI_Type_struct, MPI_Type_create_struct);

/* ---- Subarrays. ---- */

struct subarray {
    int ndims;
    const int *sizes, *subsizes, *starts;
    int order;
};

static bool check_subarray(struct mpi_call *call, const struct subarray *array)
{
    bool valid =
        mpi_check_range(call, MPI_ERR_DIMS, "ndims", array->ndims, 1, INT_MAX) &&
        (array->order == MPI_ORDER_C || array->order == MPI_ORDER_FORTRAN ||
         mpi_fail(call, MPI_ERR_ARG, "order is %d, but must be MPI_ORDER_C or MPI_ORDER_FORTRAN",
                  array->order));
    for (int i = 0; valid && i < array->ndims; i++) {
        valid = mpi_check_range(call, MPI_ERR_ARG, "a size", array->sizes[i], 1, INT_MAX) &&
                mpi_check_range(call, MPI_ERR_ARG, "a subsize", array->subsizes[i], 0,
                                array->sizes[i]) &&
                mpi_check_range(call, MPI_ERR_ARG, "a start", array->starts[i], 0,
                                array->sizes[i] - array->subsizes[i]);
    }
    return valid;
}

/* From the fastest dimension out, each is a run of the one before, framed to its full length. */
static struct mpi_datatype *map_subarray(const struct subarray *array,
                                         const struct mpi_datatype *old)
{
    struct mpi_datatype *type = NULL;
    for (int step = 0; step < array->ndims && old != NULL; step++) {
        int i = array->order == MPI_ORDER_C ? array->ndims - 1 - step : step;
        struct mpi_datatype *inner = type;
        struct mpi_datatype *run =
            repeat((struct mpi_block){0, (size_t)array->subsizes[i], old, 0}, 1, 0);
        type = run != NULL ? frame(run, times_extent(array->starts[i], old), 0,
                                   times_extent(array->sizes[i], old))
                           : NULL;
        if (run != NULL) {
            mpi_typemap_release(run);
        }
        if (inner != NULL) {
            mpi_typemap_release(inner);
        }
        old = type;
    }
    return type;
}

int PMPI_Type_create_subarray(int ndims, const int sizes[], const int subsizes[],
                              const int starts[], int order, MPI_Datatype oldtype,
                              MPI_Datatype *newtype)
{
    MPI_CALL(call, CALL_MPI_TYPE_CREATE_SUBARRAY);
    struct subarray array = {ndims, sizes, subsizes, starts, order};
    mpi_record(&call, ndims);
    mpi_record_array(&call, sizes, ndims);
    mpi_record_array(&call, subsizes, ndims);
    mpi_record_array(&call, starts, ndims);
    mpi_record(&call, order);
    const struct mpi_datatype *old = begin_deriving(&call, oldtype, newtype);
    struct mpi_recipe *recipe =
        old != NULL && check_subarray(&call, &array)
            ? publish(&call, map_subarray(&array, old), MPI_COMBINER_SUBARRAY, &oldtype, 1, newtype)
            : NULL;
    if (recipe != NULL) {
        add_integers(recipe, &ndims, 1);
        add_integers(recipe, sizes, ndims);
        add_integers(recipe, subsizes, ndims);
        add_integers(recipe, starts, ndims);
        add_integers(recipe, &order, 1);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_create_subarray);
