/* Follows a thread from sweep to sweep: how long it has been still, and whether it is a heartbeat
 * or only polls. */
#ifndef HANGAR_DIAGNOSIS_HABITS_H
#define HANGAR_DIAGNOSIS_HABITS_H

#include "replay/diagnosis/snapshot.h"

struct habit_rules {
    uint64_t window_ns;            /* The poll rate is measured over this long. */
    uint64_t min_polls_per_second; /* Below it, a thread mostly awake between polls computes. */
};

/* Call it once per snapshot. */
void habits_update(struct seen_thread *thread, const struct habit_rules *rules, uint64_t now_ns);

#endif
