#include <limits.h>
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

struct mpi_members *mpi_members_hold(struct mpi_members *members)
{
    members->users++;
    return members;
}

void mpi_members_release(struct mpi_members *members)
{
    if (members != NULL && --members->users == 0) {
        free(members->world_ranks);
        free(members);
    }
}

int32_t *mpi_members_translate(const struct mpi_members *from, const struct mpi_members *to)
{
    struct map places = {0};
    for (int32_t rank = 0; to->world_ranks != NULL && rank < to->size; rank++) {
        map_put(&places, (uint64_t)to->world_ranks[rank], &to->world_ranks[rank]);
    }
    int32_t *ranks = memory_zeroed((size_t)from->size, sizeof *ranks);
    for (int32_t i = 0; i < from->size; i++) {
        int32_t world_rank = mpi_members_world_rank(from, i);
        const int32_t *place = map_get(&places, (uint64_t)world_rank);
        if (to->world_ranks == NULL) {
            ranks[i] = world_rank < to->size ? world_rank : MPI_UNDEFINED;
        } else {
            ranks[i] = place != NULL ? (int32_t)(place - to->world_ranks) : MPI_UNDEFINED;
        }
    }
    map_clear(&places);
    return ranks;
}

int mpi_members_compare(const struct mpi_members *a, const struct mpi_members *b)
{
    int32_t *ranks = mpi_members_translate(a, b);
    int result = a->size == b->size ? MPI_IDENT : MPI_UNEQUAL;
    for (int32_t i = 0; result != MPI_UNEQUAL && i < a->size; i++) {
        result = ranks[i] == MPI_UNDEFINED ? MPI_UNEQUAL : ranks[i] != i ? MPI_SIMILAR : result;
    }
    free(ranks);
    return result;
}

/* ---- Groups. ---- */

static void release_group(void *object)
{
    mpi_members_release(((struct mpi_group *)object)->members);
}

const struct object_class mpi_group_class = {
    .bytes = sizeof(struct mpi_group),
    .release = release_group,
    .null_handle = MPI_GROUP_NULL,
    .handle_bits = 0x88000000,
    .error = MPI_ERR_GROUP,
    .plural = "groups",
    .expected = "a group that has been created and not freed",
};

void mpi_groups_init(struct mpi *mpi)
{
    struct mpi_group *empty =
        object_create_predefined(&mpi->objects[OBJECT_GROUP], MPI_GROUP_EMPTY, CALL_GROUP_EMPTY);
    empty->members = mpi_members_create(0, NULL);
}

MPI_Group mpi_group_publish(const struct mpi_call *call, struct mpi_members *members)
{
    if (members->size == 0) {
        mpi_members_release(members);
        return MPI_GROUP_EMPTY;
    }
    struct mpi_group *group = mpi_object_create(call, OBJECT_GROUP);
    group->members = members;
    return group->object.handle;
}

struct mpi_members *mpi_check_group(struct mpi_call *call, const char *name, MPI_Group handle)
{
    const struct mpi_group *group = mpi_check_object(call, OBJECT_GROUP, name, handle);
    return group != NULL ? group->members : NULL;
}

/* NULL after an error. */
static const struct mpi_members *begin_on_group(struct mpi_call *call, MPI_Group group)
{
    return mpi_begin(call) ? mpi_check_group(call, "group", group) : NULL;
}

static bool begin_on_two(struct mpi_call *call, MPI_Group group, MPI_Group other,
                         const struct mpi_members *members[2])
{
    members[0] = begin_on_group(call, group);
    members[1] = members[0] != NULL ? mpi_check_group(call, "other_group", other) : NULL;
    return members[1] != NULL;
}

int PMPI_Comm_group(MPI_Comm comm, MPI_Group *group)
{
    MPI_CALL(call, CALL_MPI_COMM_GROUP);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, group, true);
    if (mpi_begin(&call)) {
        *group = mpi_group_publish(&call, mpi_members_hold(call.comm->members));
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_group);

