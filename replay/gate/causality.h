/* Which of two threads' steps must come first, whatever the schedule: vector clocks that follow
 * creation, joins and signals, and not locks. They may order more than the program does, never
 * less. Only a thread that has asked for a stamp has an entry, so most programs pay nothing. */
#ifndef HANGAR_GATE_CAUSALITY_H
#define HANGAR_GATE_CAUSALITY_H

#include "engine/base/map.h"
#include "engine/base/spin.h"

/* All zeroes comes before everything. */
struct causal_clock {
    uint32_t *ticks;
    uint32_t count;
};

/* When a thread took a step. */
struct causal_stamp {
    uint32_t entry;
    struct causal_clock clock;
};

struct causality {
    struct spin guard; /* Guards the rest, and every thread's clock. */
    _Atomic(uint32_t) entries;
    struct map ended;              /* A thread's number to its last clock. */
    struct causal_clock signalled; /* Stands for all conditions, semaphores and barriers at once. */
};

struct causal_thread {
    uint32_t entry; /* From 1; 0 until its first stamp. */
    struct causal_clock clock;
    _Atomic(uint32_t) version; /* Changes whenever the clock may have. */
};

struct gate_thread;

void causality_created(struct gate_thread *parent, struct gate_thread *child);
void causality_ended(struct gate_thread *self);
void causality_joined(struct gate_thread *self, uint32_t ended_thread);
void causality_signals(struct gate_thread *self);
void causality_woken(struct gate_thread *thread);

/* Brings the thread's own stamp up to now. False if too many threads have entries. */
bool causality_stamp(struct gate_thread *self, struct causal_stamp *stamp);

/* False for two steps of one thread. */
bool causality_concurrent(const struct causal_stamp *a, const struct causal_stamp *b);

#endif
