/* What sends, receives and probes share. */
#ifndef HANGAR_MPI_POINT_TO_POINT_H
#define HANGAR_MPI_POINT_TO_POINT_H

#include "engine/mpi/datatype.h"
#include "engine/mpi/request.h"

/* With an empty buffer. */
struct mpi_transfer mpi_transfer_on(const struct mpi_comm *comm, enum mpi_transfer_mode mode,
                                    int peer, int tag);

bool mpi_check_pattern(struct mpi_call *call, int source, int tag, const char *tag_name);

#endif
