#include "engine/mpi/comm.h"

#include <stdlib.h>

#include "engine/base/collective_tags.h"
#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/mpi/datatype.h"

enum {
    WORLD_CONTEXT,
    SELF_CONTEXT
};

/* ---- Life cycle. ---- */

static void comm_open(struct mpi *mpi, struct mpi_comm *comm, struct mpi_members *members,
                      uint16_t context, const char *name)
{
    comm->members = members;
    comm->context = context;
    comm->team.rank = members->rank;
    comm->team.size = members->size;
    comm->team.comm =
        pml_comm_open(mpi->pml, context, members->rank, members->size, members->world_ranks, name);
}

void mpi_comms_init(struct mpi *mpi)
{
    struct object_table *table = &mpi->objects[OBJECT_COMM];
    object_table_init(table, OBJECT_COMM, sizeof(struct mpi_comm));
    struct mpi_comm *world = object_create_predefined(table, MPI_COMM_WORLD, CALL_COMM_WORLD);
    struct mpi_comm *self = object_create_predefined(table, MPI_COMM_SELF, CALL_COMM_SELF);
    world->handler = MPI_ERRORS_ARE_FATAL;
    self->handler = MPI_ERRORS_ARE_FATAL;

    int32_t size = (int32_t)gate_place()->board->job.rank_count, rank = (int32_t)gate_place()->rank;
    comm_open(mpi, world, mpi_members_create(size, NULL), WORLD_CONTEXT, "MPI_COMM_WORLD");
    comm_open(mpi, self, mpi_members_create(1, memory_copy(&rank, sizeof rank)), SELF_CONTEXT,
              "MPI_COMM_SELF");
}

static void release_comm(void *object)
{
    mpi_members_release(((struct mpi_comm *)object)->members);
}

void mpi_comms_fini(struct mpi *mpi)
{
    object_table_clear(&mpi->objects[OBJECT_COMM], release_comm);
    map_clear(&mpi->reserved_contexts);
}

/* A child of the call's communicator, on a reserved context. It becomes one more user of `members`,
 * unless it `takes_over` from the caller. */
static MPI_Comm comm_create(struct mpi_call *call, struct mpi_members *members, bool takes_over,
                            uint16_t context)
{
    struct mpi *mpi = call->mpi;
    lock_acquire(&mpi->lock);
    struct mpi_comm *comm = object_create(&mpi->objects[OBJECT_COMM]);
    comm->handler = call->comm->handler;
    members->users += !takes_over;
    lock_release(&mpi->lock);
    comm_open(mpi, comm, members, context, call_name(call->kind));
    mpi_context_unreserve(mpi, context);
    return comm->object.handle;
}

/* Among all ranks of the call's communicator. */
static bool agree_on_context(struct mpi_call *call, int32_t tag, uint16_t *context)
{
    lock_acquire(&call->mpi->lock);
    uint64_t seed = hash_mix(hash_mix(0, call->comm->context), call->comm->children++);
    lock_release(&call->mpi->lock);
    return mpi_context_agree(call, &call->comm->team, tag, seed, context);
}

int PMPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_COMM_DUP);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, newcomm, true);
    uint16_t context;
    if (mpi_begin(&call) && agree_on_context(&call, TAG_COMM_DUP, &context)) {
        *newcomm = comm_create(&call, call.comm->members, false, context);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_dup);

static bool check_not_predefined(struct mpi_call *call)
{
    return (call->comm_handle != MPI_COMM_WORLD && call->comm_handle != MPI_COMM_SELF) ||
           mpi_fail_handle(call, MPI_ERR_COMM, "comm", call->comm_handle,
                           "a communicator that the program created");
}

