/* What happened when, in the virtual time of a simulated run. cli/measure.h produces it. Records
 * are lent for the length of a callback, and ranks are those of MPI_COMM_WORLD. */
#ifndef HANGAR_TRACES_TIMELINE_H
#define HANGAR_TRACES_TIMELINE_H

#include "engine/base/calls.h"

#define TIMELINE_NEVER UINT64_MAX

enum {
    TIMELINE_MAX_STEPS = 256
};

/* One call of the program's: MPI, synchronisation, a sleep or a clock. Given when it returns, so
 * each thread's come in order. Those that never returned come last. */
struct timeline_call {
    uint32_t rank, thread;
    uint64_t ordinal; /* Among its thread's calls, from 0: its place in the calls stream. */
    enum call_kind kind;
    uint32_t site; /* An index into the trace's sites; 0 if unknown. */
    uint64_t begin_ns, end_ns;
    bool unfinished; /* `end_ns` is then the end of the run. */
    uint64_t comm;   /* Of a collective, as its members name it; otherwise 0. */
    int32_t root;    /* In `comm`; negative for none, and on an inter-communicator. */
};

/* A rank's place in a communicator of two or more. An inter-communicator counts as both its groups.
 * Given as the rank joins, and again if the same members use the same context later. */
struct timeline_member {
    uint64_t comm; /* Not the key that messages have. */
    uint32_t comm_size, comm_rank, rank;
};

struct timeline_end {
    uint32_t rank, thread;
    uint64_t ordinal;    /* Of the call in which the thread posted it... */
    enum call_kind call; /* ...and the call that it serves, which may be an earlier MPI_Ibcast. */
    uint64_t posted_ns, done_ns;

    /* Times tie, so a rank takes a turn, from 1, for each end that it posts and each that it takes
     * as complete: in a wait, a test or a collective's round. 0 if it never did. */
    uint64_t posted_turn, awaited_turn;
    uint64_t awaited_ordinal; /* The call in which `awaited_thread` did so. */
    uint32_t awaited_thread;
};

/* One message, whatever fragments carried it. Given when both ends are done and released. Those
 * that never were come last, with TIMELINE_NEVER for what did not happen; if nothing matched one,
 * `receiver` has only its rank. */
struct timeline_message {
    struct timeline_end sender, receiver;
    int32_t tag;   /* Negative for a part of a collective. */
    uint64_t comm; /* The same on all members. A freed communicator's may be used again. */
    uint32_t context, comm_size;
    uint64_t bytes;
    bool synchronous;
};

enum timeline_series_kind {
    TIMELINE_POOL, /* The most items that were out during each step. */
    TIMELINE_LINK, /* The share of the link's rate that was used in each step, from 0 to 1. */
};

/* Given after all calls and messages. Every series of a run has the same steps, from time 0. */
struct timeline_series {
    enum timeline_series_kind kind;
    const char *name; /* "ob1 send requests", "node3 up" */
    uint32_t rank;    /* Of a pool. */
    double limit;     /* A pool's ceiling, or 0 if it has none; a link's bytes a second. */
    uint64_t step_ns;
    size_t count; /* At most TIMELINE_MAX_STEPS. */
    const float *values;
};

/* Any callback may be NULL. */
struct timeline_sink {
    void *context;
    void (*on_call)(void *context, const struct timeline_call *call);
    void (*on_message)(void *context, const struct timeline_message *message);
    void (*on_series)(void *context, const struct timeline_series *series);
    void (*on_member)(void *context, const struct timeline_member *member);
};

#endif
