/* Each rule here errs towards "live": a hang that is missed can still be found by --timeout, but a
 * false report kills a healthy job. */
#include "replay/diagnosis/liveness.h"

#include <stdlib.h>

#include "engine/base/calls.h"
#include "engine/base/memory.h"

/* Each rank has these nodes. */
enum rank_node {
    RANK_SERVES,          /* It may yet start an MPI operation, or move one along. */
    RANK_SERVES_NEW_SEND, /* The same, for a send whose tag none of its periodic threads used. */
    RANK_STIRS,           /* Its waits will be woken by something other than a new MPI call. */
    RANK_HAS_THREAD,      /* Any of its threads is live. */
    RANK_HAS_WORKER,      /* Any but a discounted heartbeat. */
    RANK_HAS_NEIGHBOUR,   /* A peer that it has a link with serves. */
    RANK_NODE_COUNT
};

struct rank_traits {
    const struct seen_thread *sole_caller; /* No other thread may call MPI until it returns. */
    bool blocked_in_send;
    uint64_t periodic_tags;
};

static graph_node rank_node(const struct liveness *liveness, uint32_t rank, enum rank_node which)
{
    return liveness->ranks + rank * RANK_NODE_COUNT + which;
}

static graph_node thread_node(const struct liveness *liveness, const struct seen_thread *thread)
{
    return liveness->threads + (graph_node)thread->index;
}

static void depend(struct liveness *liveness, graph_node node, graph_node input)
{
    graph_depend(&liveness->graph, node, input);
}

/* The maps hold node numbers or counts, none of which is 0. */
static graph_node remembered(const struct map *map, uint64_t key)
{
    return (graph_node)(uintptr_t)map_get(map, key);
}

static graph_node remember(struct map *map, uint64_t key, graph_node node)
{
    map_put(map, key, (void *)(uintptr_t)node);
    return node;
}

/* Whether the wait cannot end unless a send does. */
static bool needs_a_send(const struct wait *wait)
{
    uint32_t sends = 0;
    for (uint32_t i = 0; i < wait_listed_count(wait); i++) {
        sends += operation_is_send(&wait->operations[i]);
    }
    return sends > 0 && (!wait->any || sends == wait->operation_count);
}

static struct rank_traits find_traits(const struct snapshot *snapshot, const struct seen_rank *rank)
{
    struct rank_traits traits = {0};
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct seen_thread *thread = snapshot->threads[rank->first_thread + i];
        if (thread_is_service(thread)) {
            continue;
        }
        if (thread->habits.periodic) {
            traits.periodic_tags |= thread->tags_used;
        }
        if (thread->changing || !wait_blocks(&thread->wait)) {
            continue;
        }
        if (wait_is_on_threads(&thread->wait)) {
            traits.periodic_tags |= thread->tags_used;
        }
        traits.blocked_in_send |= needs_a_send(&thread->wait);
        bool inside = wait_is_in_mpi(&thread->wait) || thread->call >= CALL_FIRST_MPI;
        if (rank->phase == PHASE_INITIALIZED &&
            (thread->wait.kind == WAIT_FENCE || (inside && !rank->concurrent))) {
            traits.sole_caller = thread;
        }
    }
    return traits;
}

static bool may_call_mpi(const struct liveness *liveness, const struct seen_thread *thread)
{
    const struct seen_rank *rank = &liveness->snapshot->ranks[thread->rank];
    const struct seen_thread *sole_caller = liveness->traits[thread->rank].sole_caller;
    if (rank->phase != PHASE_INITIALIZED) {
        return rank->phase == PHASE_BEFORE_INIT;
    }
    if (sole_caller != NULL) {
        return thread == sole_caller;
    }
    return rank->any_thread || thread->id == rank->init_thread;
}

/* A periodic thread, or one that a periodic thread may keep live. */
static bool may_be_discounted(const struct liveness *liveness, const struct seen_thread *thread)
{
    bool blocked = wait_is_on_threads(&thread->wait) && thread->call < CALL_FIRST_MPI;
    return liveness->rules.discount_heartbeat && (thread->habits.periodic || blocked) &&
           liveness->snapshot->ranks[thread->rank].phase == PHASE_INITIALIZED;
}

