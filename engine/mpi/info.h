/* Info objects. */
#ifndef HANGAR_MPI_INFO_H
#define HANGAR_MPI_INFO_H

#include "engine/mpi/call.h"

/* For a call that takes hints, where MPI_INFO_NULL will do. */
bool mpi_check_hints(struct mpi_call *call, MPI_Info info);

/* Copies a key's value, and returns whether there is one. `info` has been checked. */
bool mpi_info_value(struct mpi *mpi, MPI_Info info, const char *key,
                    char value[MPI_MAX_INFO_VAL + 1]);

#endif
