/* What AddressSanitizer must be told, if the program or Hangar was built with it. It takes the
 * simulation for one thread that changes stacks. */
#ifndef HANGAR_SIM_CORE_SANITIZER_H
#define HANGAR_SIM_CORE_SANITIZER_H

#include <stdbool.h>

#include "sim/core/stack.h"

void sim_sanitizer_init(void);

/* Whether that instruction is in the runtime of any sanitizer. */
bool sim_sanitizer_has_code(const void *address);

/* A memcpy() that may cross the red zones between globals. */
void sim_sanitizer_copy_unchecked(void *to, const void *from, size_t bytes);

/* The functions below are called only when this is set. */
extern bool sim_sanitized;

/* Announces the stack that is about to be used, and returns the one that was. */
struct sim_stack sim_sanitizer_use_stack(struct sim_stack stack);

/* Forgets the frames that a thread left behind. */
void sim_sanitizer_clear_stack(struct sim_stack stack);

/* Reports the access if it is a bad one. For an access that is made to a parked copy instead. */
void sim_sanitizer_check(const void *address, size_t bytes, bool is_write);

#endif
