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

struct mpi_datatype {
    MPI_Datatype handle;
    enum mpi_element element;
    struct coll_type shape;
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

/* NULL for a handle that names none. */
const struct mpi_datatype *mpi_datatype_find(MPI_Datatype handle);

/* NULL after an error. */
const struct mpi_datatype *mpi_check_datatype(struct mpi_call *call, const char *name,
                                              MPI_Datatype handle);

bool mpi_check_op(struct mpi_call *call, MPI_Op handle, MPI_Datatype datatype, struct coll_op *op);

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

#endif
