/* Each sweep asks, in order of certainty:
 *   1. Is some set of threads deadlocked, whatever the others do?
 *   2. Is it, if heartbeat threads go on as they have?
 *   3. Is it, if threads that poll go on polling too?
 * The second and third rest on an assumption, so the threads must have been still for a budget. */
#include "replay/diagnosis/watcher.h"

#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/habits.h"
#include "replay/diagnosis/liveness.h"

#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

/* Covers what no count shows, such as a socket that is still connecting or filling its buffer. */
#define SETTLE_NS (400 * MILLISECOND_NS)

struct budgets {
    uint64_t heartbeat_ns, livelock_ns, livelock_polls, stall_ns, underway_ns, unread_ns;
    struct habit_rules habits;
};

static const struct budgets real_budgets = {
    .heartbeat_ns = SECOND_NS,
    .livelock_ns = 15 * SECOND_NS,
    .stall_ns = 2 * SECOND_NS,
    .underway_ns = 60 * SECOND_NS,
    .unread_ns = 15 * SECOND_NS,
    .habits = {.window_ns = SECOND_NS, .min_polls_per_second = 10000},
};

/* Computing takes no virtual time, so the rate of polls means nothing and their number stands in.
 * A stall usually ends in quiescence; its budget must outlast a long transfer on a slow link. */
static const struct budgets simulated_budgets = {
    .heartbeat_ns = 15 * SECOND_NS,
    .livelock_ns = 60 * SECOND_NS,
    .livelock_polls = 2000000,
    .stall_ns = 3600 * SECOND_NS,
    .unread_ns = 60 * SECOND_NS,
    .habits = {.window_ns = SECOND_NS},
};

/* A state of affairs, and when it was first seen. */
struct suspicion {
    uint64_t signature, since_ns;
};

struct stuck_set {
    size_t thread_count, poller_count;
    uint64_t signature;
    uint64_t still_since_ns; /* Of the member that moved last. */
    uint64_t polls;
};

struct watcher {
    struct board *board;
    struct budgets budgets;
    struct snapshot snapshot;
    struct liveness liveness;
    bool *rank_is_stuck;
    uint64_t now_ns;
    struct suspicion deadlock, heartbeat_deadlock, livelock, unread, stall, ran_out;
};

/* What the first reading of the threads shows. */
struct census {
    bool still_blocked, periodic, polling, ran_out;
};

struct watcher *watcher_create(struct board *board, const struct watcher_options *options)
{
    struct watcher *watcher = memory_zeroed(1, sizeof(*watcher));
    struct budgets *budgets = &watcher->budgets;
    watcher->board = board;
    *budgets = options->simulated ? simulated_budgets : real_budgets;
    if (options->patience_ns != 0) {
        budgets->heartbeat_ns = budgets->livelock_ns = options->patience_ns;
        budgets->livelock_polls = 0;
        budgets->unread_ns = max_size(options->patience_ns, SETTLE_NS);
        budgets->habits.window_ns = min_size(budgets->habits.window_ns, options->patience_ns / 2);
    }
    watcher->rank_is_stuck = memory_zeroed(board->job.rank_count, sizeof(bool));
    snapshot_init(&watcher->snapshot, board);
    return watcher;
}

void watcher_destroy(struct watcher *watcher)
{
    liveness_fini(&watcher->liveness);
    snapshot_fini(&watcher->snapshot);
    free(watcher->rank_is_stuck);
    free(watcher);
}

static bool has_stood(const struct watcher *watcher, struct suspicion *suspicion,
                      uint64_t signature, uint64_t for_ns)
{
    if (suspicion->signature != (signature | 1)) {
        *suspicion = (struct suspicion){.signature = signature | 1, .since_ns = watcher->now_ns};
    }
    return watcher->now_ns - suspicion->since_ns >= for_ns;
}

static uint64_t mix_flow(uint64_t hash, const struct flow *flow)
{
    return hash_mix(hash, flow->sent + flow->completed + flow->received);
}

static void add_member(struct stuck_set *set, const struct seen_thread *thread, bool as_poller)
{
    const struct habits *habits = &thread->habits;
    set->thread_count++;
    set->signature = hash_mix(set->signature, (uint64_t)thread->rank << 32 | thread->id);
    set->signature = hash_mix(set->signature, as_poller ? thread->moves : habits->signature);
    set->still_since_ns =
        max_size(set->still_since_ns, as_poller ? habits->polls_since_ns : habits->still_since_ns);
    if (as_poller) {
        set->poller_count++;
        set->polls += thread->failed_polls - habits->polls_before;
    }
}

