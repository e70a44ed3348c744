/* Each process's own RLIMIT_MEMLOCK, unlimited at first, and the pages that count against it. */
#ifndef HANGAR_SIM_POSIX_LOCKED_MEMORY_H
#define HANGAR_SIM_POSIX_LOCKED_MEMORY_H

#include "sim/core/process.h"

/* Charges the calling process for the pages, without making them resident. Returns 0, or the
 * errno value with which Linux would refuse to pin them for a device. */
int sim_memory_pin(const void *address, size_t bytes, bool for_writing);
void sim_memory_unpin(struct sim_process *process, const void *address, size_t bytes);

#endif
