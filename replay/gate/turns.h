/* Turns order the steps of a rank's threads; see state.h. */
#ifndef HANGAR_GATE_TURNS_H
#define HANGAR_GATE_TURNS_H

#include "replay/gate/state.h"
#include "traces/records.h"

/* Waits for the turn that `recorded` names in its first field. False if the gate opened first. */
bool turn_await(struct gate_thread *self, enum turn_order order, const struct record *recorded);

/* Takes the next turn and logs `record`, whose first field it fills in. Call it with the
 * turnstile's guard held, and release that with turn_pass(). Returns the turn. */
uint64_t turn_take(struct gate_thread *self, enum turn_order order, struct record *record);
void turn_pass(struct gate_rank *rank, enum turn_order order);

/* Both of them, for a step of the engine. */
void turn_take_engine(struct gate_thread *self, struct record *record);

#endif
