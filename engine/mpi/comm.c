#include "engine/mpi/comm.h"

#include <stdlib.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/mpi/audit.h"
#include "engine/mpi/collective.h"
#include "engine/mpi/topology.h"

enum {
    WORLD_CONTEXT,
    SELF_CONTEXT
};

/* ---- Life cycle. ---- */

static void release_comm(void *object)
{
    struct mpi_comm *comm = object;
    collective_log_close(comm->log);
    mpi_members_release(comm->members);
    mpi_members_release(comm->remote);
    mpi_topology_release(comm->topology);
    free(comm->attributes);
}

const struct object_class mpi_comm_class = {
    .bytes = sizeof(struct mpi_comm),
    .release = release_comm,
    .null_handle = MPI_COMM_NULL,
    .handle_bits = 0x84000000,
    .error = MPI_ERR_COMM,
    .plural = "communicators",
    .expected = "a communicator that has been created and not freed",
};

static void set_groups(struct mpi_comm *comm, struct mpi_members *members,
                       struct mpi_members *remote)
{
    comm->members = members;
    comm->remote = remote;
    comm->team = (struct coll_team){.rank = members->rank, .size = members->size};
    if (remote != NULL) {
        bool leads = mpi_members_world_rank(members, 0) < mpi_members_world_rank(remote, 0);
        comm->team.first = leads ? 0 : remote->size;
        comm->team.remote_first = leads ? members->size : 0;
        comm->team.remote_size = remote->size;
    }
}

/* The caller frees the array. */
static int32_t *world_ranks_of_both(const struct mpi_comm *comm)
{
    const struct coll_team *team = &comm->team;
    int32_t *ranks = memory_zeroed((size_t)team->size + (size_t)team->remote_size, sizeof *ranks);
    for (int32_t i = 0; i < team->size; i++) {
        ranks[team->first + i] = mpi_members_world_rank(comm->members, i);
    }
    for (int32_t i = 0; i < team->remote_size; i++) {
        ranks[team->remote_first + i] = mpi_members_world_rank(comm->remote, i);
    }
    return ranks;
}

static void comm_open(struct mpi *mpi, struct mpi_comm *comm, uint16_t context, const char *name)
{
    struct coll_team everyone = mpi_comm_everyone(comm);
    int32_t *both = comm->remote != NULL ? world_ranks_of_both(comm) : NULL;
    comm->context = context;
    comm->team.comm = pml_comm_open(mpi->pml, context, everyone.rank, everyone.size,
                                    both != NULL ? both : comm->members->world_ranks, name);
    pml_comm_annotate(comm->team.comm, comm->site, comm->team.first + comm->team.remote_first);
    comm->log = collective_log_open(context, both != NULL ? both : comm->members->world_ranks,
                                    everyone.size, name);
    free(both);
}

void mpi_comms_init(struct mpi *mpi)
{
    struct object_table *table = &mpi->objects[OBJECT_COMM];
    struct mpi_comm *world = object_create_predefined(table, MPI_COMM_WORLD, CALL_COMM_WORLD);
    struct mpi_comm *self = object_create_predefined(table, MPI_COMM_SELF, CALL_COMM_SELF);
    world->handler = MPI_ERRORS_ARE_FATAL;
    self->handler = MPI_ERRORS_ARE_FATAL;

    int32_t size = (int32_t)gate_place()->board->job.rank_count, rank = (int32_t)gate_place()->rank;
    set_groups(world, mpi_members_create(size, NULL), NULL);
    set_groups(self, mpi_members_create(1, memory_copy(&rank, sizeof rank)), NULL);
    comm_open(mpi, world, WORLD_CONTEXT, "MPI_COMM_WORLD");
    comm_open(mpi, self, SELF_CONTEXT, "MPI_COMM_SELF");
}

/* It has no context yet. */
static struct mpi_comm *create_child(struct mpi_call *call, struct mpi_members *members,
                                     struct mpi_members *remote)
{
    lock_acquire(&call->mpi->lock);
    struct mpi_comm *comm = object_create(&call->mpi->objects[OBJECT_COMM]);
    comm->handler = call->comm->handler;
    lock_release(&call->mpi->lock);
    comm->site = gate_thread_record()->site;
    set_groups(comm, members, remote);
    return comm;
}

