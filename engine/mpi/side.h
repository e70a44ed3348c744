/* The sending or the receiving arguments of a collective that moves blocks. */
#ifndef HANGAR_MPI_SIDE_H
#define HANGAR_MPI_SIDE_H

#include "engine/mpi/datatype.h"

struct mpi_side {
    struct mpi_data data;
    bool varies; /* `counts` and `displacements` stand in for data.count. */
    bool mixed;  /* `datatypes` stands in for data.datatype too, and displacements are in bytes. */
    bool wide;   /* The displacements are MPI_Aint, not int. */
    const int *counts;
    const void *displacements;
    const MPI_Datatype *datatypes;

    /* Once recorded. */
    bool used; /* False in place, and on ranks that have no use for the side. */
    int block_count;
};

static inline struct mpi_side mpi_send_side(const void *base, int count, MPI_Datatype datatype)
{
    return (struct mpi_side){.data = {base, count, datatype, &mpi_send_names}};
}

static inline struct mpi_side mpi_recv_side(const void *base, int count, MPI_Datatype datatype)
{
    return (struct mpi_side){.data = {base, count, datatype, &mpi_recv_names}};
}

static inline struct mpi_side mpi_varying(struct mpi_side side, const int *counts,
                                          const int *displacements)
{
    return (struct mpi_side){side.data, .varies = true, .counts = counts,
                             .displacements = displacements};
}

static inline struct mpi_side mpi_mixed(struct mpi_side side, const int *counts,
                                        const void *displacements, bool wide,
                                        const MPI_Datatype *datatypes)
{
    return (struct mpi_side){
        side.data, true, true, wide, counts, displacements, .datatypes = datatypes};
}

void mpi_record_side(struct mpi_call *call, struct mpi_side *side, int block_count, bool used,
                     bool may_be_in_place);

/* For a side of one block, and for one of many. A side that is not used gets no type. */
bool mpi_check_block(struct mpi_call *call, const struct mpi_side *side,
                     struct coll_buffer *buffer);
bool mpi_check_blocks(struct mpi_call *call, const struct mpi_side *side,
                      struct coll_blocks *blocks);

#endif
