/* Packing by hand. The packed form is the data alone, in type-map order. */
#include <limits.h>

#include "engine/mpi/datatype.h"

/* The packed buffer, and how far into it the program has come. */
struct packed {
    const char *name;
    const void *base;
    int size;
    int *position;
};

static bool check_room(struct mpi_call *call, struct packed packed, size_t bytes)
{
    return mpi_check_range(call, MPI_ERR_ARG, "the packed buffer's size", packed.size, 0,
                           INT_MAX) &&
           mpi_check_range(call, MPI_ERR_ARG, "position", *packed.position, 0, packed.size) &&
           mpi_check_buffer(call, packed.name, packed.base, bytes) &&
           (bytes <= (size_t)(packed.size - *packed.position) ||
            mpi_fail(call, MPI_ERR_TRUNCATE,
                     "the data has %zu bytes, but %s has only %d after position %d", bytes,
                     packed.name, packed.size - *packed.position, *packed.position));
}

static void convert(struct mpi_call *call, MPI_Comm comm, struct mpi_data data,
                    struct packed packed)
{
    mpi_record_comm(call, comm);
    mpi_record_data(call, data);
    mpi_record_buffer(call, packed.base);
    mpi_record(call, packed.size);
    mpi_record(call, packed.position != NULL ? *packed.position : 0);
    mpi_record_pointer(call, packed.position, true);
    struct coll_buffer loose;
    if (mpi_begin(call) && packed.position != NULL && mpi_check_data(call, data, &loose) &&
        check_room(call, packed, buffer_bytes(loose))) {
        struct coll_buffer bytes = {(char *)packed.base + *packed.position, buffer_bytes(loose),
                                    &coll_byte};
        *packed.position +=
            (int)(call->kind == CALL_MPI_PACK ? coll_copy(loose, bytes) : coll_copy(bytes, loose));
    }
}

int PMPI_Pack(const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize,
              int *position, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_PACK);
    static const struct mpi_data_names names = {"inbuf", "incount", "datatype"};
    convert(&call, comm, (struct mpi_data){inbuf, incount, datatype, &names},
            (struct packed){"outbuf", outbuf, outsize, position});
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Pack);

int PMPI_Unpack(const void *inbuf, int insize, int *position, void *outbuf, int outcount,
                MPI_Datatype datatype, MPI_Comm comm)
{
    MPI_CALL(call, CALL_MPI_UNPACK);
    static const struct mpi_data_names names = {"outbuf", "outcount", "datatype"};
    convert(&call, comm, (struct mpi_data){outbuf, outcount, datatype, &names},
            (struct packed){"inbuf", inbuf, insize, position});
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Unpack);

int PMPI_Pack_size(int incount, MPI_Datatype datatype, MPI_Comm comm, int *size)
{
    MPI_CALL(call, CALL_MPI_PACK_SIZE);
    mpi_record_comm(&call, comm);
    mpi_record(&call, incount);
    mpi_record_datatype(&call, datatype);
    mpi_record_pointer(&call, size, true);
    const struct mpi_datatype *type = mpi_begin(&call) && mpi_check_count(&call, "incount", incount)
                                          ? mpi_check_any_datatype(&call, "datatype", datatype)
                                          : NULL;
    if (type != NULL && __builtin_mul_overflow(incount, type->shape.packed_bytes, size)) {
        *size = MPI_UNDEFINED;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Pack_size);
