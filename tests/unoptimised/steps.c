/* Counts the basic blocks that a rank runs in the library: a measure of work that no load on the
 * machine changes. */
#include <stdint.h>

/* The compiler calls it by this name at the start of each block. */
__attribute__((visibility("hidden"))) void count_step(void) __asm__("__sanitizer_cov_trace_pc");
uint64_t library_steps(void);

static uint64_t steps;

void count_step(void)
{
    steps++;
}

uint64_t library_steps(void)
{
    return steps;
}
