/* The steps of the outcomes stream that the gate's own parts share. */
#ifndef HANGAR_GATE_OUTCOMES_H
#define HANGAR_GATE_OUTCOMES_H

#include "replay/gate/state.h"
#include "traces/records.h"

/* As log_expect(), and the record must be of this kind. */
const struct record *outcome_expect(struct gate_thread *self, enum outcome_record kind,
                                    const char *step);

/* Each gives the recorded value in a replay, and otherwise the observed one. */
int64_t outcome_random(struct gate_thread *self, int64_t observed);
int64_t outcome_clock(struct gate_thread *self, clockid_t clock, int64_t observed_ns);

/* Turns a deadline that the program worked out from gated readings into one on the real clock. */
struct timespec outcome_real_deadline(const struct gate_rank *rank, clockid_t clock,
                                      const struct timespec *deadline);

#endif