static void add_thread_to_rank(struct liveness *liveness, const struct seen_thread *thread)
{
    graph_node node = thread_node(liveness, thread);
    uint32_t rank = thread->rank;
    depend(liveness, rank_node(liveness, rank, RANK_HAS_THREAD), node);
    if (thread_is_service(thread)) {
        depend(liveness, rank_node(liveness, rank, RANK_STIRS), node);
        return;
    }
    bool doubtful = may_be_discounted(liveness, thread);
    if (doubtful && thread->tags_used == 0 &&
        thread->id != liveness->snapshot->ranks[rank].init_thread) {
        return;
    }
    depend(liveness, rank_node(liveness, rank, RANK_HAS_WORKER), node);
    if (may_call_mpi(liveness, thread)) {
        depend(liveness, rank_node(liveness, rank, RANK_SERVES), node);
        if (!doubtful || !liveness->traits[rank].blocked_in_send) {
            depend(liveness, rank_node(liveness, rank, RANK_SERVES_NEW_SEND), node);
        }
    }
}

static graph_node comm_node(struct liveness *liveness, uint64_t key)
{
    graph_node node = remembered(&liveness->comms, key);
    return node != 0 ? node : remember(&liveness->comms, key, graph_add_any(&liveness->graph, 1));
}

/* It is starting, exiting or changing, so its threads do not tell the whole story. */
static bool rank_is_unseen(const struct liveness *liveness, const struct seen_rank *rank)
{
    if (liveness->rules.quiescent) {
        return false;
    }
    if (rank->exited) {
        return rank->exited_badly;
    }
    for (size_t i = 0; i < rank->thread_count; i++) {
        if (!thread_is_service(liveness->snapshot->threads[rank->first_thread + i])) {
            return rank->changing;
        }
    }
    return true;
}

static void add_rank(struct liveness *liveness, uint32_t number)
{
    const struct snapshot *snapshot = liveness->snapshot;
    const struct seen_rank *rank = &snapshot->ranks[number];
    graph_node serves = rank_node(liveness, number, RANK_SERVES);
    graph_node stirs = rank_node(liveness, number, RANK_STIRS);
    if (rank_is_unseen(liveness, rank)) {
        depend(liveness, stirs, GRAPH_ALWAYS);
        depend(liveness, rank_node(liveness, number, RANK_HAS_THREAD), GRAPH_ALWAYS);
    }
    if (rank->phase != PHASE_FINALIZED || rank->exited_badly) {
        depend(liveness, serves, stirs);
        depend(liveness, rank_node(liveness, number, RANK_SERVES_NEW_SEND), stirs);
    }
    depend(liveness, liveness->any_rank, serves);
    const struct board *board = snapshot->board;
    board_for_each (struct board_comm, comm, board, board_rank(board, number)->comms) {
        uint64_t key = comm->key;
        if (key != 0) {
            depend(liveness, comm_node(liveness, key), serves);
            remember(&liveness->member_counts, key, remembered(&liveness->member_counts, key) + 1);
        }
    }
}

static void add_flow(struct liveness *liveness, const struct flow *flow)
{
    const struct seen_rank *ranks = liveness->snapshot->ranks;
    graph_node sender_stirs = rank_node(liveness, flow->from, RANK_STIRS);
    graph_node receiver_serves = rank_node(liveness, flow->to, RANK_SERVES);
    bool unsent = flow->sent > flow->completed;
    bool stays = liveness->rules.unread_stays && !unsent;
    if (!liveness->rules.quiescent &&
        (flow->changing || (!stays && flow_in_flight(liveness->snapshot, flow)))) {
        depend(liveness, rank_node(liveness, flow->to, RANK_STIRS), GRAPH_ALWAYS);
        if (flow->changing || unsent) {
            depend(liveness, sender_stirs, GRAPH_ALWAYS);
        }
    }
    if (flow->broken) {
        return;
    }
    depend(liveness, rank_node(liveness, flow->from, RANK_HAS_NEIGHBOUR), receiver_serves);
    bool may_free_room = unsent || ranks[flow->from].awaits_memory;
    if (may_free_room && ranks[flow->from].backlog && ranks[flow->from].progresses) {
        depend(liveness, sender_stirs, receiver_serves);
    }
}

