#include "replay/diagnosis/snapshot.h"

#include <stdlib.h>

#include "engine/base/memory.h"

void snapshot_init(struct snapshot *snapshot, const struct board *board)
{
    *snapshot = (struct snapshot){.board = board, .rank_count = board->job.rank_count};
    snapshot->ranks = memory_zeroed(snapshot->rank_count, sizeof(*snapshot->ranks));
}

static void free_values(struct map *map)
{
    size_t cursor = 0;
    for (void *value = map_next(map, &cursor); value != NULL; value = map_next(map, &cursor)) {
        free(value);
    }
    map_clear(map);
}

void snapshot_fini(struct snapshot *snapshot)
{
    free_values(&snapshot->threads_by_id);
    free_values(&snapshot->flows_by_ends);
    free(snapshot->flows);
    free(snapshot->threads);
    free(snapshot->ranks);
}

static uint64_t thread_key(uint32_t rank, uint32_t id)
{
    return (uint64_t)rank << 32 | id;
}

struct seen_thread *snapshot_find_thread(const struct snapshot *snapshot, uint32_t rank, int32_t id)
{
    struct seen_thread *thread = map_get(&snapshot->threads_by_id, thread_key(rank, (uint32_t)id));
    bool listed = thread != NULL && thread->index < snapshot->thread_count &&
                  snapshot->threads[thread->index] == thread;
    return listed ? thread : NULL;
}

const struct board_comm *snapshot_comm(const struct snapshot *snapshot, board_ref ref)
{
    bool valid = ref < snapshot->board->used_bytes && ref % sizeof(board_ref) == 0;
    return valid ? board_at(snapshot->board, ref) : NULL;
}

static struct seen_thread *list_thread(struct snapshot *snapshot, uint32_t rank, uint32_t id)
{
    struct seen_thread *thread = map_get(&snapshot->threads_by_id, thread_key(rank, id));
    if (thread == NULL) {
        thread = memory_zeroed(1, sizeof(*thread));
        thread->rank = rank;
        thread->id = id;
        map_put(&snapshot->threads_by_id, thread_key(rank, id), thread);
    }
    if (snapshot->thread_count == snapshot->thread_capacity) {
        snapshot->thread_capacity = 2 * snapshot->thread_capacity + 16;
        snapshot->threads =
            memory_resize(snapshot->threads, snapshot->thread_capacity, sizeof(void *));
    }
    thread->index = snapshot->thread_count++;
    snapshot->threads[thread->index] = thread;
    return thread;
}

static void read_thread(struct seen_thread *thread, struct board_thread *record)
{
    thread->record = record;
    thread->changing = false;
    thread->sequence = board_read_wait(record, &thread->wait);
    thread->call = record->call;
    thread->mpi_calls = record->mpi_calls;
    thread->failed_polls = record->failed_polls;
    thread->moves = record->moves;
    thread->sleeps = record->sleeps;
    thread->repeated_sleeps = record->repeated_sleeps;
    thread->tags_used = record->tags_used;
}

static void read_rank(struct snapshot *snapshot, uint32_t number)
{
    const struct board_rank *source = board_rank(snapshot->board, number);
    struct seen_rank *rank = &snapshot->ranks[number];
    *rank = (struct seen_rank){.first_thread = snapshot->thread_count, .exited = source->exited};
    rank->phase = source->phase;
    rank->fences = source->fences;
    rank->init_thread = source->init_thread;
    rank->concurrent = source->concurrent;
    rank->any_thread = source->any_thread;
    rank->published = source->published;
    rank->backlog = source->backlog > 0;
    rank->awaits_memory = source->awaiting_memory > 0;
    if (rank->exited) {
        rank->exited_badly = source->wait_status != 0 || rank->phase == PHASE_INITIALIZED;
        return;
    }
    board_for_each (struct board_thread, record, snapshot->board, source->threads) {
        if (!record->ended) {
            struct seen_thread *thread = list_thread(snapshot, number, record->id);
            read_thread(thread, record);
            rank->progresses |= thread->wait.progresses;
            rank->thread_count++;
        }
    }
}

