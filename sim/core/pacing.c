#include "sim/core/pacing.h"

#include "sim/core/base.h"
#include "sim/core/policy.h"
#include "sim/core/scheduler.h"

/* A prime, so that a loop which reads the clock at several places sees time pass between them. */
#define FRUITLESS_CALLS_PER_BACK_OFF 17
#define MIN_BACK_OFF_NS SIM_US
#define MAX_BACK_OFF_NS SIM_MS
/* A back-off is this fraction of the time spent polling, which bounds how late the loop ends. */
#define BACK_OFF_DIVISOR 8

/* A loop of calls that succeed, such as lock, test and unlock, may be polling too. It is taken
 * for work until it has gone on for implausibly long without a wait. */
#define MAX_CALLS_WITHOUT_WAIT (1U << 22)
#define CALLS_PER_FORCED_BACK_OFF 1024

volatile uint64_t sim_activity_count;

static uint64_t poll_patience_ns = SIM_NEVER;

static void back_off(struct sim_thread *self)
{
    self->polling_since_ns = sim_min(self->polling_since_ns, sim_now_ns());
    uint64_t polled_ns = sim_now_ns() - self->polling_since_ns;
    uint64_t delay_ns =
        sim_min(sim_max(polled_ns / BACK_OFF_DIVISOR, MIN_BACK_OFF_NS), MAX_BACK_OFF_NS);
    sim_back_off(sim_after_ns(delay_ns), self->poll.call != NULL && polled_ns >= poll_patience_ns);
}

bool sim_call_begin(void)
{
    struct sim_thread *self = sim_self;
    if (self == NULL) {
        return false;
    }
    sim_activity_count++;
    if (self->visit != NULL) {
        return true;
    }
    uint64_t pause_ns = sim_policy_pause_ns(self);
    if (++self->calls_since_wait > MAX_CALLS_WITHOUT_WAIT) {
        self->calls_since_wait -= CALLS_PER_FORCED_BACK_OFF;
        back_off(self);
    } else if (pause_ns > 0) {
        sim_pause(pause_ns);
    } else if (self->process->ready_threads > 0 && sim_policy_preempts(self)) {
        sim_yield();
    }
    if (self->is_interruptible_anywhere) {
        sim_interruption_point();
    }
    return true;
}

void sim_call_was_fruitless(void)
{
    struct sim_thread *self = sim_self;
    if (self->visit == NULL && ++self->fruitless_calls == FRUITLESS_CALLS_PER_BACK_OFF) {
        self->fruitless_calls = 0;
        self->calls_since_wait = 0;
        back_off(self);
    }
}

void sim_call_polled(struct sim_wait poll)
{
    sim_self->poll = poll;
    sim_call_was_fruitless();
}

void sim_polls_forget(struct sim_process *process, const void *subject)
{
    list_for_each (node, &process->threads) {
        struct sim_thread *thread = container_of(node, struct sim_thread, process_node);
        if (thread->poll.subject == subject) {
            thread->poll.call = NULL;
        }
    }
}

void sim_set_poll_patience(uint64_t patience_ns)
{
    poll_patience_ns = patience_ns;
}

void sim_switch_point(void)
{
    sim_call_begin();
}
