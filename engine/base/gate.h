/* The gate: every choice that can differ between two runs of a rank passes here, to be recorded or
 * forced. replay/gate implements it.
 *
 * The rule for code above it: what it does may depend only on its arguments, on state guarded by a
 * `struct lock`, and on what these functions return. Never on an address, a descriptor, a port or
 * the time. Events from the wire come through engine/base/inbox.h. */
#ifndef HANGAR_BASE_GATE_H
#define HANGAR_BASE_GATE_H

#include "engine/base/calls.h"
#include "engine/base/facts.h"
#include "engine/base/world.h"

/* ---- The rank. ---- */

/* Joins the job, if that has not happened already; with no launcher the process is a job of one
 * rank. MPI_Init calls it first. */
void gate_attach(void);

/* NULL before the process has joined. */
const struct world_place *gate_place(void);

/* Ends the job. The launcher reports `format` as the cause, with the thread's call and site. */
NORETURN __attribute__((format(printf, 3, 4))) void gate_fail(enum board_failure_kind kind,
                                                              int status, const char *format, ...);

/* Waits to be killed, because the job is ending for a reason that is reported elsewhere. */
NORETURN void gate_stop(void);

/* `inspect` adds notes to the board once the job has stopped. It runs in a signal handler and
 * must take no lock. Adding the same argument again with NULL removes it. */
void gate_on_inspect(void (*inspect)(void *argument), void *argument);

/* ---- The program's calls. ---- */

/* Brackets one call by the program. What the thread does in between is the engine's own business:
 * its POSIX calls are not the program's, and a nested pair is ignored. Does nothing in a process
 * that has not joined a job. A replay compares `arguments` with the recorded ones, so they must be
 * logical: no addresses, and no handles that depend on thread order. */
void gate_call_begin(enum call_kind kind, const void *return_address, const int64_t *arguments,
                     size_t argument_count, const void *const *places, size_t place_count);
void gate_call_end(void);

/* True in a job that is not recorded, replayed, measured or given faults. The gate then wants no
 * more than the digest and the watcher need, and a call may begin with its arguments left out. */
bool gate_only_watches(void);
void gate_call_begin_bare(enum call_kind kind, const void *return_address);

/* Call these before and after loading a library. The locks that it and its dependencies take are
 * then never the program's, not even in their destructors. */
size_t gate_count_libraries(void);
void gate_hide_libraries_after(size_t count);

/* False when nobody reads the arguments, so that costly ones need not be gathered. */
bool gate_wants_arguments(void);

/* The flags that a call about to be played takes from its record, since no argument gives them. */
int64_t gate_played_flags(void);

/* The calling thread's record, which has its logical number and its current call and site. */
struct board_thread *gate_thread_record(void);

/* Whether to take a stack that only a report would show. */
bool gate_wants_stacks(void);

/* ---- Outcomes: what the program can see. ---- */

/* A clock reading, in nanoseconds. A replay returns the recorded one. */
int64_t gate_clock(int64_t observed_ns);

struct gate_outcome {
    bool found; /* False for a test or probe that found nothing; the rest is then 0. */
    int32_t index, source, tag;
};

/* True when a loose replay dictates the outcome of the current test, probe or wait for any: the
 * caller must then bring it about, waiting if need be. In an exact replay it comes by itself. */
bool gate_outcome_dictated(struct gate_outcome *outcome);

/* Records the outcome, or holds it against the recorded one. */
void gate_outcome(const struct gate_outcome *outcome);

/* Names a wildcard receive as it is posted. A loose replay narrows *source and *tag to what it
 * matched when it was recorded. */
uint64_t gate_wildcard_posted(int32_t *source, int32_t *tag);
void gate_wildcard_matched(uint64_t name, int32_t source, int32_t tag);

/* After a test or probe that found nothing: true when the caller should now say what it polls
 * for, with gate_publish(). */
bool gate_poll_failed(void);
void gate_publish(const struct wait *wait);

/* The thread started an operation with this tag, or saw one complete. */
void gate_moved(int32_t tag);

/* ---- The schedule: the engine's inner choices. ---- */

/* Adds what the engine just did to the digest. An exact replay stops if it did something else. */
void gate_fact(enum fact_kind kind, const int64_t fields[FACT_MAX_FIELDS]);

/* A value that the world chose. An exact replay returns the recorded one instead. */
int64_t gate_choose(enum choice_kind kind, int64_t observed);

/* The result of looking, without a lock, for something that is usually not there. Misses cost the
 * log only a count. After a hit, take the lock and look again. */
bool gate_glance(bool seen);

/* Whether the schedule is being forced, so that a wire half must expect to be overruled. */
bool gate_is_exact_replay(void);

/* ---- Faults. Each counts a use with `peer`, or FAULT_ANY, and gives the fault that strikes it or
 * NULL. ---- */

const struct fault *gate_fault(enum fault_kind kind, int32_t peer);

/* For a fault whose effects pass the gate anyway. Any thread may ask; an exact replay has none. */
const struct fault *gate_wire_fault(enum fault_kind kind, int32_t peer);

/* Pauses the calling thread if such a wire fault strikes. */
void gate_fault_pause(enum fault_kind kind, int32_t peer);

/* ---- The engine's own threads. ---- */

enum gate_service {
    SERVICE_RUNTIME,
    SERVICE_OPENIB_EVENTS
};

struct gate_thread *gate_service_start(enum gate_service service, const char *name,
                                       void *(*run)(void *argument), void *argument);
void gate_service_join(struct gate_thread *thread);

#endif
