/* Agreeing on a context id.
 *
 * The seed shuffles the 65,536 ids. Each member reserves the first one that is free for it, and an
 * allreduce tells whether all picked the same. If not, they go on from the furthest pick. That
 * position only grows, so the search ends; and creations in other threads walk other shuffles, so
 * they seldom meet and cannot keep pushing each other along. */
#include "engine/mpi/audit.h"
#include "engine/mpi/comm.h"
#include "engine/mpi/datatype.h"

enum {
    CONTEXTS = 1 << 16,
    ENGINE_CONTEXT = UINT16_MAX /* The engine's start-up messages use it. */
};

static uint16_t context_at(uint64_t seed, int32_t position)
{
    uint64_t odd_stride = seed >> 16 | 1;
    return (uint16_t)(seed + (uint64_t)position * odd_stride);
}

void mpi_context_unreserve(struct mpi *mpi, uint16_t context)
{
    lock_acquire(&mpi->lock);
    map_remove(&mpi->reserved_contexts, context);
    lock_release(&mpi->lock);
}

static bool try_reserve(struct mpi *mpi, uint16_t context)
{
    if (context == ENGINE_CONTEXT) {
        return false;
    }
    lock_acquire(&mpi->lock);
    bool reserved = map_get(&mpi->reserved_contexts, context) == NULL;
    if (reserved) {
        map_put(&mpi->reserved_contexts, context, mpi);
    }
    lock_release(&mpi->lock);
    if (reserved && pml_context_in_use(mpi->pml, context)) {
        mpi_context_unreserve(mpi, context);
        return false;
    }
    return reserved;
}

/* ---- The search. ---- */

struct search {
    struct mpi *mpi;
    uint64_t seed;
    int32_t position;
    int32_t extremes[2]; /* Once voted on: the furthest position, and minus the nearest. */
    mpi_context_agreed *agreed;
    void *argument;
};

static uint16_t pick_of(const struct search *search)
{
    return context_at(search->seed, search->position);
}

static void pick(struct search *search)
{
    while (search->position < CONTEXTS && !try_reserve(search->mpi, pick_of(search))) {
        search->position++;
    }
    search->extremes[0] = search->position;
    search->extremes[1] = -search->position;
}

static bool is_unanimous(const struct search *search)
{
    return search->extremes[0] == -search->extremes[1] && search->position < CONTEXTS;
}

/* Gives up the pick, and returns whether there are ids left to try. */
static bool move_on(struct search *search)
{
    if (search->position < CONTEXTS) {
        mpi_context_unreserve(search->mpi, pick_of(search));
    }
    search->position = search->extremes[0];
    return search->position < CONTEXTS;
}

static void keep_greater(const struct coll_op *op, const void *left, void *right, size_t count)
{
    (void)op;
    const int32_t *theirs = left;
    for (int32_t *own = right; count-- > 0; own++, theirs++) {
        *own = *theirs > *own ? *theirs : *own;
    }
}

void mpi_context_plan_vote(struct coll_schedule *schedule, int32_t numbers[2])
{
    struct coll_buffer buffer = {numbers, 2, &mpi_datatype_predefined(MPI_INT32_T)->shape};
    coll_allreduce(schedule, buffer, numbers, (struct coll_op){keep_greater, .commutative = true});
}

bool mpi_context_fail(struct mpi_call *call)
{
    return mpi_fail(call, MPI_ERR_INTERN,
                    "none of the %d context ids is free on every member; free some communicators",
                    CONTEXTS - 1);
}

static uint64_t seed_for_child(struct mpi_call *call)
{
    lock_acquire(&call->mpi->lock);
    uint64_t seed = hash_mix(hash_mix(0, call->comm->context), call->comm->children++);
    lock_release(&call->mpi->lock);
    return seed;
}

/* ---- Blocking. ---- */

bool mpi_context_agree_by(struct mpi_call *call, mpi_context_vote *vote, void *argument,
                          uint64_t seed, uint16_t *context)
{
    struct search search = {call->mpi, .seed = seed};
    bool voted;
    do {
        pick(&search);
        voted = vote(call, argument, search.extremes);
        if (voted && is_unanimous(&search)) {
            *context = pick_of(&search);
            return true;
        }
    } while (move_on(&search) && voted);
    return voted && mpi_context_fail(call);
}

struct electorate {
    const struct coll_team *team;
    int32_t tag;
};

static bool vote_in_team(struct mpi_call *call, void *argument, int32_t numbers[2])
{
    const struct electorate *electorate = argument;
    struct coll_schedule *schedule = coll_schedule_create(electorate->team, electorate->tag);
    mpi_context_plan_vote(schedule, numbers);
    return mpi_run_collective(call, schedule);
}

bool mpi_context_agree(struct mpi_call *call, const struct coll_team *team, int32_t tag,
                       uint64_t seed, uint16_t *context)
{
    return mpi_context_agree_by(call, vote_in_team, &(struct electorate){team, tag}, seed, context);
}

bool mpi_context_agree_on_child(struct mpi_call *call, int32_t tag, uint16_t *context)
{
    struct coll_team everyone = mpi_comm_everyone(call->comm);
    mpi_audit_call(call);
    return mpi_context_agree(call, &everyone, tag, seed_for_child(call), context);
}

/* ---- In the background. ---- */

static coll_continuation count_votes;

static void plan_round(struct coll_schedule *schedule, struct search *search)
{
    pick(search);
    mpi_context_plan_vote(schedule, search->extremes);
    coll_schedule_then(schedule, count_votes, search);
}

static enum hangar_status count_votes(struct coll_schedule *schedule, void *argument)
{
    struct search *search = argument;
    if (is_unanimous(search)) {
        search->agreed(search->mpi, search->argument, pick_of(search));
    } else if (move_on(search)) {
        plan_round(schedule, search);
    } else {
        return HANGAR_ERR_EXISTS;
    }
    return HANGAR_OK;
}

struct coll_schedule *mpi_context_plan_child(struct mpi_call *call, int32_t tag,
                                             mpi_context_agreed *agreed, void *argument)
{
    struct coll_team everyone = mpi_comm_everyone(call->comm);
    struct coll_schedule *schedule = coll_schedule_create(&everyone, tag);
    mpi_audit_call(call);
    struct search *search = coll_schedule_memory(schedule, sizeof *search);
    *search =
        (struct search){call->mpi, seed_for_child(call), .agreed = agreed, .argument = argument};
    plan_round(schedule, search);
    return schedule;
}
