/* Datatypes and the reduction operations on them. */
#ifndef HANGAR_MPI_DATATYPE_H
#define HANGAR_MPI_DATATYPE_H

#include "engine/coll/coll.h"
#include "engine/mpi/call.h"

/* The C type that reductions see. */
enum mpi_element {
    ELEMENT_TEXT, /* None applies. */
    ELEMENT_BYTE,
    ELEMENT_BOOL,
    ELEMENT_INT8,
    ELEMENT_INT16,
    ELEMENT_INT32,
    ELEMENT_INT64,
    ELEMENT_UINT8,
    ELEMENT_UINT16,
    ELEMENT_UINT32,
    ELEMENT_UINT64,
    ELEMENT_FLOAT,
    ELEMENT_DOUBLE,
    ELEMENT_LONG_DOUBLE,
    ELEMENT_FLOAT_COMPLEX,
    ELEMENT_DOUBLE_COMPLEX,
    ELEMENT_LONG_DOUBLE_COMPLEX,
    ELEMENT_SHORT_INT,
    ELEMENT_INT_INT,
    ELEMENT_LONG_INT,
    ELEMENT_FLOAT_INT,
    ELEMENT_DOUBLE_INT,
    ELEMENT_LONG_DOUBLE_INT,
};

/* `length` elements of `type`, one after another. */
struct mpi_block {
    ptrdiff_t displacement;
    size_t length;
    const struct mpi_datatype *type;
    size_t packed_before; /* The bytes of the blocks before it. */
};

/* The arguments that made a datatype, as MPI_Type_get_contents gives them. */
struct mpi_recipe {
    int combiner;
    int integer_count, address_count, type_count;
    int *integers;
    MPI_Aint *addresses;
    const struct mpi_datatype **types;
};

/* Its data is that of its blocks, `repeats` times and `stride` bytes apart. A basic type has no
 * blocks. Only `users` and `committed` change once it is built, and only in a derived one. */
struct mpi_datatype {
    struct pml_layout layout;
    struct coll_type shape;
    MPI_Datatype predefined; /* Its handle; 0 for a derived one. */
    enum mpi_element element;
    ptrdiff_t lb, true_ub;
    bool marks_lb, marks_ub; /* The bound was set, not worked out. */
    size_t alignment, basic_count, depth;

    size_t repeats, block_count;
    ptrdiff_t stride;
    const struct mpi_block *blocks;

    ATOMIC(size_t) users;
    ATOMIC(bool) committed;
    struct mpi_recipe recipe;
};

/* What MPI_MINLOC and MPI_MAXLOC work on. */
#define PAIR_TYPE(name, type) \
    struct name { \
        type value; \
        int index; \
    }
PAIR_TYPE(short_int, short);
PAIR_TYPE(int_int, int);
PAIR_TYPE(long_int, long);
PAIR_TYPE(float_int, float);
PAIR_TYPE(double_int, double);
PAIR_TYPE(long_double_int, long double);

/* ---- Handles. ---- */

/* NULL for a handle that names none. */
const struct mpi_datatype *mpi_datatype_find(MPI_Datatype handle);
const struct mpi_datatype *mpi_datatype_predefined(MPI_Datatype handle);

/* The handle takes over from one user of the type. */
MPI_Datatype mpi_datatype_publish(const struct mpi_call *call, const struct mpi_datatype *type);

void mpi_record_datatype(struct mpi_call *call, MPI_Datatype handle);

/* Also counts as the next pointer. */
void mpi_record_datatypes(struct mpi_call *call, const MPI_Datatype *handles, int length);

/* Each gives NULL after an error. The second is for moving data: it needs a committed type, and the
 * call holds that. */
const struct mpi_datatype *mpi_check_any_datatype(struct mpi_call *call, const char *name,
                                                  MPI_Datatype handle);
const struct mpi_datatype *mpi_check_datatype(struct mpi_call *call, const char *name,
                                              MPI_Datatype handle);

/* ---- Type maps. ---- */

/* A displacement this large is an address, or the distance between two unrelated ones. It differs
 * from run to run, so a trace has a small one in its place. */
static inline bool mpi_is_address(MPI_Aint displacement)
{
    return displacement >= (MPI_Aint)1 << 38 || displacement <= -((MPI_Aint)1 << 38);
}

/* Takes over `blocks`, and holds their types. `padded` rounds the extent up as for a C structure.
 * The caller is the first user. NULL if a size or a bound would overflow, or the type is nested too
 * deep. */
struct mpi_datatype *mpi_typemap_create(struct mpi_block *blocks, size_t block_count,
                                        size_t repeats, ptrdiff_t stride, bool padded);

/* For a type that has just been created. */
bool mpi_typemap_resize(struct mpi_datatype *type, ptrdiff_t lb, ptrdiff_t extent);

/* These do nothing to a predefined type. */
const struct mpi_datatype *mpi_typemap_hold(const struct mpi_datatype *type);
void mpi_typemap_release(const struct mpi_datatype *type);

/* The basic elements in so many packed bytes, or MPI_UNDEFINED if those end inside one. */
MPI_Count mpi_typemap_elements(const struct mpi_datatype *type, size_t bytes);
size_t mpi_typemap_bytes(const struct mpi_datatype *type, size_t elements);

void mpi_typemap_pack(const struct pml_layout *layout, const void *base, size_t offset,
                      void *packed, size_t bytes);
void mpi_typemap_unpack(const struct pml_layout *layout, void *base, size_t offset,
                        const void *packed, size_t bytes);

/* ---- Operations. ---- */

/* `datatype` is valid. */
bool mpi_check_op(struct mpi_call *call, MPI_Op handle, MPI_Datatype datatype, struct coll_op *op);

/* ---- Buffers. ---- */

/* A buffer as the program gave it, and which parameters those were. */
struct mpi_data {
    const void *base;
    int count;
    MPI_Datatype datatype;
    const struct mpi_data_names *names;
};

struct mpi_data_names {
    char buffer[8], count[12], datatype[12];
};

extern const struct mpi_data_names mpi_plain_names, mpi_send_names, mpi_recv_names;

void mpi_record_data(struct mpi_call *call, struct mpi_data data);
bool mpi_check_data(struct mpi_call *call, struct mpi_data data, struct coll_buffer *buffer);

/* Of `count` elements of `type`, which may hold no data at all. */
bool mpi_check_typed_buffer(struct mpi_call *call, const char *name, const void *buffer,
                            size_t count, const struct coll_type *type);

#endif