static graph_node peer_serves(struct liveness *liveness, int32_t peer)
{
    bool known = (uint32_t)peer < liveness->snapshot->rank_count;
    return known ? rank_node(liveness, (uint32_t)peer, RANK_SERVES) : liveness->any_rank;
}

/* A member that is still creating the communicator does not list it yet, and could be any rank. */
static graph_node members_serve(struct liveness *liveness, board_ref ref)
{
    const struct board_comm *comm = snapshot_comm(liveness->snapshot, ref);
    bool whole = comm != NULL && remembered(&liveness->member_counts, comm->key) >= comm->size;
    graph_node node = whole ? remembered(&liveness->comms, comm->key) : 0;
    return node != 0 ? node : liveness->any_rank;
}

static graph_node rank_serves(const struct liveness *liveness, uint32_t rank,
                              const struct wait_operation *operation)
{
    bool used = (liveness->traits[rank].periodic_tags & board_tag_mask(operation->tag)) != 0;
    bool new_send = operation_is_send(operation) && !used;
    return rank_node(liveness, rank, new_send ? RANK_SERVES_NEW_SEND : RANK_SERVES);
}

static graph_node operation_ends(struct liveness *liveness, uint32_t rank,
                                 const struct wait_operation *operation)
{
    graph_node node = graph_add_any(&liveness->graph, 1);
    depend(liveness, node, rank_serves(liveness, rank, operation));
    if ((uint32_t)operation->peer < liveness->snapshot->rank_count && !operation->background) {
        depend(liveness, node, rank_serves(liveness, (uint32_t)operation->peer, operation));
    } else {
        depend(liveness, node, members_serve(liveness, operation->comm));
    }
    return node;
}

static graph_node operations_end(struct liveness *liveness, uint32_t rank, const struct wait *wait)
{
    uint32_t listed = wait_listed_count(wait);
    if (listed == 0 || ((wait->any || wait->polling) && wait->operation_count > listed)) {
        return liveness->any_rank;
    }
    struct graph *graph = &liveness->graph;
    graph_node node = wait->any ? graph_add_any(graph, 1) : graph_add_all(graph);
    for (uint32_t i = 0; i < listed; i++) {
        depend(liveness, node, operation_ends(liveness, rank, &wait->operations[i]));
    }
    return node;
}

static graph_node fence_ends(struct liveness *liveness, uint32_t fence)
{
    graph_node node = remembered(&liveness->fences, fence);
    if (node != 0) {
        return node;
    }
    node = remember(&liveness->fences, fence, graph_add_all(&liveness->graph));
    for (uint32_t rank = 0; rank < liveness->snapshot->rank_count; rank++) {
        if (liveness->snapshot->ranks[rank].fences < fence) {
            depend(liveness, node, rank_node(liveness, rank, RANK_SERVES));
        }
    }
    return node;
}

static graph_node modex_ends(struct liveness *liveness, int32_t peer)
{
    const struct snapshot *snapshot = liveness->snapshot;
    bool published = (uint32_t)peer < snapshot->rank_count && snapshot->ranks[peer].published;
    return published ? GRAPH_ALWAYS : peer_serves(liveness, peer);
}

/* `if_ended` is for a thread that is no longer there. */
static graph_node other_thread_moves(struct liveness *liveness, const struct seen_thread *waiter,
                                     graph_node if_ended)
{
    if (waiter->wait.thread == WAIT_NOBODY) {
        return rank_node(liveness, waiter->rank, RANK_HAS_THREAD);
    }
    const struct seen_thread *other =
        snapshot_find_thread(liveness->snapshot, waiter->rank, waiter->wait.thread);
    return other != NULL ? thread_node(liveness, other) : if_ended;
}