static struct stuck_set find_stuck(struct watcher *watcher, struct liveness_rules rules)
{
    const struct snapshot *snapshot = &watcher->snapshot;
    struct stuck_set set = {0};
    liveness_solve(&watcher->liveness, snapshot, rules);
    for (uint32_t rank = 0; rank < snapshot->rank_count; rank++) {
        watcher->rank_is_stuck[rank] = snapshot->ranks[rank].thread_count > 0;
    }
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct seen_thread *thread = snapshot->threads[i];
        if (liveness_is_stuck(&watcher->liveness, thread)) {
            add_member(&set, thread, rules.pollers_wait && thread->habits.polls);
        } else if (!thread_is_service(thread)) {
            watcher->rank_is_stuck[thread->rank] = false;
        }
    }
    /* A rank with a live thread may go on sending to the others for ever. */
    for (size_t i = 0; i < snapshot->flow_count; i++) {
        if (watcher->rank_is_stuck[snapshot->flows[i]->from]) {
            set.signature = mix_flow(set.signature, snapshot->flows[i]);
        }
    }
    return set;
}

static enum watcher_verdict convict(struct watcher *watcher, enum watcher_verdict verdict)
{
    for (size_t i = 0; i < watcher->snapshot.thread_count; i++) {
        const struct seen_thread *thread = watcher->snapshot.threads[i];
        thread->record->stuck = liveness_is_stuck(&watcher->liveness, thread);
    }
    return verdict;
}

static bool has_settled(struct watcher *watcher, struct suspicion *suspicion,
                        const struct stuck_set *set, uint64_t budget_ns)
{
    return set->thread_count > 0 && has_stood(watcher, suspicion, set->signature, SETTLE_NS) &&
           watcher->now_ns - set->still_since_ns >= budget_ns;
}

static struct census take_census(struct watcher *watcher)
{
    struct census census = {0};
    snapshot_glance(&watcher->snapshot);
    for (size_t i = 0; i < watcher->snapshot.thread_count; i++) {
        struct seen_thread *thread = watcher->snapshot.threads[i];
        uint64_t signature = thread->habits.signature;
        habits_update(thread, &watcher->budgets.habits, watcher->now_ns);
        census.still_blocked |= wait_blocks(&thread->wait) && signature == thread->habits.signature;
        census.periodic |= thread->habits.periodic;
        census.polling |= thread->habits.polls;
        census.ran_out |= thread->wait.kind == WAIT_RAN_OUT;
    }
    return census;
}

static uint64_t whole_signature(const struct snapshot *snapshot)
{
    uint64_t hash = snapshot->thread_count;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct seen_thread *thread = snapshot->threads[i];
        hash = hash_mix(hash, thread->habits.polls ? thread->moves : thread->habits.signature);
    }
    for (size_t i = 0; i < snapshot->flow_count; i++) {
        hash = mix_flow(hash, snapshot->flows[i]);
    }
    return hash;
}

static bool anything_runs(const struct snapshot *snapshot)
{
    for (uint32_t rank = 0; rank < snapshot->rank_count; rank++) {
        if (!snapshot->ranks[rank].exited && snapshot->ranks[rank].thread_count == 0) {
            return true;
        }
    }
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct wait *wait = &snapshot->threads[i]->wait;
        if (wait->kind == WAIT_NONE || wait->kind == WAIT_SLEEP || wait->polling) {
            return true;
        }
    }
    return false;
}

/* A loose replay awaits a recorded outcome in an ordinary wait. */
static enum watcher_verdict convict_of_stall(const struct snapshot *snapshot)
{
    bool any_recorded = false;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        any_recorded |= snapshot->threads[i]->wait.kind == WAIT_RECORDED;
    }
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct seen_thread *thread = snapshot->threads[i];
        thread->record->stuck =
            any_recorded ? thread->wait.kind == WAIT_RECORDED : wait_blocks(&thread->wait);
    }
    return WATCHER_STALLED;
}

/* A connect or an RDMA operation shows nothing until it ends, which may take long in a guest. */
static uint64_t stall_budget_ns(const struct watcher *watcher)
{
    for (size_t i = 0; i < watcher->snapshot.flow_count; i++) {
        const struct board_link *link = watcher->snapshot.flows[i]->link;
        if (link != NULL && link->underway > 0) {
            return watcher->budgets.stall_ns + watcher->budgets.underway_ns;
        }
    }
    return watcher->budgets.stall_ns;
}

