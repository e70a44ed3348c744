/* The usual blocking send or receive, without the frame of call.h. Most of that frame's cost is in
 * recording arguments and in being ready to name a wrong one. A call whose arguments are plainly
 * right, in a job that the gate only watches, needs neither. */
#ifndef HANGAR_MPI_SHORTCUT_H
#define HANGAR_MPI_SHORTCUT_H

#include "engine/mpi/comm.h"
#include "engine/mpi/datatype.h"

/* NULL unless shortcuts are taken, and the handle is that of a usable intra-communicator. */
const struct mpi_comm *mpi_shortcut_comm(MPI_Comm handle);

/* False unless the type is predefined, and the peer and the tag are each a particular one. */
static inline bool mpi_shortcut_message(const struct mpi_comm *comm, const void *base, int count,
                                        MPI_Datatype datatype, int peer, int tag,
                                        struct pml_message *message)
{
    if (comm == NULL || count < 0 || base == NULL || base == MPI_IN_PLACE || peer < 0 ||
        peer >= comm->team.size || tag < 0) {
        return false;
    }
    const struct mpi_datatype *type = mpi_datatype_predefined(datatype);
    if (type == NULL) {
        return false;
    }
    *message = (struct pml_message){.comm = comm->team.comm,
                                    .base = (void *)base,
                                    .bytes = (size_t)count * type->shape.packed_bytes,
                                    .layout = type->shape.layout,
                                    .peer = peer,
                                    .tag = tag};
    return true;
}

/* Each is a whole call, and returns its result. `status` is not NULL. */
int mpi_shortcut_send(const struct pml_message *message, const void *return_address);
int mpi_shortcut_recv(const struct pml_message *message, MPI_Comm comm, MPI_Status *status,
                      const void *return_address);
int mpi_shortcut_sendrecv(const struct pml_message *out, const struct pml_message *in,
                          MPI_Comm comm, MPI_Status *status, const void *return_address);

#endif