struct mpi_comm *mpi_comm_create(struct mpi_call *call, struct mpi_members *members,
                                 struct mpi_members *remote, uint16_t context)
{
    struct mpi_comm *comm = create_child(call, members, remote);
    comm_open(call->mpi, comm, context, call_name(call->kind));
    mpi_context_unreserve(call->mpi, context);
    return comm;
}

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
    if (mpi_begin(&call) && check_not_predefined(&call) &&
        mpi_attributes_delete(&call, call.comm)) {
        pml_comm_close(call.comm->team.comm);
        mpi_object_destroy(&call, OBJECT_COMM, comm);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_free);

/* ---- Duplicates. ---- */

/* With the parent's groups, topology and attributes, but no context yet. NULL after an error. */
static struct mpi_comm *create_duplicate(struct mpi_call *call, MPI_Comm *newcomm)
{
    const struct mpi_comm *parent = call->comm;
    struct mpi_comm *comm =
        create_child(call, mpi_members_hold(parent->members),
                     parent->remote != NULL ? mpi_members_hold(parent->remote) : NULL);
    comm->topology = mpi_topology_hold(parent->topology);
    *newcomm = comm->object.handle;
    if (mpi_attributes_copy(call, comm)) {
        return comm;
    }
    mpi_attributes_delete(call, comm);
    mpi_object_destroy(call, OBJECT_COMM, newcomm);
    return NULL;
}

int PMPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    MPI_CALL(call, CALL_MPI_COMM_DUP);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, newcomm, true);
    uint16_t context;
    if (mpi_begin(&call) && mpi_context_agree_on_child(&call, TAG_COMM_DUP, &context)) {
        struct mpi_comm *created = create_duplicate(&call, newcomm);
        if (created != NULL) {
            comm_open(call.mpi, created, context, call_name(call.kind));
        }
        mpi_context_unreserve(call.mpi, context);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_dup);

static void open_duplicate(struct mpi *mpi, void *comm, uint16_t context)
{
    comm_open(mpi, comm, context, call_name(CALL_MPI_COMM_IDUP));
    mpi_context_unreserve(mpi, context);
}

int PMPI_Comm_idup(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request)
{
    MPI_CALL(call, CALL_MPI_COMM_IDUP);
    mpi_record_comm(&call, comm);
    mpi_record_pointer(&call, request, true);
    mpi_record_pointer(&call, newcomm, true);
    struct mpi_comm *created = mpi_begin(&call) ? create_duplicate(&call, newcomm) : NULL;
    struct coll_schedule *schedule =
        created != NULL
            ? mpi_context_plan_child(&call, mpi_comm_next_tag(&call), open_duplicate, created)
            : NULL;
    return mpi_end_nonblocking(&call, schedule, request);
}
MPI_ALIAS(MPI_Comm_idup);

/* ---- Properties. ---- */

int32_t mpi_comm_next_tag(struct mpi_call *call)
{
    lock_acquire(&call->mpi->lock);
    uint32_t ordinal = call->comm->nonblocking_collectives++;
    lock_release(&call->mpi->lock);
    return TAG_FIRST_NONBLOCKING - (int32_t)(ordinal % TAG_NONBLOCKING_COUNT);
}

bool mpi_check_intra(struct mpi_call *call)
{
    return call->comm->remote == NULL ||
           mpi_fail(call, MPI_ERR_COMM, "comm is an inter-communicator, which %s does not take",
                    call_name(call->kind));
}

bool mpi_check_rank(struct mpi_call *call, int error, const char *name, int rank,
                    const char *others)
{
    int32_t size = mpi_comm_peers(call->comm);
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

static int compare_comms(const struct mpi_comm *a, const struct mpi_comm *b)
{
    if (a == b || (a->remote == NULL) != (b->remote == NULL)) {
        return a == b ? MPI_IDENT : MPI_UNEQUAL;
    }
    int local = mpi_members_compare(a->members, b->members);
    int remote = a->remote != NULL ? mpi_members_compare(a->remote, b->remote) : MPI_IDENT;
    int worse = local > remote ? local : remote;
    return worse == MPI_IDENT ? MPI_CONGRUENT : worse;
}

int PMPI_Comm_compare(MPI_Comm comm, MPI_Comm other_comm, int *result)
{
    MPI_CALL(call, CALL_MPI_COMM_COMPARE);
    mpi_record_comm(&call, comm);
    const struct mpi_comm *other = mpi_record_object(&call, OBJECT_COMM, other_comm);
    mpi_record_pointer(&call, result, true);
    if (mpi_begin(&call) &&
        mpi_check_object(&call, OBJECT_COMM, "other_comm", other_comm) != NULL) {
        *result = compare_comms(call.comm, other);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_compare);
