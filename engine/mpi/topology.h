/* Topologies: grids and distributed graphs. Ranks are never reordered. */
#ifndef HANGAR_MPI_TOPOLOGY_H
#define HANGAR_MPI_TOPOLOGY_H

#include "engine/mpi/comm.h"

/* This rank's part. Only `users` changes once it is built. The arrays lie in `numbers`. */
struct mpi_topology {
    ATOMIC(uint32_t) users;
    int kind; /* MPI_CART or MPI_DIST_GRAPH. */
    int source_count, destination_count;
    int *sources, *destinations;
    bool weighted;
    int *source_weights, *destination_weights;
    int ndims;
    int *dims, *periods;
    int numbers[];
};

/* With room for the edges and dimensions. The caller is the first user. */
struct mpi_topology *mpi_topology_create(int kind, int source_count, int destination_count,
                                         int ndims);

/* These take NULL too. */
struct mpi_topology *mpi_topology_hold(struct mpi_topology *topology);
void mpi_topology_release(struct mpi_topology *topology);

/* None if there is no communicator, or it has no topology. */
struct coll_neighbours mpi_neighbours_of(const struct mpi_comm *comm);

/* That of the call's communicator, or NULL after an error. MPI_UNDEFINED allows either kind. */
const struct mpi_topology *mpi_check_topology(struct mpi_call *call, int kind);

#endif
