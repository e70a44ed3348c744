/* Transfers that go on with no request: buffered sends, and freed requests that need a datatype. */
#ifndef HANGAR_MPI_BACKGROUND_H
#define HANGAR_MPI_BACKGROUND_H

#include "engine/mpi/request.h"

/* Keeps `holds` until `running` has completed, and then releases both. */
void mpi_background_adopt(struct mpi *mpi, struct pml_request *running, struct mpi_holds holds);

bool mpi_buffered_send(struct mpi_call *call, const struct mpi_transfer *send);

/* Before the engine stops, which waits for the buffered sends; and after. */
void mpi_background_let_go(struct mpi *mpi);
void mpi_background_fini(struct mpi *mpi);

#endif