int PMPI_Group_size(MPI_Group group, int *size)
{
    MPI_CALL(call, CALL_MPI_GROUP_SIZE);
    mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record_pointer(&call, size, true);
    const struct mpi_members *members = begin_on_group(&call, group);
    if (members != NULL) {
        *size = members->size;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_size);

int PMPI_Group_rank(MPI_Group group, int *rank)
{
    MPI_CALL(call, CALL_MPI_GROUP_RANK);
    mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record_pointer(&call, rank, true);
    const struct mpi_members *members = begin_on_group(&call, group);
    if (members != NULL) {
        *rank = members->rank;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_rank);

int PMPI_Group_free(MPI_Group *group)
{
    MPI_CALL(call, CALL_MPI_GROUP_FREE);
    MPI_Group handle = mpi_record_handle_at(&call, OBJECT_GROUP, group);
    if (begin_on_group(&call, handle) != NULL) {
        if (handle != MPI_GROUP_EMPTY) {
            mpi_object_destroy(&call, OBJECT_GROUP, &handle);
        }
        *group = MPI_GROUP_NULL;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_free);

int PMPI_Group_compare(MPI_Group group, MPI_Group other_group, int *result)
{
    MPI_CALL(call, CALL_MPI_GROUP_COMPARE);
    mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record_object(&call, OBJECT_GROUP, other_group);
    mpi_record_pointer(&call, result, true);
    const struct mpi_members *members[2];
    if (begin_on_two(&call, group, other_group, members)) {
        *result = mpi_members_compare(members[0], members[1]);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_compare);

static void translate_ranks(struct mpi_call *call, const struct mpi_members *const members[2],
                            int n, const int *ranks, int *translated)
{
    int32_t *all = mpi_members_translate(members[0], members[1]);
    for (int i = 0; i < n; i++) {
        if (ranks[i] != MPI_PROC_NULL &&
            !mpi_check_range(call, MPI_ERR_RANK, "a rank", ranks[i], 0, members[0]->size - 1)) {
            break;
        }
        translated[i] = ranks[i] != MPI_PROC_NULL ? all[ranks[i]] : MPI_PROC_NULL;
    }
    free(all);
}

int PMPI_Group_translate_ranks(MPI_Group group, int n, const int ranks[], MPI_Group other_group,
                               int other_ranks[])
{
    MPI_CALL(call, CALL_MPI_GROUP_TRANSLATE_RANKS);
    mpi_record_object(&call, OBJECT_GROUP, group);
    mpi_record(&call, n);
    mpi_record_array(&call, ranks, n);
    mpi_record_object(&call, OBJECT_GROUP, other_group);
    mpi_record_pointer(&call, other_ranks, n > 0);
    const struct mpi_members *members[2];
    if (begin_on_two(&call, group, other_group, members) &&
        mpi_check_range(&call, MPI_ERR_ARG, "n", n, 0, INT_MAX)) {
        translate_ranks(&call, members, n, ranks, other_ranks);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_translate_ranks);

/* ---- Subsets. ---- */

/* Distinct ranks of a group, in the order in which they were listed. */
struct selection {
    const struct mpi_members *from;
    bool *listed;
    int32_t *world_ranks;
    int32_t count;
};

static struct selection selection_create(struct mpi_call *call, const struct mpi_members *from)
{
    call->scratch[0] = memory_zeroed((size_t)from->size, sizeof(bool));
    call->scratch[1] = memory_zeroed((size_t)from->size, sizeof(int32_t));
    return (struct selection){from, call->scratch[0], call->scratch[1], 0};
}

static bool select_rank(struct mpi_call *call, struct selection *selection, const char *name,
                        int index, long rank)
{
    if (rank < 0 || rank >= selection->from->size) {
        return mpi_fail(call, MPI_ERR_RANK, "%s[%d] gives rank %ld, but ranks are from 0 to %d",
                        name, index, rank, selection->from->size - 1);
    }
    if (selection->listed[rank]) {
        return mpi_fail(call, MPI_ERR_RANK,
                        "%s[%d] gives rank %ld, but a rank may be listed only once", name, index,
                        rank);
    }
    selection->listed[rank] = true;
    selection->world_ranks[selection->count++] =
        mpi_members_world_rank(selection->from, (int32_t)rank);
    return true;
}

static bool select_range(struct mpi_call *call, struct selection *selection, int index,
                         const int range[3])
{
    long distance = (long)range[1] - range[0];
    if (range[2] == 0 || distance * range[2] < 0) {
        return mpi_fail(call, MPI_ERR_ARG,
                        "ranges[%d] has a stride of %d, which does not lead from %d to %d", index,
                        range[2], range[0], range[1]);
    }
    bool valid = true;
    for (long step = 0; valid && step <= distance / range[2]; step++) {
        valid = select_rank(call, selection, "ranges", index, range[0] + step * range[2]);
    }
    return valid;
}

static MPI_Group publish_selection(struct mpi_call *call, struct selection selection,
                                   bool excluding)
{
    if (excluding) {
        selection.count = 0;
        for (int32_t rank = 0; rank < selection.from->size; rank++) {
            if (!selection.listed[rank]) {
                selection.world_ranks[selection.count++] =
                    mpi_members_world_rank(selection.from, rank);
            }
        }
    }
    call->scratch[1] = NULL;
    return mpi_group_publish(call, mpi_members_create(selection.count, selection.world_ranks));
}

/* `width` is 1 for a list of ranks, and 3 for one of ranges. */
static void create_subset(struct mpi_call *call, MPI_Group group, int n, const int *list, int width,
                          bool excluding, MPI_Group *newgroup)
{
    const struct mpi_group *found = mpi_record_object(call, OBJECT_GROUP, group);
    mpi_record(call, n);
    mpi_record_array(call, list,
                     found != NULL && n > 0 && n <= found->members->size ? n * width : 0);
    mpi_record_pointer(call, newgroup, true);
    const struct mpi_members *from = begin_on_group(call, group);
    if (from == NULL || !mpi_check_range(call, MPI_ERR_ARG, "n", n, 0, from->size)) {
        return;
    }
    struct selection selection = selection_create(call, from);
    bool valid = true;
    for (int i = 0; valid && i < n; i++, list += width) {
        valid = width == 1 ? select_rank(call, &selection, "ranks", i, *list)
                           : select_range(call, &selection, i, list);
    }
    if (valid) {
        *newgroup = publish_selection(call, selection, excluding);
    }
}

int PMPI_Group_incl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
    MPI_CALL(call, CALL_MPI_GROUP_INCL);
    create_subset(&call, group, n, ranks, 1, false, newgroup);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_incl);

int PMPI_Group_excl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
    MPI_CALL(call, CALL_MPI_GROUP_EXCL);
    create_subset(&call, group, n, ranks, 1, true, newgroup);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_excl);

int PMPI_Group_range_incl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
    MPI_CALL(call, CALL_MPI_GROUP_RANGE_INCL);
    create_subset(&call, group, n, (const int *)ranges, 3, false, newgroup);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_range_incl);

int PMPI_Group_range_excl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
    MPI_CALL(call, CALL_MPI_GROUP_RANGE_EXCL);
    create_subset(&call, group, n, (const int *)ranges, 3, true, newgroup);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_range_excl);

/* ---- Set operations. ---- */

/* Appends the members of `from` that are in `other`, or else those that are not. */
static int32_t append_members(int32_t *world_ranks, int32_t count, const struct mpi_members *from,
                              const struct mpi_members *other, bool shared)
{
    int32_t *ranks = mpi_members_translate(from, other);
    for (int32_t i = 0; i < from->size; i++) {
        if ((ranks[i] != MPI_UNDEFINED) == shared) {
            world_ranks[count++] = mpi_members_world_rank(from, i);
        }
    }
    free(ranks);
    return count;
}

static void combine_groups(struct mpi_call *call, MPI_Group group, MPI_Group other,
                           MPI_Group *newgroup)
{
    mpi_record_object(call, OBJECT_GROUP, group);
    mpi_record_object(call, OBJECT_GROUP, other);
    mpi_record_pointer(call, newgroup, true);
    const struct mpi_members *members[2];
    if (!begin_on_two(call, group, other, members)) {
        return;
    }
    const struct mpi_members *a = members[0], *b = members[1];
    int32_t *ranks = memory_zeroed((size_t)a->size + (size_t)b->size, sizeof *ranks);
    int32_t count = call->kind == CALL_MPI_GROUP_UNION
                        ? append_members(ranks, append_members(ranks, 0, a, a, true), b, a, false)
                        : append_members(ranks, 0, a, b, call->kind == CALL_MPI_GROUP_INTERSECTION);
    *newgroup = mpi_group_publish(call, mpi_members_create(count, ranks));
}

int PMPI_Group_union(MPI_Group group, MPI_Group other_group, MPI_Group *newgroup)
{
    MPI_CALL(call, CALL_MPI_GROUP_UNION);
    combine_groups(&call, group, other_group, newgroup);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_union);

int PMPI_Group_intersection(MPI_Group group, MPI_Group other_group, MPI_Group *newgroup)
{
    MPI_CALL(call, CALL_MPI_GROUP_INTERSECTION);
    combine_groups(&call, group, other_group, newgroup);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_intersection);

int PMPI_Group_difference(MPI_Group group, MPI_Group other_group, MPI_Group *newgroup)
{
    MPI_CALL(call, CALL_MPI_GROUP_DIFFERENCE);
    combine_groups(&call, group, other_group, newgroup);
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Group_difference);
