/* What MPI_Alloc_mem has given out. */
#ifndef HANGAR_MPI_ALLOCATION_H
#define HANGAR_MPI_ALLOCATION_H

#include "engine/mpi/objects.h"

struct mpi_memory {
    struct object object;
    void *base;
};

#endif
