/* The gate's view of a rank and of its threads.
 *
 * Each thread has its own three logs. Order between threads comes from turns: a step that other
 * threads can observe takes the rank's next turn, and its record says how many turns others took
 * since the thread's last. A replay waits for that turn before it takes the step. The engine's
 * steps and the program's own synchronisation count turns apart, so that a loose replay can force
 * the second without the first. */
#ifndef HANGAR_GATE_STATE_H
#define HANGAR_GATE_STATE_H

#include <pthread.h>

#include "engine/base/gate.h"
#include "engine/base/inbox.h"
#include "engine/base/map.h"
#include "engine/base/spin.h"
#include "replay/gate/causality.h"
#include "replay/gate/lock_order.h"

enum turn_order {
    TURNS_ENGINE,
    TURNS_PROGRAM,
    TURN_ORDER_COUNT
};
enum clock_family {
    GATE_REALTIME,
    GATE_MONOTONIC,
    GATE_OTHER_CLOCK,
    GATE_CLOCK_COUNT
};
enum {
    SITE_CACHE_ENTRIES = 64,
    INSPECTOR_LIMIT = 8
};

struct turnstile {
    struct spin guard; /* Makes taking a turn and logging it one step. */
    _Atomic(uint64_t) next;
    _Atomic(uint32_t) waiting;
};

struct gate_rank {
    struct world_place place;
    struct board *board;
    struct board_rank *record;
    struct turnstile turnstiles[TURN_ORDER_COUNT];

    /* Guarded by the program's turnstile. */
    _Atomic(uint32_t) program_threads;
    struct map sync_objects;
    struct map handles;              /* A pthread_t to its thread. */
    _Atomic(uint32_t) sync_sleepers; /* On conditions and semaphores. */

    struct spin guard;   /* Guards the next three. */
    struct list threads; /* Those that are alive. */
    struct list ended;   /* The others, which a join or a lock may still name. */
    struct map regions;  /* Address window to region number. */
    struct {
        void (*inspect)(void *argument);
        void *argument;
    } inspectors[INSPECTOR_LIMIT];
    _Atomic(bool) noted;
    struct causality causality;
    struct lock_order lock_order;

    _Atomic(const struct hidden_library *) hidden_libraries;
    uint32_t armed_faults; /* A bit for each kind that may strike this rank. */
    bool job_may_cut;
    int64_t began_ns; /* What a fault's `at` counts from. */
    pthread_key_t exit_key;
    struct map wildcards;    /* In a loose replay: pages of what wildcard receives matched. */
    _Atomic(int64_t) unsent; /* See inbox_count_unsent(). */
    /* Recorded minus real time, so that clocks go on smoothly when a replay's log ends. */
    _Atomic(int64_t) clock_offsets_ns[GATE_CLOCK_COUNT];
};

/* Where a thread's tests or probes keep failing. The frames are in its record. */
struct polling_loop {
    uint64_t sleeps_before;
    uint32_t call, site, frame_count; /* `call` is CALL_NONE until they are taken. */
};

/* Never freed, since a waker may still hold it when the thread ends. */
struct gate_thread {
    struct list node;
    struct gate_rank *rank;
    const struct board *board; /* The rank's. */
    struct board_thread *record;
    unsigned depth;            /* Above 0, its POSIX calls are the engine's own. */
    struct log_writer *writer; /* NULL unless recording. */
    struct log_reader *reader; /* NULL unless replaying. */
    uint64_t digest;
    uint64_t turns[TURN_ORDER_COUNT]; /* One past the last that it took. */

    _Atomic(bool) parked;
    _Atomic(struct inbox_wire *) parked_in; /* NULL when it sleeps on its futex. */
    _Atomic(const void *) awaited;          /* The turnstile, lock or thread that it waits for. */
    _Atomic(uint64_t) awaited_turn;

    pthread_t handle;
    _Atomic(uint32_t) cancelled; /* A futex, on which it sleeps. */
    _Atomic(bool) met_cancellation_point;
    void *(*run)(void *argument);
    void *argument;
    void *signal_stack;
    void *spare_event; /* See inbox_event_alloc(). */

    uint64_t wildcard_count;
    uint64_t failures_in_a_row;
    struct polling_loop polling_loop;
    uint32_t sleep_site;
    struct {
        const void *address;
        uint32_t site;
    } sites[SITE_CACHE_ENTRIES];

    /* For the detectors. */
    uint32_t finding_count;
    struct held_locks engine_locks, program_locks;
    struct causal_thread causal;
    struct lock_order_thread order;
    intptr_t stack_base; /* Where it entered the engine. */
    bool recursed;
};

/* NULL until the process joins a job, and in a child that it forks. */
extern struct gate_rank *gate_rank;

/* NULL on threads that the gate does not know, such as a library's own. */
extern _Thread_local struct gate_thread *gate_self __attribute__((tls_model("initial-exec")));

/* True when a step has no log to follow and no reason to stop. */
static inline bool gate_is_free(const struct gate_thread *self)
{
    return self->reader == NULL &&
           !atomic_load_explicit(&self->board->frozen, memory_order_relaxed);
}

/* True when a step has no log to write either. */
static inline bool gate_is_clear(const struct gate_thread *self)
{
    return self->writer == NULL && gate_is_free(self);
}

enum {
    WILDCARD_ORDINAL_BITS = 40
};

static inline uint64_t wildcard_name(uint64_t thread, uint64_t ordinal)
{
    return thread << WILDCARD_ORDINAL_BITS | ordinal;
}

/* ---- threads.c ---- */

struct gate_thread *gate_thread_create(struct gate_rank *rank, uint32_t id, int32_t parent);

/* Makes `thread` the calling thread's identity until it ends. */
void gate_thread_enter(struct gate_thread *thread);

/* The calling thread, which is taken on as one of the program's if it is unknown. */
struct gate_thread *gate_thread_current(void);

/* Starts a POSIX thread that enters `thread` and runs its `run`. Returns an errno. */
int gate_thread_start(struct gate_thread *thread, pthread_t *handle,
                      const pthread_attr_t *attributes);

/* The destructor of gate_rank.exit_key. */
void gate_thread_leave(void *thread);

/* Starts a POSIX thread that the gate does not see and the program's signals do not reach. */
pthread_t gate_start_hidden_thread(void *(*run)(void *), void *argument);

void gate_thread_await_end(struct gate_thread *self, const struct board_thread *other);

/* Wakes each thread whose `awaited` is this. */
void gate_wake_awaiting(struct gate_rank *rank, const void *awaited);

/* ---- calls.c ---- */

/* Runs the event's handler. */
void gate_handle_event(struct gate_thread *self, struct inbox_event *event);

/* ---- rank.c ---- */

/* Waits until the wire has sent all that it accepted in an exact replay. */
void gate_await_unsent(struct gate_thread *self);

/* ---- failure.c ---- */

bool gate_has_launcher(void);
void gate_stop_if_frozen(struct gate_thread *self);
void gate_catch_crashes(void);
void gate_inspect_thread(const char *system_wait);
_Noreturn void gate_diverge(const char *what, const char *recorded, const char *seen);

void gate_hide_linked_libraries(void);

/* Whether the address lies in a library that the engine loaded. */
bool gate_is_hidden(const struct gate_rank *rank, const void *address);

#endif
