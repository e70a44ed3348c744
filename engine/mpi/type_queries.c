/* Questions about datatypes. */
#include <limits.h>

#include "engine/mpi/datatype.h"

/* For a call with one or two results. `second` may be the same pointer as `first`. */
static const struct mpi_datatype *begin_query(struct mpi_call *call, MPI_Datatype datatype,
                                              const void *first, const void *second)
{
    mpi_record_datatype(call, datatype);
    mpi_record_pointer(call, first, true);
    mpi_record_pointer(call, second, first != NULL);
    return mpi_begin(call) ? mpi_check_any_datatype(call, "datatype", datatype) : NULL;
}

int PMPI_Type_size(MPI_Datatype datatype, int *size)
{
    MPI_CALL(call, CALL_MPI_TYPE_SIZE);
    const struct mpi_datatype *type = begin_query(&call, datatype, size, size);
    if (type != NULL) {
        *size = type->shape.packed_bytes <= INT_MAX ? (int)type->shape.packed_bytes : MPI_UNDEFINED;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_size);

int PMPI_Type_size_x(MPI_Datatype datatype, MPI_Count *size)
{
    MPI_CALL(call, CALL_MPI_TYPE_SIZE_X);
    const struct mpi_datatype *type = begin_query(&call, datatype, size, size);
    if (type != NULL) {
        *size = (MPI_Count)type->shape.packed_bytes;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_size_x);

int PMPI_Type_get_extent(MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent)
{
    MPI_CALL(call, CALL_MPI_TYPE_GET_EXTENT);
    const struct mpi_datatype *type = begin_query(&call, datatype, lb, extent);
    if (type != NULL) {
        *lb = type->lb;
        *extent = type->shape.extent_bytes;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_get_extent);
MPI_SYNONYM(MPI_Type_get_extent_x, MPI_Type_get_extent);

int PMPI_Type_get_true_extent(MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent)
{
    MPI_CALL(call, CALL_MPI_TYPE_GET_TRUE_EXTENT);
    const struct mpi_datatype *type = begin_query(&call, datatype, true_lb, true_extent);
    if (type != NULL) {
        *true_lb = type->shape.true_lb;
        *true_extent = type->true_ub - type->shape.true_lb;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_get_true_extent);
MPI_SYNONYM(MPI_Type_get_true_extent_x, MPI_Type_get_true_extent);

int PMPI_Type_extent(MPI_Datatype datatype, MPI_Aint *extent)
{
    MPI_CALL(call, CALL_MPI_TYPE_EXTENT);
    const struct mpi_datatype *type = begin_query(&call, datatype, extent, extent);
    if (type != NULL) {
        *extent = type->shape.extent_bytes;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_extent);

int PMPI_Type_lb(MPI_Datatype datatype, MPI_Aint *displacement)
{
    MPI_CALL(call, CALL_MPI_TYPE_LB);
    const struct mpi_datatype *type = begin_query(&call, datatype, displacement, displacement);
    if (type != NULL) {
        *displacement = type->lb;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_lb);

int PMPI_Type_ub(MPI_Datatype datatype, MPI_Aint *displacement)
{
    MPI_CALL(call, CALL_MPI_TYPE_UB);
    const struct mpi_datatype *type = begin_query(&call, datatype, displacement, displacement);
    if (type != NULL) {
        *displacement = type->lb + type->shape.extent_bytes;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_ub);

int PMPI_Get_address(const void *location, MPI_Aint *address)
{
    MPI_CALL(call, CALL_MPI_GET_ADDRESS);
    mpi_record_pointer(&call, address, true);
    if (mpi_begin_any_time(&call)) {
        *address = (MPI_Aint)location;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Get_address);
MPI_SYNONYM(MPI_Address, MPI_Get_address);

/* ---- Decoding. ---- */

int PMPI_Type_get_envelope(MPI_Datatype datatype, int *num_integers, int *num_addresses,
                           int *num_datatypes, int *combiner)
{
    MPI_CALL(call, CALL_MPI_TYPE_GET_ENVELOPE);
    mpi_record_datatype(&call, datatype);
    mpi_record_pointer(&call, num_integers, true);
    mpi_record_pointer(&call, num_addresses, true);
    mpi_record_pointer(&call, num_datatypes, true);
    mpi_record_pointer(&call, combiner, true);
    const struct mpi_datatype *type =
        mpi_begin(&call) ? mpi_check_any_datatype(&call, "datatype", datatype) : NULL;
    if (type != NULL) {
        *num_integers = type->recipe.integer_count;
        *num_addresses = type->recipe.address_count;
        *num_datatypes = type->recipe.type_count;
        *combiner = type->predefined != 0 ? MPI_COMBINER_NAMED : type->recipe.combiner;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_get_envelope);

static const struct mpi_recipe *check_recipe(struct mpi_call *call, MPI_Datatype datatype,
                                             int integers, int addresses, int types)
{
    const struct mpi_datatype *type = mpi_check_any_datatype(call, "datatype", datatype);
    bool valid = type != NULL &&
                 (type->predefined == 0 || mpi_fail_handle(call, MPI_ERR_TYPE, "datatype", datatype,
                                                           "a derived datatype")) &&
                 mpi_check_range(call, MPI_ERR_ARG, "max_integers", integers,
                                 type->recipe.integer_count, INT_MAX) &&
                 mpi_check_range(call, MPI_ERR_ARG, "max_addresses", addresses,
                                 type->recipe.address_count, INT_MAX) &&
                 mpi_check_range(call, MPI_ERR_ARG, "max_datatypes", types, type->recipe.type_count,
                                 INT_MAX);
    return valid ? &type->recipe : NULL;
}

int PMPI_Type_get_contents(MPI_Datatype datatype, int max_integers, int max_addresses,
                           int max_datatypes, int integers[], MPI_Aint addresses[],
                           MPI_Datatype datatypes[])
{
    MPI_CALL(call, CALL_MPI_TYPE_GET_CONTENTS);
    mpi_record_datatype(&call, datatype);
    mpi_record(&call, max_integers);
    mpi_record(&call, max_addresses);
    mpi_record(&call, max_datatypes);
    mpi_record_pointer(&call, integers, max_integers > 0);
    mpi_record_pointer(&call, addresses, max_addresses > 0);
    mpi_record_pointer(&call, datatypes, max_datatypes > 0);
    const struct mpi_recipe *recipe =
        mpi_begin(&call) ? check_recipe(&call, datatype, max_integers, max_addresses, max_datatypes)
                         : NULL;
    for (int i = 0; recipe != NULL && i < recipe->integer_count; i++) {
        integers[i] = recipe->integers[i];
    }
    for (int i = 0; recipe != NULL && i < recipe->address_count; i++) {
        addresses[i] = recipe->addresses[i];
    }
    for (int i = 0; recipe != NULL && i < recipe->type_count; i++) {
        datatypes[i] = mpi_datatype_publish(&call, mpi_typemap_hold(recipe->types[i]));
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_get_contents);
