/* Turns two accesses into a finding. */
#ifndef HANGAR_RACES_REPORT_H
#define HANGAR_RACES_REPORT_H

#include "replay/races/shadow.h"

/* A thread's place in vector clocks, which is the same in a replay. */
uint32_t slot_of_thread(uint32_t id);

void report_race(const struct access *later, const struct access *earlier);

#endif
