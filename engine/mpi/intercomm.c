/* Inter-communicators: joining two groups, asking about the other one, and merging them. */
#include <stdlib.h>

#include "engine/base/collective_tags.h"
#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/mpi/comm.h"

/* How the two groups talk before they share a communicator. */
struct bridge {
    int local_leader;
    const struct mpi_comm *peer; /* NULL, and the rest unused, except at the leader. */
    int remote_leader, tag;
};

/* The leaders swap buffers, and each passes what it got on to its group. */
static bool swap(struct mpi_call *call, const struct bridge *bridge, const void *own,
                 size_t own_bytes, void *theirs, size_t their_bytes)
{
    if (bridge->peer != NULL) {
        struct pml_message in = {bridge->peer->team.comm, theirs, their_bytes,
                                 .peer = bridge->peer->team.remote_first + bridge->remote_leader,
                                 .tag = bridge->tag};
        struct pml_message out = in;
        out.base = (void *)own;
        out.bytes = own_bytes;
        struct pml_request *requests[2] = {pml_irecv(&in)};
        requests[1] = pml_isend(&out, PML_STANDARD);
        pml_wait_all(requests, ARRAY_LENGTH(requests));
        pml_request_release(requests[0], NULL);
        pml_request_release(requests[1], NULL);
    }
    struct coll_schedule *schedule = coll_schedule_create(&call->comm->team, TAG_INTERCOMM_CREATE);
    coll_bcast(schedule, (struct coll_buffer){theirs, their_bytes, &coll_byte},
               bridge->local_leader);
    return mpi_run_collective(call, schedule);
}

static bool vote_across(struct mpi_call *call, void *bridge, int32_t numbers[2])
{
    struct coll_schedule *schedule = coll_schedule_create(&call->comm->team, TAG_INTERCOMM_CREATE);
    mpi_context_plan_vote(schedule, numbers);
    int32_t theirs[2] = {0};
    bool voted = mpi_run_collective(call, schedule) &&
                 swap(call, bridge, numbers, sizeof theirs, theirs, sizeof theirs);
    for (size_t i = 0; i < ARRAY_LENGTH(theirs); i++) {
        numbers[i] = theirs[i] > numbers[i] ? theirs[i] : numbers[i];
    }
    return voted;
}

/* The program's own message, sent with the same tag, would put anything here. */
static bool check_received(struct mpi_call *call, const char *name, int32_t value, int32_t least)
{
    int32_t most = (int32_t)gate_place()->board->job.rank_count - 1;
    return (value >= least && value <= most) ||
           mpi_fail(call, MPI_ERR_COMM,
                    "the other leader sent %d as %s: is it in MPI_Intercomm_create, with a group "
                    "of its own?",
                    value, name);
}

static bool check_remote(struct mpi_call *call, const struct mpi_members *remote)
{
    int32_t *local_ranks = mpi_members_translate(remote, call->comm->members);
    bool valid = true;
    for (int32_t i = 0; valid && i < remote->size; i++) {
        valid = check_received(call, "a rank", remote->world_ranks[i], 0) &&
                (local_ranks[i] == MPI_UNDEFINED ||
                 mpi_fail(call, MPI_ERR_COMM, "rank %d of MPI_COMM_WORLD is in both groups",
                          remote->world_ranks[i]));
    }
    free(local_ranks);
    return valid;
}

/* NULL after an error. */
static struct mpi_members *learn_remote(struct mpi_call *call, const struct bridge *bridge)
{
    const struct mpi_members *local = call->comm->members;
    int32_t size = 0;
    if (!swap(call, bridge, &local->size, sizeof size, &size, sizeof size) ||
        !check_received(call, "its group's size", size, 1)) {
        return NULL;
    }
    int32_t *own = call->scratch[0] = memory_zeroed((size_t)local->size, sizeof *own);
    for (int32_t i = 0; i < local->size; i++) {
        own[i] = mpi_members_world_rank(local, i);
    }
    int32_t *theirs = memory_zeroed((size_t)size, sizeof *theirs);
    bool swapped = swap(call, bridge, own, (size_t)local->size * sizeof *own, theirs,
                        (size_t)size * sizeof *theirs);
    struct mpi_members *remote = mpi_members_create(size, theirs);
    if (!swapped || !check_remote(call, remote)) {
        mpi_members_release(remote);
        return NULL;
    }
    return remote;
}

static void join(struct mpi_call *call, struct bridge *bridge, MPI_Comm *newintercomm)
{
    struct mpi_members *local = call->comm->members, *remote = learn_remote(call, bridge);
    if (remote == NULL) {
        return;
    }
    uint64_t seed =
        hash_mix(2, (uint64_t)mpi_members_world_rank(local, 0) + (uint64_t)remote->world_ranks[0]);
    uint16_t context;
    if (mpi_context_agree_by(call, vote_across, bridge, seed, &context)) {
        *newintercomm =
            mpi_comm_create(call, mpi_members_hold(local), remote, context)->object.handle;
    } else {
        mpi_members_release(remote);
    }
}

