/* The board: memory that the launcher and every rank of a job share.
 *
 * Ranks publish their waits, counts and logs on it, and the launcher reads them without locks,
 * since a deadlock may hold every lock. It outlives any rank. Each process maps it at its own
 * address, so records refer to each other by offset. Nothing on it is ever freed. */
#ifndef HANGAR_BASE_BOARD_H
#define HANGAR_BASE_BOARD_H

#include <stddef.h>
#include <stdint.h>

#include "engine/base/job.h"
#include "engine/base/shared.h"
#include "engine/base/wait.h"

typedef uint64_t board_ref; /* 0 is no record. */

enum stream {
    STREAM_CALLS,
    STREAM_OUTCOMES,
    STREAM_SCHEDULE,
    STREAM_COUNT
};

enum {
    BOARD_STACK_FRAMES = 48,
    BOARD_POOL_SAMPLES = 40,
    BOARD_TEXT_BYTES = 400,
    BOARD_LINK_TEXT_BYTES = 256,
    /* The program's threads are numbered from 0 as they are created; the engine's from here. */
    BOARD_FIRST_SERVICE_THREAD = 1 << 20,
};

/* One stream on its way from a thread to the launcher. The writer waits while it is full. */
struct board_ring {
    board_ref bytes; /* job.ring_bytes long. */
    ATOMIC(uint64_t) written, drained;
};

struct board_thread {
    board_ref next;
    uint32_t id;
    int32_t parent; /* WAIT_NOBODY for the main thread. */
    int32_t os_id;  /* For tgkill(). */
    char name[16];  /* Of a service thread. */
    ATOMIC(bool) ended;

    /* The call that it is in, or CALL_NONE, and the site of its latest call. */
    ATOMIC(uint32_t) call, site;
    ATOMIC(uint64_t) mpi_calls;
    ATOMIC(uint64_t) failed_polls;    /* Tests and probes that found nothing. */
    ATOMIC(uint64_t) moves;           /* Operations that it started or saw complete. */
    ATOMIC(uint64_t) sleeps;          /* Sleeps and timed waits begun. */
    ATOMIC(uint32_t) repeated_sleeps; /* How many of the latest in a row were at one site. */
    ATOMIC(uint64_t) tags_used;       /* board_tag_mask() of all that it has sent or received. */

    /* Read these with board_read_wait(). */
    ATOMIC(uint32_t) wait_sequence; /* Odd while `wait` is being written. */
    ATOMIC(uint32_t) woken;         /* A futex: set by whoever ends the wait. */
    struct wait wait;
    ATOMIC(bool) at_gate; /* Its wait also ends when the gate opens. */

    uint64_t engine_stack_bytes; /* The deepest that the engine has been at a step of a protocol. */

    /* Read these with board_digest(). */
    ATOMIC(uint64_t) digest_before, digest_after, digest_position;
    struct board_ring rings[STREAM_COUNT];

    /* Filled in once the job has stopped. */
    bool stuck; /* By the watcher. */
    ATOMIC(bool) inspected;
    uint32_t frame_count;
    uint32_t frames[BOARD_STACK_FRAMES]; /* Sites, innermost first. */
};

/* Operations between this rank and one peer over one transport. A handler has finished with an
 * operation, and has started whatever it causes, before the operation is counted. */
struct board_link {
    board_ref next;
    int32_t peer;
    char transport[8];
    ATOMIC(uint64_t) sent;      /* Accepted by the transport. */
    ATOMIC(uint64_t) completed; /* Of those, the ones that have left this rank. */
    ATOMIC(uint64_t) received;  /* Of those that the peer sent, the ones handed up here. */
    ATOMIC(uint64_t) underway; /* Connects and RDMA, which end with nothing for the peer to take. */
    ATOMIC(bool) broken;       /* What is still missing, in either direction, will never come. */
    bool cut;                  /* By a fault. */
    char state[BOARD_LINK_TEXT_BYTES]; /* For the user: "connected", or what failed and a cure. */
};

/* A communicator of this rank. Its members are the ranks that list the same key. */
struct board_comm {
    board_ref next;
    ATOMIC(uint64_t) key; /* 0 once it is freed. */
    uint32_t context, size;
    uint32_t site; /* Where it was created; 0 for the predefined ones. */
    char name[32]; /* "MPI_COMM_WORLD", or the call that created it. */
};

/* A pool that has grown or leaked. */
struct board_pool {
    board_ref next;
    char name[40];
    uint64_t leaked;
    uint32_t sample_count;
    struct {
        uint64_t calls, out; /* When it had grown by half again: its thread's MPI calls so far. */
    } samples[BOARD_POOL_SAMPLES];
};

