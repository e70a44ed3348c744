/* The usual blocking send or receive, without the frame of call.h. Most of that frame's cost is in
 * being ready to name a wrong argument, and a call whose arguments are plainly right has none. A
 * replay always takes the frame, so it checks what a shortcut recorded. */
#ifndef HANGAR_MPI_SHORTCUT_H
#define HANGAR_MPI_SHORTCUT_H

#include "engine/mpi/comm.h"
#include "engine/mpi/datatype.h"

/* One direction of such a call. */
struct mpi_plain {
    struct pml_message message;
    const struct mpi_comm *comm;
    int count;
    MPI_Datatype datatype;
};

/* For this job. */
enum mpi_shortcuts mpi_shortcuts_choose(void);

/* NULL unless shortcuts are taken, and the handle is that of a usable intra-communicator. */
static inline const struct mpi_comm *mpi_shortcut_comm(MPI_Comm handle)
{
    const struct mpi *mpi = mpi_current();
    if (mpi == NULL || mpi->shortcuts == SHORTCUTS_NONE) {
        return NULL;
    }
    const struct mpi_comm *comm = mpi_find(mpi, OBJECT_COMM, handle);
    return comm != NULL && comm->team.comm != NULL && comm->remote == NULL ? comm : NULL;
}

/* False unless the type is predefined, and the peer and the tag are each a particular one. */
static inline bool mpi_is_plain(const struct mpi_comm *comm, const void *base, int count,
                                MPI_Datatype datatype, int peer, int tag, struct mpi_plain *plain)
{
    if (comm == NULL || count < 0 || base == NULL || base == MPI_IN_PLACE || peer < 0 ||
        peer >= comm->team.size || tag < 0) {
        return false;
    }
    const struct mpi_datatype *type = mpi_datatype_predefined(datatype);
    if (type == NULL) {
        return false;
    }
    size_t bytes = (size_t)count * type->shape.packed_bytes;
    *plain =
        (struct mpi_plain){{comm->team.comm, (void *)base, bytes, type->shape.layout, peer, tag},
                           comm,
                           count,
                           datatype};
    return true;
}

/* Each is a whole call, and returns its result. `status` is not NULL. */
int mpi_shortcut_send(const struct mpi_plain *out, const void *return_address);
int mpi_shortcut_recv(const struct mpi_plain *in, MPI_Status *status, const void *return_address);

/* The send and then the receive, whose buffers differ. */
int mpi_shortcut_sendrecv(const struct mpi_plain both[2], MPI_Status *status,
                          const void *return_address);

#endif
