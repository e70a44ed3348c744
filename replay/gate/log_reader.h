/* Reads the calling thread's recorded logs in a replay. */
#ifndef HANGAR_GATE_LOG_READER_H
#define HANGAR_GATE_LOG_READER_H

#include "replay/gate/state.h"
#include "traces/records.h"

/* Call it on the thread itself. A thread that the trace does not know gets empty logs. */
void log_reader_open(struct gate_thread *self);
void log_reader_close(struct gate_thread *self);

/* Fills gate_rank.wildcards from the outcomes of all the rank's threads. */
void log_reader_load_wildcards(struct gate_rank *rank);

/* The source and tag that a wildcard receive matched, or NULL. */
const int32_t *log_reader_wildcard(const struct gate_rank *rank, uint64_t name);

/* Every gated step starts with one of these two. They give the record that the step must match, or
 * NULL when it is free. A thread whose logs are used up waits in them for the gate to open, and
 * any thread stops in them once the job is over. `step` names the step, for a divergence. */
const struct record *log_expect(struct gate_thread *self, enum stream stream, const char *step);
const struct call *log_expect_call(struct gate_thread *self, const struct call *seen);

/* Moves past the expected record, or one of the steps that a count stands for. */
void log_consume(struct gate_thread *self, enum stream stream);

/* The next recorded call, forced or not; NULL when there are no more. */
const struct call *log_next_call(struct gate_thread *self);

/* Waits until nothing is forced any more. */
void log_await_open(struct gate_thread *self);

/* Stops the replay, because the thread took `step` where the stream has `recorded`. */
_Noreturn void log_mismatch(enum stream stream, const struct record *recorded, const char *step);

#endif