enum board_note_kind {
    NOTE_UNEXPECTED,   /* `message` arrived and no receive fits it. */
    NOTE_OUT_OF_ORDER, /* `message` waits for an earlier one from its sender. */
    NOTE_POSTED,       /* `message` is a receive that nothing has matched. */
    NOTE_POOL,         /* Pool `name` has `count` items out; `limit` is its ceiling or -1. */
    NOTE_QUEUE,        /* Queue `name` holds `count` entries. */
    NOTE_STOCK,    /* `stock` has `limit` in all, by `name` in `parameter`; `count` may be out. */
    NOTE_HOLDING,  /* Rank `peer` holds `count` of `stock`, as `text` says. Alike ones add up. */
    NOTE_SHORTAGE, /* `count` sends to `peer` wait for `stock`. */
};

enum board_stock_kind {
    STOCK_CREDITS,
    STOCK_RECEIVE_BUFFERS,
    STOCK_REGISTERED_BYTES
};

/* Something of limited supply, of which several ranks may each know a part. */
struct board_stock {
    enum board_stock_kind kind;
    int32_t owner;
    int32_t user;  /* The one rank that draws on it, or WAIT_ANY. */
    int32_t queue; /* Or WAIT_ANY. */
};

/* A piece of a rank's state, written when the rank is inspected. */
struct board_note {
    board_ref next;
    enum board_note_kind kind;
    struct wait_operation message;
    char name[40];
    char parameter[40]; /* The MCA parameter that sets `limit`. */
    int64_t count, limit;
    int64_t alike;     /* Of a pool: so many of its items were taken at `sites`. */
    uint32_t sites[2]; /* A place in the engine, and its caller. */
    struct board_stock stock;
    int32_t peer;
    char text[80];
};

enum board_failure_kind {
    FAILURE_NONE,
    FAILURE_ABORT,       /* MPI_Abort */
    FAILURE_MPI_ERROR,   /* Under MPI_ERRORS_ARE_FATAL. */
    FAILURE_UNREACHABLE, /* No transport reaches a peer. */
    FAILURE_ENGINE,      /* A transport or the runtime cannot go on. */
    FAILURE_SIGNAL,      /* `status` is the signal. */
    FAILURE_DIVERGED,    /* `text` says where; `recorded` and `seen` are the two values. */
    FAILURE_BAD_TRACE,   /* A stream holds something that no recording writes. */
};

/* A rank that fails says why and then waits to be killed, so that its peers see no reset. */
struct board_failure {
    ATOMIC(uint32_t) kind; /* enum board_failure_kind; written last. */
    ATOMIC(bool) claimed;
    int32_t status;
    uint32_t thread, call, site;
    uint32_t order; /* Among the job's failures, from 0. */
    char text[BOARD_TEXT_BYTES], recorded[BOARD_TEXT_BYTES], seen[BOARD_TEXT_BYTES];
};

/* One compressed piece of a stream in the trace file. */
struct board_block {
    uint64_t file_offset;
    uint32_t stored_bytes, raw_bytes;
};

/* Where a replay finds one thread's streams. */
struct board_log {
    board_ref next;
    uint32_t thread;
    board_ref blocks[STREAM_COUNT]; /* Arrays of struct board_block. */
    uint32_t block_counts[STREAM_COUNT];
};

/* What one of the job's faults has done in one rank. */
struct board_fault_tally {
    ATOMIC(uint64_t) uses, strikes, first_struck;
};

enum board_phase {
    PHASE_BEFORE_INIT,
    PHASE_INITIALIZED,
    PHASE_FINALIZED
};

