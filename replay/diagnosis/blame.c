#include "replay/diagnosis/blame.h"

#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"

#define UNVISITED SIZE_MAX
#define ON_PATH (SIZE_MAX - 1)

struct search {
    const struct scene *scene;
    struct map members;   /* By communicator key: the two best nodes for a wildcard to wait on. */
    uint32_t fence, late; /* The fence last asked about, and a rank that has not reached it. */
};

struct candidates {
    size_t count;
    const struct seen_thread *threads[2];
};

static int prominence(const struct seen_thread *thread)
{
    if (wait_is_in_mpi(&thread->wait)) {
        return 3;
    }
    if (!wait_blocks(&thread->wait)) {
        return 2;
    }
    return thread->wait.kind != WAIT_JOIN;
}

static const struct seen_thread *most_prominent(const struct scene *scene, uint32_t number,
                                                const struct seen_thread *except)
{
    const struct seen_rank *rank = &scene->snapshot.ranks[number];
    const struct seen_thread *best = NULL;
    for (size_t i = rank->first_thread; i < rank->first_thread + rank->thread_count; i++) {
        const struct seen_thread *thread = scene->snapshot.threads[i];
        if (scene->entries[i] != NULL && thread != except &&
            (best == NULL || prominence(thread) > prominence(best))) {
            best = thread;
        }
    }
    return best;
}

const struct seen_thread *blame_spokesman(const struct scene *scene, uint32_t rank)
{
    return most_prominent(scene, rank, NULL);
}

/* NULL if the rank is the end of the line. A fence waits for everyone, so it explains nothing. */
static const struct seen_thread *waiting_spokesman(const struct scene *scene, uint32_t rank)
{
    const struct seen_thread *thread = blame_spokesman(scene, rank);
    bool waits = thread != NULL && scene->snapshot.ranks[rank].phase != PHASE_FINALIZED &&
                 thread->wait.kind != WAIT_FENCE &&
                 (wait_is_in_mpi(&thread->wait) || wait_is_on_threads(&thread->wait));
    return waits ? thread : NULL;
}

static size_t node_of_rank(const struct scene *scene, uint32_t rank)
{
    const struct seen_thread *thread = waiting_spokesman(scene, rank);
    return thread != NULL ? thread->index : scene->snapshot.thread_count + rank;
}

static void add_member(struct search *search, uint64_t key, const struct seen_thread *thread)
{
    struct candidates *candidates = map_get(&search->members, key);
    if (candidates == NULL) {
        candidates = memory_zeroed(1, sizeof(*candidates));
        map_put(&search->members, key, candidates);
    }
    if (candidates->count < ARRAY_LENGTH(candidates->threads)) {
        candidates->threads[candidates->count++] = thread;
    }
}

static void find_members(struct search *search)
{
    const struct scene *scene = search->scene;
    for (uint32_t rank = 0; rank < scene->snapshot.rank_count; rank++) {
        const struct seen_thread *thread = waiting_spokesman(scene, rank);
        if (thread == NULL || field_flag(scene->entries[thread->index], "any_source")) {
            continue;
        }
        board_for_each (struct board_comm, comm, scene->board,
                        board_rank(scene->board, rank)->comms) {
            add_member(search, comm->key, thread);
        }
    }
}

static size_t follow_wildcard(const struct search *search, const struct seen_thread *thread)
{
    for (uint32_t i = 0; i < wait_listed_count(&thread->wait); i++) {
        const struct board_comm *comm =
            snapshot_comm(&search->scene->snapshot, thread->wait.operations[i].comm);
        const struct candidates *members = comm != NULL ? map_get(&search->members, comm->key) : 0;
        for (size_t j = 0; members != NULL && j < members->count; j++) {
            if (members->threads[j]->rank != thread->rank) {
                return members->threads[j]->index;
            }
        }
    }
    return thread->index;
}

static size_t follow_fence(struct search *search, const struct seen_thread *thread)
{
    const struct snapshot *snapshot = &search->scene->snapshot;
    if (search->fence != thread->wait.fence) {
        search->fence = thread->wait.fence;
        search->late = 0;
        while (search->late < snapshot->rank_count &&
               snapshot->ranks[search->late].fences >= search->fence) {
            search->late++;
        }
    }
    return search->late < snapshot->rank_count ? node_of_rank(search->scene, search->late)
                                               : thread->index;
}

