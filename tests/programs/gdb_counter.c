/* Reads the cycle counter in both ways, which the simulator traps, and then makes a real fault. */
#include <x86intrin.h>

static volatile int reads;
static int *volatile nowhere;

int main(void)
{
    unsigned processor = 0;
    reads += __rdtsc() != ~0ULL;
    reads += __rdtscp(&processor) != ~0ULL;
    *nowhere = reads; /* faults */
    return 0;
}