void snapshot_glance(struct snapshot *snapshot)
{
    snapshot->thread_count = 0;
    for (uint32_t rank = 0; rank < snapshot->rank_count; rank++) {
        read_rank(snapshot, rank);
    }
}

static struct flow *find_flow(struct snapshot *snapshot, uint32_t from, uint32_t to,
                              const struct board_link *link)
{
    uint64_t key = hash_mix(0, (uint64_t)from << 32 | to);
    for (size_t i = 0; i < sizeof(link->transport) && link->transport[i] != '\0'; i++) {
        key = hash_mix(key, (uint8_t)link->transport[i]);
    }
    struct flow *flow = map_get(&snapshot->flows_by_ends, key);
    if (flow != NULL) {
        return flow;
    }
    flow = memory_alloc(sizeof(*flow));
    *flow = (struct flow){.from = from, .to = to, .link = link};
    map_put(&snapshot->flows_by_ends, key, flow);
    if (snapshot->flow_count == snapshot->flow_capacity) {
        snapshot->flow_capacity = 2 * snapshot->flow_capacity + 16;
        snapshot->flows = memory_resize(snapshot->flows, snapshot->flow_capacity, sizeof(void *));
    }
    snapshot->flows[snapshot->flow_count++] = flow;
    return flow;
}

static void read_link(struct snapshot *snapshot, uint32_t rank, const struct board_link *link)
{
    if ((uint32_t)link->peer >= snapshot->rank_count) {
        return;
    }
    struct flow *out = find_flow(snapshot, rank, (uint32_t)link->peer, link);
    struct flow *in = find_flow(snapshot, (uint32_t)link->peer, rank, link);
    out->link = link;
    out->completed += link->completed;
    out->sent += link->sent + link->underway;
    in->received += link->received;
    out->broken |= link->broken;
    in->broken |= link->broken;
}

static uint64_t flow_total(const struct flow *flow)
{
    return flow->sent + flow->completed + flow->received;
}

static void read_flows(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->flow_count; i++) {
        struct flow *flow = snapshot->flows[i];
        flow->first_total = flow_total(flow);
        flow->sent = flow->completed = flow->received = 0;
        flow->broken = false;
    }
    const struct board *board = snapshot->board;
    for (uint32_t rank = 0; rank < snapshot->rank_count; rank++) {
        board_for_each (struct board_link, link, board, board_rank(board, rank)->links) {
            read_link(snapshot, rank, link);
        }
    }
    for (size_t i = 0; i < snapshot->flow_count; i++) {
        struct flow *flow = snapshot->flows[i];
        flow->changing = flow->first_total != flow_total(flow);
    }
}

static void confirm_rank(struct snapshot *snapshot, uint32_t number)
{
    const struct board_rank *source = board_rank(snapshot->board, number);
    struct seen_rank *rank = &snapshot->ranks[number];
    if (rank->exited) {
        return;
    }
    size_t unended = 0;
    board_for_each (struct board_thread, record, snapshot->board, source->threads) {
        if (record->ended) {
            continue;
        }
        unended++;
        struct seen_thread *thread = snapshot_find_thread(snapshot, number, (int32_t)record->id);
        if (thread == NULL) {
            rank->changing = true;
            continue;
        }
        struct wait wait;
        thread->changing =
            board_read_wait(record, &wait) != thread->sequence || wait.kind != thread->wait.kind;
    }
    rank->changing |= unended != rank->thread_count || source->exited ||
                      source->phase != rank->phase || source->fences != rank->fences ||
                      source->published != rank->published;
}

void snapshot_confirm(struct snapshot *snapshot)
{
    read_flows(snapshot);
    read_flows(snapshot);
    for (uint32_t rank = 0; rank < snapshot->rank_count; rank++) {
        confirm_rank(snapshot, rank);
    }
}

bool flow_in_flight(const struct snapshot *snapshot, const struct flow *flow)
{
    if (flow->broken || !snapshot->ranks[flow->to].progresses) {
        return false;
    }
    return flow->completed > flow->received ||
           (flow->sent > flow->completed && snapshot->ranks[flow->from].progresses);
}
