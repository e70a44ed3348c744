/* Priority order is that of PCT (Burckhardt and others, ASPLOS 2010), within each process: threads
 * get random priorities, the highest runs, and at a few random steps the running one drops to the
 * bottom. It gives one thread the long lead that random order almost never does. */
#include "sim/core/policy.h"

#include "sim/core/base.h"
#include "sim/core/random.h"

#define MAX_WAKE_DELAY_NS UINT64_C(100)
/* A thread that makes so many calls without waiting may be spinning on one that it keeps out. */
#define CALLS_PER_DEMOTION 4096

struct progress {
    uint32_t steps, changes;
};

static struct sim_local progresses = {.bytes = sizeof(struct progress)};
static struct sim_schedule schedule;
static uint64_t calls_per_preemption;
static int64_t lowest_priority;

void sim_policy_init(const struct sim_schedule *wanted)
{
    schedule = *wanted;
    calls_per_preemption = UINT64_C(2) << sim_random_below(4);
}

static int64_t priority_of(struct sim_thread *thread)
{
    if (thread->priority == 0) {
        thread->priority = 1 + (int64_t)sim_random_below(INT64_MAX);
    }
    return thread->priority;
}

void sim_policy_demote(struct sim_thread *thread)
{
    thread->priority = --lowest_priority;
}

struct sim_thread *sim_policy_choose(struct sim_thread *any)
{
    struct sim_thread *best = any;
    if (!schedule.by_priority) {
        return best;
    }
    list_for_each (node, &any->process->threads) {
        struct sim_thread *thread = container_of(node, struct sim_thread, process_node);
        if (thread->state == SIM_THREAD_READY && priority_of(thread) > priority_of(best)) {
            best = thread;
        }
    }
    return best;
}

/* Makes every choice of `priority_changes` among the first `priority_steps` equally likely. */
static bool is_change_point(struct sim_process *process)
{
    struct progress *done = sim_local(process, &progresses);
    if (done->steps == schedule.priority_steps) {
        return false;
    }
    uint32_t steps_left = schedule.priority_steps - done->steps++;
    bool changes = sim_random_below(steps_left) < schedule.priority_changes - done->changes;
    done->changes += changes;
    return changes;
}

bool sim_policy_preempts(struct sim_thread *self)
{
    if (!schedule.by_priority) {
        return sim_random_below(calls_per_preemption) == 0;
    }
    if (is_change_point(self->process) || self->calls_since_wait % CALLS_PER_DEMOTION == 0) {
        sim_policy_demote(self);
    }
    return sim_policy_choose(self) != self;
}

/* A thread that polls is late already, and pauses would pass for activity in a livelock. */
uint64_t sim_policy_pause_ns(const struct sim_thread *self)
{
    if (schedule.pause_period == 0 || self->process->is_driver ||
        self->polling_since_ns != SIM_NEVER || sim_random_below(schedule.pause_period) != 0) {
        return 0;
    }
    return 1 + sim_random_below(schedule.pause_max_ns >> sim_random_below(8));
}

/* Some wake-ups are immediate, so that the woken thread can overtake its waker: half of them, or in
 * priority order nearly all. The others take time, so that threads which wake each other for ever
 * do not stop the clock. */
uint64_t sim_policy_wake_delay_ns(void)
{
    uint64_t draw = sim_random_below((schedule.by_priority ? 16 : 2) * MAX_WAKE_DELAY_NS);
    return draw < MAX_WAKE_DELAY_NS ? draw + 1 : 0;
}
