/* Error codes, each of which is its own class, and error handlers. */
#ifndef HANGAR_MPI_ERRORS_H
#define HANGAR_MPI_ERRORS_H

#include "engine/mpi/state.h"

/* Such as "MPI_ERR_RANK". */
const char *mpi_error_name(int error);

/* NULL unless the program created the handler. */
MPI_Comm_errhandler_function *mpi_errhandler_function(const struct mpi *mpi,
                                                      MPI_Errhandler handler);

#endif
