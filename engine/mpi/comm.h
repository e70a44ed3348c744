/* Groups and communicators. */
#ifndef HANGAR_MPI_COMM_H
#define HANGAR_MPI_COMM_H

#include "engine/coll/coll.h"
#include "engine/mpi/call.h"

/* An ordered set of ranks, which groups and communicators share. Only `users` ever changes, under
 * the handle lock. */
struct mpi_members {
    uint32_t users;
    int32_t size;
    int32_t rank;         /* This rank's place, or MPI_UNDEFINED. */
    int32_t *world_ranks; /* NULL stands for 0 to size - 1. */
};

struct mpi_group {
    struct object object;
    struct mpi_members *members;
};

struct mpi_comm {
    struct object object;
    struct mpi_members *members;
    struct coll_team team;
    uint16_t context;

    /* Under the handle lock. */
    MPI_Errhandler handler;
    uint32_t nonblocking_collectives, children;
};

/* Takes over `world_ranks`. The caller is the first user. */
struct mpi_members *mpi_members_create(int32_t size, int32_t *world_ranks);
void mpi_members_release(struct mpi_members *members);

static inline int32_t mpi_members_world_rank(const struct mpi_members *members, int32_t rank)
{
    return members->world_ranks != NULL ? members->world_ranks[rank] : rank;
}

void mpi_groups_init(struct mpi *mpi);
void mpi_groups_fini(struct mpi *mpi);
bool mpi_check_group(struct mpi_call *call, const struct mpi_group *group, MPI_Group handle);

void mpi_comms_init(struct mpi *mpi);
void mpi_comms_fini(struct mpi *mpi);

/* Checks a rank of the call's communicator. `others` lists the constants that are allowed too. */
bool mpi_check_rank(struct mpi_call *call, int error, const char *name, int rank,
                    const char *others);

/* Runs a blocking collective of the call, and frees the schedule. */
bool mpi_run_collective(struct mpi_call *call, struct coll_schedule *schedule);

/* ---- Context ids. ---- */

/* Collective over `team`: finds a context that no member uses, and reserves it here. Every member
 * passes the same `seed`, which should differ between creations that may run at once. */
bool mpi_context_agree(struct mpi_call *call, const struct coll_team *team, int32_t tag,
                       uint64_t seed, uint16_t *context);

/* Once the PML has the context, or it is not wanted. */
void mpi_context_unreserve(struct mpi *mpi, uint16_t context);

#endif
