/* What the collective calls share. Each has a function that records and checks its arguments and
 * returns a schedule, or NULL after an error. The blocking and the non-blocking form differ only in
 * how they end. Arguments that mean nothing on this rank may be garbage, so are never recorded. */
#ifndef HANGAR_MPI_COLLECTIVE_H
#define HANGAR_MPI_COLLECTIVE_H

#include "engine/base/collective_tags.h"
#include "engine/mpi/comm.h"
#include "engine/mpi/datatype.h"

/* For a non-blocking form, in place of the operation's own tag. */
enum {
    NEXT_NONBLOCKING_TAG = 0
};

struct coll_schedule *mpi_schedule_create(struct mpi_call *call, int32_t tag);

int mpi_end_blocking(struct mpi_call *call, struct coll_schedule *schedule);
int mpi_end_nonblocking(struct mpi_call *call, struct coll_schedule *schedule,
                        MPI_Request *request);

static inline const struct coll_operations *mpi_operations(const struct mpi_call *call)
{
    return coll_operations_of(&call->comm->team);
}

/* What this rank does in a rooted operation. In an intra-communicator the root is a leaf too; in an
 * inter-communicator the rest of the root's group is neither. */
struct mpi_role {
    bool root, leaf;
};

/* Records the communicator and the root. */
struct mpi_role mpi_record_root(struct mpi_call *call, MPI_Comm comm, int root);
bool mpi_check_root(struct mpi_call *call, int root);

static inline bool mpi_allows_in_place(const struct mpi_call *call)
{
    return call->comm == NULL || call->comm->remote == NULL;
}

/* Checks `length` counts, and adds them up. */
bool mpi_check_counts(struct mpi_call *call, const char *name, const int *counts, int length,
                      size_t *total);

bool mpi_check_apart(struct mpi_call *call, const void *sendbuf, const void *recvbuf, size_t count);

#endif