struct board_rank {
    uint32_t host;
    ATOMIC(int32_t) os_id;   /* Of the process that uses MPI; 0 until one does. */
    ATOMIC(uint32_t) phase;  /* enum board_phase */
    ATOMIC(bool) concurrent; /* MPI_THREAD_MULTIPLE: threads may be in MPI at once. */
    ATOMIC(bool) any_thread; /* Threads other than the one that initialised MPI may call it. */
    ATOMIC(uint32_t) init_thread;
    ATOMIC(uint32_t) fences;         /* Fences entered. */
    ATOMIC(bool) published;          /* Its modex keys are committed. */
    ATOMIC(uint64_t) backlog;        /* Work queued until a transport or a pool has room. */
    ATOMIC(int32_t) awaiting_memory; /* Positive while some of it waits for memory to register. */
    ATOMIC(board_ref) threads, links, comms, notes; /* Newest first. */
    ATOMIC(board_ref) findings;                     /* Likewise; see findings.h. */
    ATOMIC(board_ref) pools, collective_logs;
    ATOMIC(uint64_t) collective_log_count;
    ATOMIC(bool) finalizing;
    /* Its senders add their messages and it takes off those that came, as communicators close. */
    ATOMIC(uint16_t) messages_due;
    ATOMIC(bool) abandons_work; /* It finalizes with requests unfinished. */
    ATOMIC(board_ref) failure;
    ATOMIC(bool) progressed_freely; /* In an exact replay: it has made progress past its log. */
    ATOMIC(int32_t) spun_on_core;   /* One more than the core of its latest spin, or 0. */
    board_ref fault_tallies; /* One for each of the job's faults, if any concerns the rank. */
    void (*inspect)(const char *system_wait); /* In sim: see world_on_inspect(). */

    board_ref logs;                   /* Set by board_add_log(). */
    ATOMIC(uint32_t) logs_unfinished; /* A futex. */

    ATOMIC(bool) is_exiting; /* It has called exit(), and not merely _exit(). */
    ATOMIC(bool) exited;     /* By the launcher, after `wait_status`. */
    int wait_status;
};

struct board {
    uint64_t capacity_bytes;
    ATOMIC(uint64_t) used_bytes;
    struct job job;
    board_ref ranks, hosts, sites;
    ATOMIC(uint32_t) failures;        /* Ranks that have published a failure. */
    ATOMIC(uint32_t) logs_unfinished; /* Recorded threads that have not used up their logs. */
    ATOMIC(bool) matches_changed;     /* A wildcard of a loose replay matched anew. */
    ATOMIC(bool) open;                /* Nothing is forced any more. */
    ATOMIC(bool) frozen;              /* The job is over: a thread that comes to the gate stops. */
    board_ref modex;                  /* The runtime server's keys; 0 if it runs elsewhere. */
    board_ref launcher;               /* The launcher's own record; ranks never read it. */
};

/* Makes a board with room for the job's ranks and hosts, and a close-on-exec descriptor for it.
 * NULL, with errno set, on failure. */
struct board *board_create(const struct job *job, int *fd);
struct board *board_map(int fd);
void board_unmap(struct board *board);

/* Zeroed memory. Safe in a signal handler. */
board_ref board_alloc(struct board *board, size_t bytes);
board_ref board_add_text(struct board *board, const char *text);

static inline void *board_at(const struct board *board, board_ref ref)
{
    return ref == 0 ? NULL : (char *)board + ref;
}

static inline board_ref board_ref_of(const struct board *board, const void *record)
{
    return (board_ref)((const char *)record - (const char *)board);
}

static inline struct board_rank *board_rank(const struct board *board, uint32_t rank)
{
    return (struct board_rank *)((char *)board + board->ranks) + rank;
}

static inline struct job_host *board_host(const struct board *board, uint32_t host)
{
    return (struct job_host *)((char *)board + board->hosts) + host;
}

/* Visits a list of records, such as a rank's threads. */
#define board_for_each(type, record, board, first) \
    for (type *record = (type *)board_at(board, first); record != NULL; \
         record = (type *)board_at(board, record->next))

/* Publishes a record whose first member is `next`. */
void board_push(struct board *board, ATOMIC(board_ref) *first, void *record);

struct board_thread *board_add_thread(struct board *board, uint32_t rank, uint32_t id,
                                      int32_t parent);

/* Registers a recorded thread that has at least one block; the caller fills in the blocks. */
struct board_log *board_add_log(struct board *board, uint32_t rank, uint32_t thread);

/* Copies a thread's wait. One that has been woken, or is changing, reads as WAIT_NONE. The number
 * returned differs whenever the wait has been published again. */
uint32_t board_read_wait(const struct board_thread *thread, struct wait *wait);

/* Ends a thread's current wait at the gate. */
void board_wake(struct board_thread *thread);

/* Stops forcing, for the whole job, and wakes the threads that wait for that. */
void board_open_gate(struct board *board);

/* The job's digest. Call it when no rank is running. */
uint64_t board_digest(const struct board *board);

/* MPI calls so far, over all ranks. */
uint64_t board_count_calls(const struct board *board);

/* A wildcard stands for every tag, and all collectives share one bit. */
static inline uint64_t board_tag_mask(int32_t tag)
{
    if (tag == WAIT_ANY) {
        return UINT64_MAX >> 1;
    }
    return (uint64_t)1 << (tag < 0 ? 63 : tag % 63);
}

#endif