static size_t follow_thread(const struct scene *scene, const struct seen_thread *thread)
{
    bool named = thread->wait.kind != WAIT_SIGNAL && thread->wait.thread != WAIT_NOBODY;
    const struct seen_thread *other =
        named ? snapshot_find_thread(&scene->snapshot, thread->rank, thread->wait.thread)
              : most_prominent(scene, thread->rank, thread);
    if (other == NULL || scene->entries[other->index] == NULL ||
        (!named && (other->wait.kind == WAIT_JOIN || other->wait.kind == WAIT_SIGNAL))) {
        return thread->index;
    }
    return other->index;
}

static size_t follow(struct search *search, const struct seen_thread *thread)
{
    const struct scene *scene = search->scene;
    const json_t *entry = scene->entries[thread->index];
    uint64_t peer = (uint64_t)field_integer(entry, "peer");
    if (field_has(entry, "peer") && peer < scene->snapshot.rank_count) {
        return node_of_rank(scene, (uint32_t)peer);
    }
    if (thread->wait.kind == WAIT_OPERATIONS) {
        return follow_wildcard(search, thread);
    }
    if (thread->wait.kind == WAIT_FENCE) {
        return follow_fence(search, thread);
    }
    return wait_is_on_threads(&thread->wait) ? follow_thread(scene, thread) : thread->index;
}

static void link_nodes(struct blame *blame, const struct scene *scene, size_t node_count)
{
    struct search search = {.scene = scene, .late = UINT32_MAX};
    find_members(&search);
    for (size_t node = 0; node < node_count; node++) {
        bool waits = node < scene->snapshot.thread_count && scene->entries[node] != NULL;
        blame->next[node] = waits ? follow(&search, scene->snapshot.threads[node]) : node;
        blame->roots[node] = UNVISITED;
    }
    size_t cursor = 0;
    for (void *members; (members = map_next(&search.members, &cursor)) != NULL;) {
        free(members);
    }
    map_clear(&search.members);
}

static size_t lowest_in_cycle(const struct blame *blame, size_t member)
{
    size_t lowest = member;
    for (size_t node = blame->next[member]; node != member; node = blame->next[node]) {
        lowest = min_size(lowest, node);
    }
    return lowest;
}

static size_t find_root(struct blame *blame, size_t start)
{
    size_t node = start;
    for (; blame->roots[node] == UNVISITED; node = blame->next[node]) {
        blame->roots[node] = ON_PATH;
    }
    size_t root = blame->roots[node] == ON_PATH ? lowest_in_cycle(blame, node) : blame->roots[node];
    for (node = start; blame->roots[node] == ON_PATH; node = blame->next[node]) {
        blame->roots[node] = root;
    }
    return root;
}

void blame_find(struct blame *blame, const struct scene *scene, bool ranks_only)
{
    size_t thread_count = scene->snapshot.thread_count;
    size_t node_count = thread_count + scene->snapshot.rank_count;
    *blame = (struct blame){.next = memory_zeroed(node_count, sizeof(size_t)),
                            .roots = memory_zeroed(node_count, sizeof(size_t))};
    link_nodes(blame, scene, node_count);
    size_t *dependants = memory_zeroed(node_count, sizeof(size_t));
    for (size_t node = 0; node < thread_count; node++) {
        dependants[find_root(blame, node)] += scene->entries[node] != NULL;
    }
    size_t most = 0;
    for (size_t node = ranks_only ? thread_count : 0; node < node_count; node++) {
        if (dependants[node] > most) {
            most = dependants[node];
            blame->root = node;
        }
    }
    free(dependants);
    if (most > 0 && blame->root >= thread_count) {
        blame->kind = BLAME_RANK;
        blame->rank = (uint32_t)(blame->root - thread_count);
    } else if (most > 0) {
        blame->kind = blame->next[blame->root] == blame->root ? BLAME_THREAD : BLAME_CYCLE;
    }
}

void blame_fini(struct blame *blame)
{
    free(blame->next);
    free(blame->roots);
}