static enum watcher_verdict sweep_closed(struct watcher *watcher, bool quiescent)
{
    struct snapshot *snapshot = &watcher->snapshot;
    if (quiescent) {
        return convict_of_stall(snapshot);
    }
    if (anything_runs(snapshot)) {
        watcher->stall.signature = 0;
        return WATCHER_MOVING;
    }
    snapshot_confirm(snapshot);
    uint64_t signature = whole_signature(snapshot);
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        signature = hash_mix(signature, snapshot->threads[i]->sequence);
    }
    bool stalled = has_stood(watcher, &watcher->stall, signature, stall_budget_ns(watcher));
    return stalled ? convict_of_stall(snapshot) : WATCHER_MOVING;
}

static enum watcher_verdict sweep_quiescent(struct watcher *watcher, const struct census *census)
{
    struct snapshot *snapshot = &watcher->snapshot;
    if (!census->ran_out) {
        for (size_t i = 0; i < snapshot->thread_count; i++) {
            const struct seen_thread *thread = snapshot->threads[i];
            thread->record->stuck = !thread_is_service(thread) || wait_blocks(&thread->wait);
        }
        return WATCHER_DEADLOCK;
    }
    snapshot_confirm(snapshot);
    struct liveness_rules rules = {.quiescent = true};
    if (find_stuck(watcher, rules).thread_count > 0) {
        return convict(watcher, WATCHER_DEADLOCK);
    }
    rules.discount_heartbeat = true;
    bool stuck = find_stuck(watcher, rules).thread_count > 0;
    return stuck ? convict(watcher, WATCHER_DEADLOCK) : WATCHER_RAN_OUT;
}

static bool has_run_out(struct watcher *watcher)
{
    struct liveness_rules rules = {.pollers_wait = true, .ran_out_waits = true};
    liveness_solve(&watcher->liveness, &watcher->snapshot, rules);
    if (liveness_has_motion(&watcher->liveness)) {
        watcher->ran_out.signature = 0;
        return false;
    }
    return has_stood(watcher, &watcher->ran_out, whole_signature(&watcher->snapshot), SETTLE_NS);
}

/* Unless a simulation falls idle, only a budget can show this. */
static bool has_left_data_unread(struct watcher *watcher)
{
    struct stuck_set set = find_stuck(watcher, (struct liveness_rules){.unread_stays = true});
    uint64_t signature = set.thread_count > 0 ? set.signature : watcher->now_ns;
    return has_stood(watcher, &watcher->unread, signature, watcher->budgets.unread_ns);
}

static enum watcher_verdict sweep_open(struct watcher *watcher, const struct census *census)
{
    const struct budgets *budgets = &watcher->budgets;
    snapshot_confirm(&watcher->snapshot);
    struct liveness_rules rules = {0};
    struct stuck_set set = find_stuck(watcher, rules);
    if (has_settled(watcher, &watcher->deadlock, &set, 0)) {
        return convict(watcher, WATCHER_DEADLOCK);
    }
    if (set.thread_count == 0 && has_left_data_unread(watcher)) {
        return convict(watcher, WATCHER_DEADLOCK);
    }
    rules.discount_heartbeat = true;
    if (census->periodic) {
        set = find_stuck(watcher, rules);
        if (has_settled(watcher, &watcher->heartbeat_deadlock, &set, budgets->heartbeat_ns)) {
            return convict(watcher, WATCHER_DEADLOCK);
        }
    }
    rules.pollers_wait = true;
    if (census->polling) {
        set = find_stuck(watcher, rules);
        if (has_settled(watcher, &watcher->livelock, &set, budgets->livelock_ns) &&
            set.poller_count > 0 && set.polls >= budgets->livelock_polls) {
            return convict(watcher, WATCHER_LIVELOCK);
        }
    }
    bool ran_out = census->ran_out && set.thread_count == 0 && has_run_out(watcher);
    return ran_out ? WATCHER_RAN_OUT : WATCHER_MOVING;
}

enum watcher_verdict watcher_sweep(struct watcher *watcher, uint64_t now_ns, bool quiescent)
{
    bool open = watcher->board->open;
    watcher->now_ns = now_ns;
    struct census census = take_census(watcher);
    if (!open) {
        return sweep_closed(watcher, quiescent);
    }
    if (quiescent) {
        return sweep_quiescent(watcher, &census);
    }
    bool suspect = census.still_blocked || census.polling || census.ran_out;
    return suspect ? sweep_open(watcher, &census) : WATCHER_MOVING;
}
