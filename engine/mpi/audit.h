/* What the MPI calls tell the detectors. */
#ifndef HANGAR_MPI_AUDIT_H
#define HANGAR_MPI_AUDIT_H

#include "engine/base/collective_log.h"
#include "engine/mpi/comm.h"

/* Logs the call as the next collective on its communicator. `root` may be COLLECTIVE_UNKNOWN, and
 * `bytes` too; `op` is MPI_OP_NULL unless it reduces. */
void mpi_audit_collective(const struct mpi_call *call, int root, int64_t bytes, MPI_Op op);

/* For a collective whose members agree on nothing but the call. */
static inline void mpi_audit_call(const struct mpi_call *call)
{
    mpi_audit_collective(call, COLLECTIVE_UNKNOWN, COLLECTIVE_UNKNOWN, MPI_OP_NULL);
}

static inline int64_t mpi_audit_bytes(const struct coll_type *type, size_t count)
{
    return type != NULL ? (int64_t)(count * type->packed_bytes) : COLLECTIVE_UNKNOWN;
}

/* As MPI_Finalize begins: reports the requests and matched messages that are still there. */
void mpi_audit_finalize(const struct mpi *mpi);

#endif