static bool check_leader(struct mpi_call *call, const struct bridge *bridge, MPI_Comm peer_comm)
{
    if (bridge->peer == NULL || bridge->peer->team.comm == NULL) {
        return mpi_fail_handle(call, MPI_ERR_COMM, "peer_comm", peer_comm, mpi_comm_class.expected);
    }
    return mpi_check_range(call, MPI_ERR_RANK, "remote_leader", bridge->remote_leader, 0,
                           mpi_comm_peers(bridge->peer) - 1) &&
           mpi_check_tag(call, "tag", bridge->tag);
}

int PMPI_Intercomm_create(MPI_Comm comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
                          int tag, MPI_Comm *newintercomm)
{
    MPI_CALL(call, CALL_MPI_INTERCOMM_CREATE);
    mpi_record_comm(&call, comm);
    mpi_record(&call, local_leader);
    bool leads = call.comm != NULL && call.comm->team.rank == local_leader;
    struct bridge bridge = {
        local_leader, mpi_record_object(&call, OBJECT_COMM, leads ? peer_comm : MPI_COMM_NULL),
        remote_leader, tag};
    mpi_record(&call, leads ? remote_leader : 0);
    mpi_record(&call, leads ? tag : 0);
    mpi_record_pointer(&call, newintercomm, true);
    if (mpi_begin(&call) && mpi_check_intra(&call) &&
        mpi_check_rank(&call, MPI_ERR_RANK, "local_leader", local_leader, "") &&
        (!leads || check_leader(&call, &bridge, peer_comm))) {
        join(&call, &bridge, newintercomm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Intercomm_create);

/* ---- Using one. ---- */

static bool begin_on_inter(struct mpi_call *call, const void *result)
{
    mpi_record_pointer(call, result, true);
    return mpi_begin(call) && (call->comm->remote != NULL ||
                               mpi_fail_handle(call, MPI_ERR_COMM, "comm", call->comm_handle,
                                               "an inter-communicator"));
}

int PMPI_Comm_test_inter(MPI_Comm comm, int *flag)
{
    MPI_CALL(call, CALL_MPI_COMM_TEST_INTER);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, flag, true);
    if (mpi_begin(&call)) {
        *flag = call.comm->remote != NULL;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_test_inter);

int PMPI_Comm_remote_size(MPI_Comm comm, int *size)
{
    MPI_CALL(call, CALL_MPI_COMM_REMOTE_SIZE);
    mpi_record_comm(&call, comm);
    if (begin_on_inter(&call, size)) {
        *size = call.comm->remote->size;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_remote_size);

int PMPI_Comm_remote_group(MPI_Comm comm, MPI_Group *group)
{
    MPI_CALL(call, CALL_MPI_COMM_REMOTE_GROUP);
    mpi_record_comm(&call, comm);
    if (begin_on_inter(&call, group)) {
        *group = mpi_group_publish(&call, mpi_members_hold(call.comm->remote));
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_remote_group);

static struct mpi_members *concatenate(const struct mpi_members *low,
                                       const struct mpi_members *high)
{
    int32_t size = low->size + high->size;
    int32_t *world_ranks = memory_zeroed((size_t)size, sizeof *world_ranks);
    for (int32_t i = 0; i < size; i++) {
        world_ranks[i] = i < low->size ? mpi_members_world_rank(low, i)
                                       : mpi_members_world_rank(high, i - low->size);
    }
    return mpi_members_create(size, world_ranks);
}

/* If the groups ask for the same end, they keep the order that they have in the inter-communicator.
 */
static void merge(struct mpi_call *call, bool high, MPI_Comm *newintracomm)
{
    const struct mpi_comm *comm = call->comm;
    struct mpi_pair *pairs = call->scratch[0] =
        mpi_comm_gather_pairs(call, TAG_INTERCOMM_MERGE, high, 0);
    uint16_t context;
    if (pairs != NULL && mpi_context_agree_on_child(call, TAG_INTERCOMM_MERGE, &context)) {
        int own = pairs[comm->team.first].first, theirs = pairs[comm->team.remote_first].first;
        bool leads = own != theirs ? own < theirs : comm->team.first == 0;
        struct mpi_members *all = leads ? concatenate(comm->members, comm->remote)
                                        : concatenate(comm->remote, comm->members);
        *newintracomm = mpi_comm_create(call, all, NULL, context)->object.handle;
    }
}

int PMPI_Intercomm_merge(MPI_Comm comm, int high, MPI_Comm *newintracomm)
{
    MPI_CALL(call, CALL_MPI_INTERCOMM_MERGE);
    mpi_record_comm(&call, comm);
    mpi_record(&call, high != 0);
    if (begin_on_inter(&call, newintracomm)) {
        merge(&call, high != 0, newintracomm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Intercomm_merge);
