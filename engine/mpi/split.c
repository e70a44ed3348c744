/* Communicators made of some of another's ranks. */
#include <stdlib.h>

#include "engine/base/collective_tags.h"
#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/mpi/comm.h"
#include "engine/mpi/info.h"

struct mpi_pair *mpi_comm_gather_pairs(struct mpi_call *call, int32_t tag, int first, int second)
{
    struct coll_team everyone = mpi_comm_everyone(call->comm);
    struct mpi_pair own = {first, second, call->comm->team.rank};
    struct mpi_pair *pairs = memory_zeroed((size_t)everyone.size, sizeof *pairs);
    struct coll_schedule *schedule = coll_schedule_create(&everyone, tag);
    coll_allgather(schedule, (struct coll_buffer){&own, sizeof own, &coll_byte},
                   (struct coll_blocks){.base = pairs, .type = &coll_byte, .count = sizeof own});
    if (!mpi_run_collective(call, schedule)) {
        free(pairs);
        return NULL;
    }
    return pairs;
}

/* ---- By colour and key, which are a pair's first and second. ---- */

static int compare_keys(const void *left, const void *right)
{
    const struct mpi_pair *a = left, *b = right;
    return a->second != b->second ? (a->second < b->second ? -1 : 1) : a->rank - b->rank;
}

/* Overwrites `pairs`, which are in rank order. */
static struct mpi_members *members_of_color(const struct mpi_members *parent,
                                            struct mpi_pair *pairs, int color)
{
    size_t size = 0;
    for (int32_t rank = 0; rank < parent->size; rank++) {
        if (pairs[rank].first == color) {
            pairs[size++] = (struct mpi_pair){color, pairs[rank].second, rank};
        }
    }
    qsort(pairs, size, sizeof *pairs, compare_keys);
    int32_t *world_ranks = memory_zeroed(size, sizeof *world_ranks);
    for (size_t i = 0; i < size; i++) {
        world_ranks[i] = mpi_members_world_rank(parent, pairs[i].rank);
    }
    return mpi_members_create((int32_t)size, world_ranks);
}

/* An inter-communicator's part needs members in both groups. */
static struct mpi_comm *create_part(struct mpi_call *call, struct mpi_pair *pairs, int color,
                                    uint16_t context)
{
    const struct mpi_comm *parent = call->comm;
    struct mpi_members *remote =
        parent->remote != NULL
            ? members_of_color(parent->remote, pairs + parent->team.remote_first, color)
            : NULL;
    if (color == MPI_UNDEFINED || (remote != NULL && remote->size == 0)) {
        mpi_members_release(remote);
        mpi_context_unreserve(call->mpi, context);
        return NULL;
    }
    return mpi_comm_create(call,
                           members_of_color(parent->members, pairs + parent->team.first, color),
                           remote, context);
}

/* The parts have no rank in common, so they share one context. */
struct mpi_comm *mpi_comm_split(struct mpi_call *call, int32_t tag, int color, int key,
                                MPI_Comm *newcomm)
{
    struct mpi_pair *pairs = mpi_comm_gather_pairs(call, tag, color, key);
    struct mpi_comm *part = NULL;
    uint16_t context;
    if (pairs != NULL && mpi_context_agree_on_child(call, tag, &context)) {
        part = create_part(call, pairs, color, context);
        *newcomm = part != NULL ? part->object.handle : MPI_COMM_NULL;
    }
    free(pairs);
    return part;
}

static bool check_color(struct mpi_call *call, int color)
{
    return color >= 0 || color == MPI_UNDEFINED ||
           mpi_fail(call, MPI_ERR_ARG, "color is %d, but must be 0 or more, or MPI_UNDEFINED",
                    color);
}

int PMPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_COMM_SPLIT);
    mpi_record_comm(&call, comm);
    mpi_record(&call, color);
    mpi_record(&call, key);
    mpi_record_pointer(&call, newcomm, true);
    if (mpi_begin(&call) && check_color(&call, color)) {
        mpi_comm_split(&call, TAG_COMM_SPLIT, color, key, newcomm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_split);

static bool check_split_type(struct mpi_call *call, int split_type)
{
    return split_type == MPI_COMM_TYPE_SHARED || split_type == MPI_UNDEFINED ||
           mpi_fail(call, MPI_ERR_ARG,
                    "split_type is %d, but must be MPI_COMM_TYPE_SHARED or MPI_UNDEFINED",
                    split_type);
}

int PMPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_COMM_SPLIT_TYPE);
    mpi_record_comm(&call, comm);
    mpi_record(&call, split_type);
    mpi_record(&call, key);
    mpi_record_object(&call, OBJECT_INFO, info);
    mpi_record_pointer(&call, newcomm, true);
    if (mpi_begin(&call) && check_split_type(&call, split_type) && mpi_check_hints(&call, info)) {
        int host = (int)board_rank(gate_place()->board, gate_place()->rank)->host;
        mpi_comm_split(&call, TAG_COMM_SPLIT_TYPE,
                       split_type == MPI_UNDEFINED ? MPI_UNDEFINED : host, key, newcomm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_split_type);

/* ---- From a group. ---- */

/* Each member's rank in the call's communicator, in memory that lasts as long as the call. NULL
 * after an error. */
static const int32_t *check_subgroup(struct mpi_call *call, const struct mpi_members *members)
{
    int32_t *comm_ranks = call->scratch[0] = mpi_members_translate(members, call->comm->members);
    for (int32_t i = 0; i < members->size; i++) {
        if (comm_ranks[i] == MPI_UNDEFINED) {
            mpi_fail(call, MPI_ERR_GROUP,
                     "group holds rank %d of MPI_COMM_WORLD, which is not in comm",
                     mpi_members_world_rank(members, i));
            return NULL;
        }
    }
    return comm_ranks;
}

/* Ranks of an intra-communicator may pass different groups, which the first member tells apart. */
int PMPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_COMM_CREATE);
    mpi_record_comm(&call, comm);
    mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record_pointer(&call, newcomm, true);
    const struct mpi_members *members =
        mpi_begin(&call) ? mpi_check_group(&call, "group", group) : NULL;
    if (members != NULL && check_subgroup(&call, members) != NULL) {
        int color = members->rank == MPI_UNDEFINED ? MPI_UNDEFINED
                    : call.comm->remote != NULL    ? 0
                                                   : mpi_members_world_rank(members, 0);
        mpi_comm_split(&call, TAG_COMM_CREATE, color, members->rank, newcomm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_create);

static void create_from_group(struct mpi_call *call, struct mpi_members *members, int tag,
                              MPI_Comm *newcomm)
{
    struct coll_team team = {call->comm->team.comm, members->rank, members->size,
                             .comm_ranks = check_subgroup(call, members)};
    int32_t own_tag = TAG_FIRST_CREATE_GROUP - tag % (INT32_MAX + TAG_FIRST_CREATE_GROUP);
    uint64_t seed = hash_mix(hash_mix(1, call->comm->context), (uint64_t)tag);
    uint16_t context;
    if (team.comm_ranks == NULL) {
        return;
    }
    if (members->rank == MPI_UNDEFINED) {
        *newcomm = MPI_COMM_NULL;
    } else if (mpi_context_agree(call, &team, own_tag, seed, &context)) {
        *newcomm = mpi_comm_create(call, mpi_members_hold(members), NULL, context)->object.handle;
    }
}

int PMPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_COMM_CREATE_GROUP);
    mpi_record_comm(&call, comm);
    mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record(&call, tag);
    mpi_record_pointer(&call, newcomm, true);
    struct mpi_members *members = mpi_begin(&call) ? mpi_check_group(&call, "group", group) : NULL;
    if (members != NULL && mpi_check_intra(&call) && mpi_check_tag(&call, "tag", tag)) {
        create_from_group(&call, members, tag, newcomm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_create_group);
