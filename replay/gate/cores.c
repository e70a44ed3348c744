/* A kernel puts two ranks on one core when one wakes the other or the rest are busy, and is slow to
 * part them. Each message then costs a whole spin. Binding would cure that, but would also crowd a
 * rank's threads, and the ranks of several jobs, onto the same cores. */
#include "replay/gate/cores.h"

#include <sched.h>

static bool is_offered(const struct gate_rank *rank, int core)
{
    for (uint32_t other = 0; other < rank->board->job.rank_count; other++) {
        if (board_rank(rank->board, other)->offered_core == core + 1) {
            return true;
        }
    }
    return false;
}

/* To the next core that the thread may use. It stays free to use the others. */
static void move_on(int core)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
        return;
    }
    do {
        core = (core + 1) % CPU_SETSIZE;
    } while (!CPU_ISSET(core, &allowed));
    cpu_set_t next;
    CPU_ZERO(&next);
    CPU_SET(core, &next);
    if (sched_setaffinity(0, sizeof(next), &next) == 0) {
        sched_setaffinity(0, sizeof(allowed), &allowed);
    }
}

void core_offer(const struct gate_rank *rank)
{
    int core = sched_getcpu();
    if (core >= 0 && is_offered(rank, core)) {
        move_on(core);
        return;
    }
    rank->record->offered_core = core + 1;
    sched_yield();
    rank->record->offered_core = 0;
}
