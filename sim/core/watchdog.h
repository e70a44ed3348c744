/* Says once when a thread has held the processor for long without a simulated call. It may be
 * computing, so the run goes on. */
#ifndef HANGAR_SIM_CORE_WATCHDOG_H
#define HANGAR_SIM_CORE_WATCHDOG_H

#include <stdint.h>

/* 0 for the default patience. */
void sim_watchdog_start(uint64_t patience_ns);

#endif
