/* A private copy of what the board says about threads, ranks and links, taken without locks.
 *
 * The board is read twice, back to back. Whatever read the same both times held at one instant
 * between the two; whatever did not is marked `changing`, and must be taken to be moving. */
#ifndef HANGAR_DIAGNOSIS_SNAPSHOT_H
#define HANGAR_DIAGNOSIS_SNAPSHOT_H

#include "engine/base/board.h"
#include "engine/base/map.h"

/* What the watcher has learnt about a thread from earlier snapshots. */
struct habits {
    uint64_t signature;      /* Of its wait, apart from wake-ups that achieved nothing. */
    uint64_t still_since_ns; /* When the signature last changed. */
    bool periodic;           /* It sleeps at one place again and again. */
    bool polls;              /* It has done nothing but poll since `polls_since_ns`. */
    bool polls_vary;         /* Not always for the same thing. */
    uint64_t polls_since_ns, polls_before;
    uint64_t last_poll_ns, nap_ns; /* `nap_ns` lay between its last two polls, if it slept there. */
    uint64_t polled_signature;     /* Of `polled`; 0 if it has published nothing. */
    struct wait polled;
    uint64_t moves, sleeps, failed_polls;            /* At the last sweep. */
    uint64_t window_ns, window_polls, window_sleeps; /* Where the poll rate is measured from. */
    uint32_t looks, looks_in_poll; /* Sweeps since then, and those that caught it inside a poll. */
};

struct seen_thread {
    struct board_thread *record;
    uint32_t rank, id;
    size_t index; /* In snapshot.threads. */
    bool changing;
    uint32_t sequence, call, repeated_sleeps;
    uint64_t mpi_calls, failed_polls, moves, sleeps, tags_used;
    struct wait wait;
    struct habits habits; /* Kept from one snapshot to the next. */
};

struct seen_rank {
    size_t first_thread, thread_count;
    enum board_phase phase;
    uint32_t fences, init_thread;
    bool concurrent, any_thread, published, backlog, awaits_memory, changing;
    bool exited, exited_badly;
    bool progresses; /* One of its threads hands up what arrives. */
};

/* One direction of a link. */
struct flow {
    uint32_t from, to;
    const struct board_link *link; /* The sender's, or failing that the receiver's. */
    uint64_t sent, completed, received;
    uint64_t first_total; /* Of the three, at the first reading. */
    bool broken, changing;
};

struct snapshot {
    const struct board *board;
    uint32_t rank_count;
    struct seen_rank *ranks;
    struct seen_thread **threads; /* By rank. Only those that exist: not ended, nor exited. */
    size_t thread_count, thread_capacity;
    struct flow **flows;
    size_t flow_count, flow_capacity;
    struct map threads_by_id, flows_by_ends;
};

void snapshot_init(struct snapshot *snapshot, const struct board *board);
void snapshot_fini(struct snapshot *snapshot);

/* The first reading, of ranks and threads only. */
void snapshot_glance(struct snapshot *snapshot);

/* After snapshot_glance(): adds the links, then reads everything again. */
void snapshot_confirm(struct snapshot *snapshot);

/* NULL if the thread has ended or is not on the board. */
struct seen_thread *snapshot_find_thread(const struct snapshot *snapshot, uint32_t rank,
                                         int32_t id);

/* NULL if `ref` does not lie on the board. */
const struct board_comm *snapshot_comm(const struct snapshot *snapshot, board_ref ref);

/* Whether a flow has data that a waiting thread is about to consume. */
bool flow_in_flight(const struct snapshot *snapshot, const struct flow *flow);

static inline bool thread_is_service(const struct seen_thread *thread)
{
    return thread->id >= BOARD_FIRST_SERVICE_THREAD;
}

static inline bool wait_is_in_mpi(const struct wait *wait)
{
    return wait->kind == WAIT_OPERATIONS || wait->kind == WAIT_FENCE || wait->kind == WAIT_MODEX ||
           wait->kind == WAIT_POOL;
}

static inline bool wait_is_on_threads(const struct wait *wait)
{
    return wait->kind == WAIT_LOCK || wait->kind == WAIT_SIGNAL || wait->kind == WAIT_JOIN;
}

static inline bool wait_blocks(const struct wait *wait)
{
    return !wait->polling && (wait_is_in_mpi(wait) || wait_is_on_threads(wait));
}

static inline uint32_t wait_listed_count(const struct wait *wait)
{
    if (wait->kind != WAIT_OPERATIONS) {
        return 0;
    }
    return wait->operation_count < WAIT_MAX_OPERATIONS ? wait->operation_count
                                                       : WAIT_MAX_OPERATIONS;
}

static inline bool operation_is_send(const struct wait_operation *operation)
{
    return operation->direction == WAIT_SEND || operation->direction == WAIT_SYNCHRONOUS_SEND;
}

#endif
