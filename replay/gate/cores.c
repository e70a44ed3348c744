/* A kernel puts two ranks on one core when one wakes the other or the rest are busy, and is slow to
 * part them. Each message then costs a whole spin. Binding would cure that, but would also crowd a
 * rank's threads, and the ranks of several jobs, onto the same cores. */
#include "replay/gate/cores.h"

#include <sched.h>

static bool is_shared(const struct gate_rank *rank, int core)
{
    for (uint32_t other = 0; other < rank->board->job.rank_count; other++) {
        if (other != rank->place.rank && board_rank(rank->board, other)->spun_on_core == core + 1) {
            return true;
        }
    }
    return false;
}

/* To the next core that the thread may use. It stays free to use the others. */
static void move_on(const struct gate_rank *rank, int core)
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
    rank->record->spun_on_core = core + 1;
    if (sched_setaffinity(0, sizeof(next), &next) == 0) {
        sched_setaffinity(0, sizeof(allowed), &allowed);
    }
}

int core_publish(const struct gate_rank *rank)
{
    int core = sched_getcpu();
    if (rank->record->spun_on_core != core + 1) {
        rank->record->spun_on_core = core + 1;
    }
    return core;
}

/* A yield would give a stranger a whole time slice, so a rank with one thread does not. */
void core_make_way(const struct gate_rank *rank)
{
    int core = core_publish(rank);
    if (core >= 0 && is_shared(rank, core)) {
        move_on(rank, core);
    } else if (rank->program_threads > 1) {
        sched_yield();
    }
}