int PMPI_Comm_free(MPI_Comm *comm)
{
    MPI_CALL(call, CALL_MPI_COMM_FREE);
    mpi_record_comm(&call, comm != NULL ? *comm : MPI_COMM_NULL);
    mpi_record_pointer(&call, comm, true);
    if (mpi_begin(&call) && comm != NULL && check_not_predefined(&call)) {
        pml_comm_close(call.comm->team.comm);
        lock_acquire(&call.mpi->lock);
        release_comm(call.comm);
        object_destroy(&call.mpi->objects[OBJECT_COMM], &call.comm->object);
        lock_release(&call.mpi->lock);
        *comm = MPI_COMM_NULL;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_free);

/* ---- Splitting. ---- */

struct split_entry {
    int color, key, rank;
};

static int compare_entries(const void *left, const void *right)
{
    const struct split_entry *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : a->rank - b->rank;
}

/* Overwrites `entries`, which are in rank order. */
static struct mpi_members *members_of_color(const struct mpi_members *parent,
                                            struct split_entry *entries, int color)
{
    size_t size = 0;
    for (int32_t rank = 0; rank < parent->size; rank++) {
        if (entries[rank].color == color) {
            entries[size++] = (struct split_entry){color, entries[rank].key, rank};
        }
    }
    qsort(entries, size, sizeof *entries, compare_entries);
    int32_t *world_ranks = memory_zeroed(size, sizeof *world_ranks);
    for (size_t i = 0; i < size; i++) {
        world_ranks[i] = mpi_members_world_rank(parent, entries[i].rank);
    }
    return mpi_members_create((int32_t)size, world_ranks);
}

static bool gather_entries(struct mpi_call *call, struct split_entry own,
                           struct split_entry *entries)
{
    const struct coll_type *bytes = &mpi_datatype_find(MPI_BYTE)->shape;
    struct coll_schedule *schedule = coll_schedule_create(&call->comm->team, TAG_COMM_SPLIT);
    coll_allgather(schedule, (struct coll_buffer){&own, sizeof own, bytes},
                   (struct coll_blocks){.base = entries, .type = bytes, .count = sizeof own});
    return mpi_run_collective(call, schedule);
}

/* The parts have no rank in common, so they share one context. */
static void split(struct mpi_call *call, int color, int key, MPI_Comm *newcomm)
{
    const struct mpi_members *parent = call->comm->members;
    struct split_entry *entries = memory_zeroed((size_t)parent->size, sizeof *entries);
    uint16_t context;
    if (gather_entries(call, (struct split_entry){color, key, parent->rank}, entries) &&
        agree_on_context(call, TAG_COMM_SPLIT, &context)) {
        if (color == MPI_UNDEFINED) {
            mpi_context_unreserve(call->mpi, context);
            *newcomm = MPI_COMM_NULL;
        } else {
            *newcomm = comm_create(call, members_of_color(parent, entries, color), true, context);
        }
    }
    free(entries);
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
        split(&call, color, key, newcomm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_split);

/* ---- From a group. ---- */

/* Finds each member's rank in the call's communicator. */
static bool translate_members(struct mpi_call *call, const struct mpi_members *members,
                              int32_t *comm_ranks)
{
    const struct mpi_members *parent = call->comm->members;
    struct map places = {0};
    for (int32_t rank = 0; parent->world_ranks != NULL && rank < parent->size; rank++) {
        map_put(&places, (uint64_t)parent->world_ranks[rank], &parent->world_ranks[rank]);
    }
    bool valid = true;
    for (int32_t i = 0; valid && i < members->size; i++) {
        int32_t world_rank = mpi_members_world_rank(members, i);
        const int32_t *place = map_get(&places, (uint64_t)world_rank);
        comm_ranks[i] = place != NULL ? (int32_t)(place - parent->world_ranks) : world_rank;
        if (parent->world_ranks != NULL && place == NULL) {
            valid =
                mpi_fail(call, MPI_ERR_GROUP,
                         "group holds rank %d of MPI_COMM_WORLD, which is not in comm", world_rank);
        }
    }
    map_clear(&places);
    return valid;
}

static void create_from_group(struct mpi_call *call, struct mpi_members *members, int tag,
                              MPI_Comm *newcomm)
{
    int32_t *comm_ranks = memory_zeroed((size_t)members->size, sizeof *comm_ranks);
    struct coll_team team = {call->comm->team.comm, members->rank, members->size, comm_ranks};
    int32_t own_tag = TAG_FIRST_CREATE_GROUP - tag % (INT32_MAX + TAG_FIRST_CREATE_GROUP);
    uint64_t seed = hash_mix(hash_mix(1, call->comm->context), (uint64_t)tag);
    uint16_t context;
    if (translate_members(call, members, comm_ranks)) {
        if (members->rank == MPI_UNDEFINED) {
            *newcomm = MPI_COMM_NULL;
        } else if (mpi_context_agree(call, &team, own_tag, seed, &context)) {
            *newcomm = comm_create(call, members, false, context);
        }
    }
    free(comm_ranks);
}

int PMPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_COMM_CREATE_GROUP);
    mpi_record_comm(&call, comm);
    const struct mpi_group *found = mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record(&call, tag);
    mpi_record_pointer(&call, newcomm, true);
    if (mpi_begin(&call) && mpi_check_group(&call, found, group) &&
        mpi_check_tag(&call, "tag", tag)) {
        create_from_group(&call, found->members, tag, newcomm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_create_group);

/* ---- Properties. ---- */

bool mpi_check_rank(struct mpi_call *call, int error, const char *name, int rank,
                    const char *others)
{
    int32_t size = call->comm->team.size;
    return (rank >= 0 && rank < size) ||
           mpi_fail(call, error, "%s is %d, but must be a rank from 0 to %d%s", name, rank,
                    size - 1, others);
}

int PMPI_Comm_rank(MPI_Comm comm, int *rank)
{
    MPI_CALL(call, CALL_MPI_COMM_RANK);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, rank, true);
    if (mpi_begin(&call)) {
        *rank = call.comm->team.rank;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_rank);

int PMPI_Comm_size(MPI_Comm comm, int *size)
{
    MPI_CALL(call, CALL_MPI_COMM_SIZE);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, size, true);
    if (mpi_begin(&call)) {
        *size = call.comm->team.size;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_size);

static bool check_handler(struct mpi_call *call, MPI_Errhandler handler)
{
    return handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_RETURN ||
           handler == MPI_ERRORS_ABORT ||
           mpi_fail_handle(call, MPI_ERR_ARG, "errhandler", handler,
                           "MPI_ERRORS_ARE_FATAL, MPI_ERRORS_ABORT or MPI_ERRORS_RETURN");
}

int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler)
{
    MPI_CALL(call, CALL_MPI_COMM_SET_ERRHANDLER);
    mpi_record_comm(&call, comm);
    mpi_record(&call, errhandler);
    if (mpi_begin(&call) && check_handler(&call, errhandler)) {
        lock_acquire(&call.mpi->lock);
        call.comm->handler = errhandler;
        lock_release(&call.mpi->lock);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_set_errhandler);
