/* Where the engine tells a measured run what it does. replay/measure implements this. None of it
 * passes the gate, so a run that is recorded must not be steered by it. */
#ifndef HANGAR_BASE_METER_H
#define HANGAR_BASE_METER_H

#include "engine/base/calls.h"
#include "engine/base/facts.h"

struct board_comm;
struct pool;

/* Set as the rank joins its job, and only in sim. */
extern bool meter_on __attribute__((visibility("hidden")));

/* Goes around every call of a function here. Unless the run is measured it costs one test. */
#define METERED(...) \
    do { \
        if (__builtin_expect(meter_on, 0)) { \
            __VA_ARGS__; \
        } \
    } while (0)

/* What work can be held back for. */
enum meter_shortage {
    METER_SHORT_OF_POOL,   /* A descriptor, a fragment, a request or registered memory. */
    METER_SHORT_OF_CREDIT, /* A credit or a send slot; or the connection, if that is not up. */
};

struct meter_envelope {
    const struct board_comm *comm;
    int32_t peer; /* In MPI_COMM_WORLD. */
    int32_t tag;
    uint16_t sequence;
    uint64_t bytes;
    bool synchronous; /* Of a send. */
};

/* ---- From the gate. ---- */

/* Sets meter_on, if the job is measured. */
void meter_attach(void);

/* First spends the time that the program computed before the call. */
void meter_call_begin(const struct call *call);
void meter_call_end(void);
void meter_fact(enum fact_kind kind, const int64_t fields[FACT_MAX_FIELDS]);

/* A wildcard receive of a loose replay has matched something other than was recorded. */
void meter_wildcard_differs(uint64_t name, int32_t recorded_source, int32_t source);

/* Spends the time of a sleep that a replay would skip. */
void meter_replay_sleep(int64_t ns);

/* A sleep stands for computation, and is scaled with it. */
int64_t meter_scale_ns(int64_t ns);

/* ---- From the engine. `request` is only a name. ---- */

/* The rank to use for the program's send or receive: `peer`, unless a prediction from a trace
 * follows a changed match. */
int32_t meter_follow_match(const struct board_comm *comm, int32_t peer);

void meter_send_posted(const void *request, enum call_kind call, struct meter_envelope envelope);
void meter_receive_posted(const void *request, enum call_kind call);
void meter_matched(const void *request, struct meter_envelope envelope);
void meter_request_done(const void *request);

/* The program, or a collective's round, has no more use for it. It need not be done. */
void meter_request_released(const void *request);

/* `change` more pieces of work are held back, or fewer. Only a credit needs a `peer`. */
void meter_held_back(enum meter_shortage shortage, int32_t peer, int change);
void meter_pool_changed(const struct pool *pool);

/* The rank has joined the communicator that `comm` names on all its members, and is making a
 * collective call on it. `world_ranks` may be NULL for 0 to size - 1; `root` is negative for none.
 */
void meter_joined(uint64_t comm, const int32_t *world_ranks, int32_t size);
void meter_collective(uint64_t comm, int32_t root);

/* `operation` is a literal, and `number` that of its coll_tuned_*_algorithm. */
void meter_algorithm(const char *operation, int number);

#endif
