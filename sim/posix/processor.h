/* The simulated processor, whose time-stamp counter ticks once a virtual nanosecond. */
#ifndef HANGAR_SIM_POSIX_PROCESSOR_H
#define HANGAR_SIM_POSIX_PROCESSOR_H

#include <stdbool.h>

/* Makes rdtsc and rdtscp fault from now on, where the kernel allows that. */
void sim_processor_init(void);

/* Whether a SIGSEGV came from one of those instructions. */
bool sim_processor_trapped(const void *machine_context);

/* Carries it out. In the simulation it may wait, as any reading of a clock may. */
void sim_processor_emulate(void *machine_context);

bool sim_processor_is_described_by(const char *path);

/* A real descriptor of /proc/cpuinfo, with the counter's frequency in place of the real one. */
int sim_processor_open_description(void);

#endif
