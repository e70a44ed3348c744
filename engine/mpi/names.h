/* The names of communicators and datatypes. */
#ifndef HANGAR_MPI_NAMES_H
#define HANGAR_MPI_NAMES_H

#include "engine/mpi/state.h"

void mpi_names_fini(struct mpi *mpi);

#endif
