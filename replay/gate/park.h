/* How a thread blocks and tells the watcher why. The pattern, which loses no wake-up:
 *
 *     while (park_prepare(self), !ready) {
 *         struct wait *wait = park_describe(self, kind);
 *         ...
 *         park_sleep(self, NULL);
 *     }
 *     park_finish(self);
 *
 * Whoever makes it ready does so first, and then calls park_wake(). */
#ifndef HANGAR_GATE_PARK_H
#define HANGAR_GATE_PARK_H

#include "replay/gate/state.h"

void park_prepare(struct gate_thread *self);

/* Starts to rewrite a thread's published wait; park_publish() or a sleep ends that. */
struct wait *park_describe(struct gate_thread *thread, enum wait_kind kind);
void park_publish(struct gate_thread *thread);

/* May return early. */
void park_sleep(struct gate_thread *self, const struct timespec *timeout);
void park_sleep_in(struct gate_thread *self, struct inbox_wire *wire);

/* Withdraws the published wait. */
void park_finish(struct gate_thread *self);

void park_wake(struct gate_thread *thread);

/* Says why the thread will never go on, and does not. */
_Noreturn void park_for_good(struct gate_thread *self, enum wait_kind kind);

#endif
