/* Groups and communicators. */
#ifndef HANGAR_MPI_COMM_H
#define HANGAR_MPI_COMM_H

#include "engine/coll/coll.h"
#include "engine/mpi/call.h"

/* An ordered set of ranks, which groups and communicators share. Only `users` ever changes. */
struct mpi_members {
    ATOMIC(uint32_t) users;
    int32_t size;
    int32_t rank;         /* This rank's place, or MPI_UNDEFINED. */
    int32_t *world_ranks; /* NULL stands for 0 to size - 1. */
};

struct mpi_group {
    struct object object;
    struct mpi_members *members;
};

/* An inter-communicator is one PML communicator that holds both groups, the one with the lower
 * first world rank first. */
struct mpi_comm {
    struct object object;
    struct mpi_members *members;
    struct mpi_members *remote; /* NULL unless it is an inter-communicator. */
    struct coll_team team;      /* Its `comm` is NULL until it has a context. */
    uint16_t context;
    uint32_t site;                 /* Of the call that created it. */
    struct mpi_topology *topology; /* May be NULL. */
    struct collective_log *log;    /* May be NULL. */

    /* Under the handle lock. */
    MPI_Errhandler handler;
    uint32_t nonblocking_collectives, children;
    struct mpi_attribute *attributes;
    ATOMIC(size_t) attribute_count;
};

/* How many ranks its messages can name. */
static inline int32_t mpi_comm_peers(const struct mpi_comm *comm)
{
    return comm->remote != NULL ? comm->team.remote_size : comm->team.size;
}

/* Both of its groups as one. */
static inline struct coll_team mpi_comm_everyone(const struct mpi_comm *comm)
{
    const struct coll_team *team = &comm->team;
    return (struct coll_team){team->comm, team->first + team->rank,
                              .size = team->size + team->remote_size};
}

/* ---- Groups. ---- */

/* Takes over `world_ranks`. The caller is the first user. */
struct mpi_members *mpi_members_create(int32_t size, int32_t *world_ranks);
struct mpi_members *mpi_members_hold(struct mpi_members *members);

/* `members` may be NULL. */
void mpi_members_release(struct mpi_members *members);

static inline int32_t mpi_members_world_rank(const struct mpi_members *members, int32_t rank)
{
    return members->world_ranks != NULL ? members->world_ranks[rank] : rank;
}

/* For each rank of `from`, its rank in `to` or MPI_UNDEFINED. The caller frees the array. */
int32_t *mpi_members_translate(const struct mpi_members *from, const struct mpi_members *to);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int mpi_members_compare(const struct mpi_members *a, const struct mpi_members *b);

void mpi_groups_init(struct mpi *mpi);

/* Takes over from one user of `members`. */
MPI_Group mpi_group_publish(const struct mpi_call *call, struct mpi_members *members);

/* The group's members, or NULL after an error. */
struct mpi_members *mpi_check_group(struct mpi_call *call, const char *name, MPI_Group handle);

/* ---- Communicators. ---- */

void mpi_comms_init(struct mpi *mpi);

/* A child of the call's communicator, on a reserved context. It takes over from one user of
 * `members`, and of `remote` if there is one. */
struct mpi_comm *mpi_comm_create(struct mpi_call *call, struct mpi_members *members,
                                 struct mpi_members *remote, uint16_t context);

/* Collective over the call's communicator: as MPI_Comm_split, but with the messages' tag given. The
 * result is NULL for a rank that is left out, and after an error. `newcomm` gets its handle. */
struct mpi_comm *mpi_comm_split(struct mpi_call *call, int32_t tag, int color, int key,
                                MPI_Comm *newcomm);

/* Each rank of either group gives two ints, and gets everyone's. The caller frees those; NULL after
 * an error. */
struct mpi_pair {
    int first, second, rank;
};
struct mpi_pair *mpi_comm_gather_pairs(struct mpi_call *call, int32_t tag, int first, int second);

/* The next tag for a non-blocking collective. */
int32_t mpi_comm_next_tag(struct mpi_call *call);

bool mpi_check_intra(struct mpi_call *call);

/* Each stops at the first callback that fails. */
bool mpi_attributes_copy(struct mpi_call *call, struct mpi_comm *to);
bool mpi_attributes_delete(struct mpi_call *call, struct mpi_comm *comm);

/* Checks a rank that the call's communicator can name. `others` lists the constants that are
 * allowed too. */
bool mpi_check_rank(struct mpi_call *call, int error, const char *name, int rank,
                    const char *others);

/* Runs a blocking collective of the call, and frees the schedule. */
bool mpi_run_collective(struct mpi_call *call, struct coll_schedule *schedule);

/* ---- Context ids. ---- */

/* Finds the greatest of each of two numbers over all who take part. */
typedef bool mpi_context_vote(struct mpi_call *call, void *argument, int32_t numbers[2]);

/* Collective: finds a context that no member uses, and reserves it here. Every member
 * passes the same `seed`, which should differ between creations that may run at once. */
bool mpi_context_agree_by(struct mpi_call *call, mpi_context_vote *vote, void *argument,
                          uint64_t seed, uint16_t *context);

/* The same, by an allreduce over `team`. */
bool mpi_context_agree(struct mpi_call *call, const struct coll_team *team, int32_t tag,
                       uint64_t seed, uint16_t *context);

/* The same, among both groups of the call's communicator. */
bool mpi_context_agree_on_child(struct mpi_call *call, int32_t tag, uint16_t *context);

/* The same again, but as a schedule, which calls `agreed` as its last step. It ends in
 * HANGAR_ERR_EXISTS if no context is free. */
typedef void mpi_context_agreed(struct mpi *mpi, void *argument, uint16_t context);
struct coll_schedule *mpi_context_plan_child(struct mpi_call *call, int32_t tag,
                                             mpi_context_agreed *agreed, void *argument);

/* Appends the allreduce of a vote. */
void mpi_context_plan_vote(struct coll_schedule *schedule, int32_t numbers[2]);

bool mpi_context_fail(struct mpi_call *call);

/* Once the PML has the context, or it is not wanted. */
void mpi_context_unreserve(struct mpi *mpi, uint16_t context);

#endif
