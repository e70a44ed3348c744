#include <stdlib.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/mpi/comm.h"

/* ---- Sets of ranks. ---- */

struct mpi_members *mpi_members_create(int32_t size, int32_t *world_ranks)
{
    int32_t own = (int32_t)gate_place()->rank;
    struct mpi_members *members = memory_alloc(sizeof *members);
    *members = (struct mpi_members){1, size, MPI_UNDEFINED, world_ranks};
    if (world_ranks == NULL && own < size) {
        members->rank = own;
    }
    for (int32_t rank = 0; world_ranks != NULL && rank < size; rank++) {
        if (world_ranks[rank] == own) {
            members->rank = rank;
        }
    }
    return members;
}

void mpi_members_release(struct mpi_members *members)
{
    if (--members->users == 0) {
        free(members->world_ranks);
        free(members);
    }
}

/* ---- Groups. ---- */

void mpi_groups_init(struct mpi *mpi)
{
    struct object_table *table = &mpi->objects[OBJECT_GROUP];
    object_table_init(table, OBJECT_GROUP, sizeof(struct mpi_group));
    struct mpi_group *empty = object_create_predefined(table, MPI_GROUP_EMPTY, CALL_GROUP_EMPTY);
    empty->members = mpi_members_create(0, NULL);
}

static void release_group(void *object)
{
    mpi_members_release(((struct mpi_group *)object)->members);
}

void mpi_groups_fini(struct mpi *mpi)
{
    object_table_clear(&mpi->objects[OBJECT_GROUP], release_group);
}

/* The group becomes one more user of `members`, unless it `takes_over` from the caller. */
static MPI_Group group_create(struct mpi *mpi, struct mpi_members *members, bool takes_over)
{
    lock_acquire(&mpi->lock);
    struct mpi_group *group = object_create(&mpi->objects[OBJECT_GROUP]);
    group->members = members;
    members->users += !takes_over;
    lock_release(&mpi->lock);
    return group->object.handle;
}

bool mpi_check_group(struct mpi_call *call, const struct mpi_group *group, MPI_Group handle)
{
    if (group == NULL) {
        mpi_fail_handle(call, MPI_ERR_GROUP, "group", handle,
                        "a group that has been created and not freed");
    }
    return group != NULL;
}

int PMPI_Comm_group(MPI_Comm comm, MPI_Group *group)
{
    MPI_CALL(call, CALL_MPI_COMM_GROUP);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, group, true);
    if (mpi_begin(&call)) {
        *group = group_create(call.mpi, call.comm->members, false);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_group);

static bool check_subset(struct mpi_call *call, int32_t size, int n, const int ranks[])
{
    if (n < 0 || n > size) {
        return mpi_fail(call, MPI_ERR_ARG, "n is %d, but must be from 0 to %d, the group's size", n,
                        size);
    }
    bool *listed = memory_zeroed((size_t)size, sizeof *listed);
    bool valid = true;
    for (int i = 0; valid && i < n; i++) {
        if (ranks[i] < 0 || ranks[i] >= size) {
            valid = mpi_fail(call, MPI_ERR_RANK, "ranks[%d] is %d, but must be from 0 to %d", i,
                             ranks[i], size - 1);
        } else if (listed[ranks[i]]) {
            valid = mpi_fail(call, MPI_ERR_RANK,
                             "ranks[%d] is %d, but a rank may be listed only once", i, ranks[i]);
        } else {
            listed[ranks[i]] = true;
        }
    }
    free(listed);
    return valid;
}

static MPI_Group group_include(struct mpi *mpi, const struct mpi_members *from, int n,
                               const int ranks[])
{
    if (n == 0) {
        return MPI_GROUP_EMPTY;
    }
    int32_t *world_ranks = memory_zeroed((size_t)n, sizeof *world_ranks);
    for (int i = 0; i < n; i++) {
        world_ranks[i] = mpi_members_world_rank(from, ranks[i]);
    }
    return group_create(mpi, mpi_members_create(n, world_ranks), true);
}

int PMPI_Group_incl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
    MPI_CALL(call, CALL_MPI_GROUP_INCL);
    const struct mpi_group *from = mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record(&call, n);
    mpi_record_array(&call, ranks, from != NULL && n <= from->members->size ? n : 0);
    mpi_record_pointer(&call, newgroup, true);
    if (mpi_begin(&call) && mpi_check_group(&call, from, group) &&
        check_subset(&call, from->members->size, n, ranks)) {
        *newgroup = group_include(call.mpi, from->members, n, ranks);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_incl);

int PMPI_Group_size(MPI_Group group, int *size)
{
    MPI_CALL(call, CALL_MPI_GROUP_SIZE);
    const struct mpi_group *found = mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record_pointer(&call, size, true);
    if (mpi_begin(&call) && mpi_check_group(&call, found, group)) {
        *size = found->members->size;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_size);

int PMPI_Group_rank(MPI_Group group, int *rank)
{
    MPI_CALL(call, CALL_MPI_GROUP_RANK);
    const struct mpi_group *found = mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record_pointer(&call, rank, true);
    if (mpi_begin(&call) && mpi_check_group(&call, found, group)) {
        *rank = found->members->rank;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_rank);

int PMPI_Group_free(MPI_Group *group)
{
    MPI_CALL(call, CALL_MPI_GROUP_FREE);
    MPI_Group handle = group != NULL ? *group : MPI_GROUP_NULL;
    struct mpi_group *found = mpi_record_object(&call, OBJECT_GROUP, handle);
    mpi_record_pointer(&call, group, true);
    if (mpi_begin(&call) && group != NULL && mpi_check_group(&call, found, handle)) {
        if (handle != MPI_GROUP_EMPTY) {
            lock_acquire(&call.mpi->lock);
            release_group(found);
            object_destroy(&call.mpi->objects[OBJECT_GROUP], &found->object);
            lock_release(&call.mpi->lock);
        }
        *group = MPI_GROUP_NULL;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_free);