static graph_node wait_ends(struct liveness *liveness, const struct seen_thread *thread,
                            graph_node if_running)
{
    const struct wait *wait = &thread->wait;
    switch (wait->kind) {
    case WAIT_OPERATIONS:
        return wait->polling ? if_running : operations_end(liveness, thread->rank, wait);
    case WAIT_FENCE:
        return fence_ends(liveness, wait->fence);
    case WAIT_MODEX:
        return modex_ends(liveness, wait->peer);
    case WAIT_POOL:
        depend(liveness, thread_node(liveness, thread), peer_serves(liveness, (int)thread->rank));
        return rank_node(liveness, thread->rank, RANK_HAS_NEIGHBOUR);
    case WAIT_LOCK:
        return other_thread_moves(liveness, thread, GRAPH_NEVER);
    case WAIT_JOIN:
        return other_thread_moves(liveness, thread, if_running);
    case WAIT_SIGNAL:
        return rank_node(liveness, thread->rank, RANK_HAS_THREAD);
    case WAIT_RAN_OUT:
        return liveness->rules.ran_out_waits ? GRAPH_NEVER : GRAPH_ALWAYS;
    case WAIT_STOPPED:
        return GRAPH_ALWAYS;
    case WAIT_IDLE:
        return GRAPH_NEVER;
    default:
        return if_running;
    }
}

/* A loop of tests may also be watching a flag that another thread sets. */
static void add_poller(struct liveness *liveness, const struct seen_thread *thread)
{
    const struct habits *habits = &thread->habits;
    graph_node node = thread_node(liveness, thread);
    depend(liveness, node, rank_node(liveness, thread->rank, RANK_HAS_WORKER));
    depend(liveness, node, rank_node(liveness, thread->rank, RANK_STIRS));
    depend(liveness, node,
           habits->polls_vary ? liveness->any_rank
                              : operations_end(liveness, thread->rank, &habits->polled));
}

static void add_thread(struct liveness *liveness, const struct seen_thread *thread)
{
    graph_node node = thread_node(liveness, thread);
    if (liveness->rules.pollers_wait && thread->habits.polls) {
        add_poller(liveness, thread);
        return;
    }
    graph_node if_running = liveness->rules.quiescent ? GRAPH_NEVER : GRAPH_ALWAYS;
    depend(liveness, node,
           thread->changing ? GRAPH_ALWAYS : wait_ends(liveness, thread, if_running));
    if (thread->wait.progresses && !thread_is_service(thread)) {
        depend(liveness, node, rank_node(liveness, thread->rank, RANK_STIRS));
    }
}

void liveness_solve(struct liveness *liveness, const struct snapshot *snapshot,
                    struct liveness_rules rules)
{
    struct graph *graph = &liveness->graph;
    liveness->snapshot = snapshot;
    liveness->rules = rules;
    liveness->traits =
        memory_resize(liveness->traits, snapshot->rank_count, sizeof(*liveness->traits));
    graph_reset(graph);
    liveness->threads = graph_add_any(graph, snapshot->thread_count);
    liveness->ranks = graph_add_any(graph, (size_t)snapshot->rank_count * RANK_NODE_COUNT);
    liveness->any_rank = graph_add_any(graph, 1);
    for (uint32_t rank = 0; rank < snapshot->rank_count; rank++) {
        liveness->traits[rank] = find_traits(snapshot, &snapshot->ranks[rank]);
        add_rank(liveness, rank);
    }
    for (size_t i = 0; i < snapshot->flow_count; i++) {
        add_flow(liveness, snapshot->flows[i]);
    }
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        add_thread_to_rank(liveness, snapshot->threads[i]);
        add_thread(liveness, snapshot->threads[i]);
    }
    map_clear(&liveness->comms);
    map_clear(&liveness->member_counts);
    map_clear(&liveness->fences);
    graph_solve(graph);
}

void liveness_fini(struct liveness *liveness)
{
    graph_fini(&liveness->graph);
    free(liveness->traits);
}

bool liveness_is_stuck(const struct liveness *liveness, const struct seen_thread *thread)
{
    if (thread_is_service(thread) && !wait_blocks(&thread->wait)) {
        return false;
    }
    return !graph_is_live(&liveness->graph, thread_node(liveness, thread));
}

bool liveness_has_motion(const struct liveness *liveness)
{
    for (uint32_t rank = 0; rank < liveness->snapshot->rank_count; rank++) {
        if (graph_is_live(&liveness->graph, rank_node(liveness, rank, RANK_HAS_THREAD))) {
            return true;
        }
    }
    return false;
}
