/* Agreeing on a context id.
 *
 * The seed shuffles the 65,536 ids. Each member reserves the first one that is free for it, and an
 * allreduce tells whether all picked the same. If not, they go on from the furthest pick. That
 * position only grows, so the search ends; and creations in other threads walk other shuffles, so
 * they seldom meet and cannot keep pushing each other along. */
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

/* Finds the furthest and the nearest of the members' positions. */
static bool compare_positions(struct mpi_call *call, const struct coll_team *team, int32_t tag,
                              int32_t position, int32_t *furthest, int32_t *nearest)
{
    int32_t extremes[2] = {position, -position};
    struct coll_buffer buffer = {extremes, 2, &mpi_datatype_find(MPI_INT32_T)->shape};
    struct coll_op max;
    mpi_check_op(call, MPI_MAX, MPI_INT32_T, &max);
    struct coll_schedule *schedule = coll_schedule_create(team, tag);
    coll_allreduce(schedule, buffer, extremes, max);
    bool ran = mpi_run_collective(call, schedule);
    *furthest = extremes[0];
    *nearest = -extremes[1];
    return ran;
}

bool mpi_context_agree(struct mpi_call *call, const struct coll_team *team, int32_t tag,
                       uint64_t seed, uint16_t *context)
{
    for (int32_t position = 0, furthest, nearest; position < CONTEXTS; position = furthest) {
        while (position < CONTEXTS && !try_reserve(call->mpi, context_at(seed, position))) {
            position++;
        }
        *context = context_at(seed, position);
        bool ran = compare_positions(call, team, tag, position, &furthest, &nearest);
        if (ran && furthest == nearest && position < CONTEXTS) {
            return true;
        }
        if (position < CONTEXTS) {
            mpi_context_unreserve(call->mpi, *context);
        }
        if (!ran) {
            return false;
        }
    }
    return mpi_fail(call, MPI_ERR_INTERN,
                    "none of the %d context ids is free on every member; free some communicators",
                    CONTEXTS - 1);
}
