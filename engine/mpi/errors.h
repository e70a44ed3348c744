/* Error codes. Each is its own class. */
#ifndef HANGAR_MPI_ERRORS_H
#define HANGAR_MPI_ERRORS_H

/* Such as "MPI_ERR_RANK". */
const char *mpi_error_name(int error);

#endif
