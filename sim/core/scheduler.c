#include "sim/core/scheduler.h"

#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/core/policy.h"
#include "sim/core/random.h"

#define STEPS_BETWEEN_OUTSIDE_CHECKS 1024

static struct sim_thread **ready;
static size_t ready_count, ready_capacity;
static struct list settling = {&settling, &settling}; /* Waiting for this instant to be over. */
static bool (*check_outside)(bool may_block);

static void make_ready(struct sim_thread *thread)
{
    ready = sim_grow(ready, &ready_capacity, ready_count, sizeof(void *));
    thread->state = SIM_THREAD_READY;
    thread->ready_index = ready_count;
    thread->process->ready_threads++;
    ready[ready_count++] = thread;
}

static void remove_ready(struct sim_thread *thread)
{
    struct sim_thread *last = ready[--ready_count];
    ready[thread->ready_index] = last;
    last->ready_index = thread->ready_index;
    thread->process->ready_threads--;
}

static struct sim_thread *choose_thread(void)
{
    return ready_count == 1 ? ready[0] : sim_policy_choose(ready[sim_random_below(ready_count)]);
}

static void on_thread_timer(struct sim_timer *timer)
{
    struct sim_thread *thread = container_of(timer, struct sim_thread, timer);
    thread->timed_out = thread->state != SIM_THREAD_WAKING;
    timer->is_drivers_own = false;
    list_remove(&thread->wait_node);
    make_ready(thread);
}

void sim_wake_at(struct sim_thread *thread, uint64_t time_ns)
{
    if (thread->state != SIM_THREAD_WAITING && thread->state != SIM_THREAD_POLLING) {
        return;
    }
    list_remove(&thread->wait_node);
    thread->timed_out = false;
    thread->timer.is_drivers_own = false;
    if (time_ns <= sim_now_ns()) {
        sim_timer_cancel(&thread->timer);
        make_ready(thread);
    } else {
        thread->state = SIM_THREAD_WAKING;
        thread->timer.fire = on_thread_timer;
        sim_timer_set(&thread->timer, time_ns);
    }
}

void sim_wake(struct sim_thread *thread)
{
    sim_wake_at(thread, sim_after_ns(sim_policy_wake_delay_ns()));
}

void sim_stir(struct sim_process *process)
{
    while (!list_empty(&process->pollers)) {
        sim_wake(container_of(process->pollers.next, struct sim_thread, wait_node));
    }
}

static void park(struct sim_thread *self, enum sim_thread_state state, uint64_t deadline_ns)
{
    self->state = state;
    self->timer.fire = on_thread_timer;
    sim_timer_set(&self->timer, deadline_ns);
    sim_thread_suspend();
}

static bool yields_to_interruption(const struct sim_thread *thread)
{
    return thread->interruption != NULL &&
           (thread->on_interruption != SIM_INTERRUPTION_WAITS || thread->is_interruptible_anywhere);
}

void sim_interrupt(struct sim_thread *thread)
{
    bool is_in_wait = thread->state == SIM_THREAD_WAITING && thread->wait.call != NULL;
    if (is_in_wait && yields_to_interruption(thread)) {
        sim_wake(thread);
    }
}

bool sim_wait_with(struct sim_wait wait, enum sim_on_interruption on_interruption,
                   uint64_t deadline_ns)
{
    struct sim_thread *self = sim_self;
    self->wait = wait;
    self->on_interruption = on_interruption;
    self->calls_since_wait = 0;
    sim_call_was_fruitful();
    sim_stir(self->process); /* It may have left something in memory for a thread that spins. */
    park(self, SIM_THREAD_WAITING, yields_to_interruption(self) ? sim_now_ns() : deadline_ns);
    if (yields_to_interruption(self) && on_interruption != SIM_INTERRUPTION_WAKES) {
        self->interruption();
    }
    return !self->timed_out;
}

void sim_back_off(uint64_t deadline_ns, bool is_hopeless)
{
    list_push_back(&sim_self->process->pollers, &sim_self->wait_node);
    sim_self->timer.is_drivers_own = is_hopeless;
    park(sim_self, SIM_THREAD_POLLING, deadline_ns);
}

void sim_sleep_until(const char *call, uint64_t deadline_ns)
{
    while (sim_wait((struct sim_wait){.call = call}, deadline_ns)) {
    }
}

void sim_pause(uint64_t ns)
{
    park(sim_self, SIM_THREAD_WAKING, sim_after_ns(ns));
}

void sim_spend_ns(uint64_t ns)
{
    if (sim_self != NULL && ns > 0) {
        sim_call_was_fruitful();
        sim_pause(ns);
    }
}

void sim_yield(void)
{
    if (ready_count > 0) {
        make_ready(sim_self);
        sim_thread_suspend();
    }
}

void sim_thread_stop(struct sim_thread *thread)
{
    if (thread->state == SIM_THREAD_ENDED) {
        return;
    }
    if (thread->state == SIM_THREAD_READY) {
        remove_ready(thread);
    }
    thread->state = SIM_THREAD_ENDED;
    thread->process->live_threads--;
    list_remove(&thread->wait_node);
    sim_timer_cancel(&thread->timer);
    while (thread->cleanup != NULL) {
        sim_cleanup_pop(thread);
    }
}

uint64_t sim_next_activity_ns(void)
{
    list_push_back(&settling, &sim_self->wait_node);
    sim_wait((struct sim_wait){.call = "sim_next_activity_ns"}, SIM_NEVER);
    return sim_timers_next_activity_ns();
}

void sim_scheduler_watch_outside(bool (*check)(bool may_block))
{
    check_outside = check;
}

static void find_work(void)
{
    uint64_t next_ns = sim_timers_next_ns();
    if (next_ns > sim_now_ns() && !list_empty(&settling)) {
        sim_wake_at(container_of(settling.next, struct sim_thread, wait_node), 0);
    } else if (next_ns != SIM_NEVER) {
        sim_timers_fire_next();
    } else if (check_outside == NULL || !check_outside(true)) {
        sim_refuse("every simulated thread waits, and nothing is left that could wake one");
    }
}

void sim_scheduler_run(void)
{
    for (uint64_t step = 1;; step++) {
        if (check_outside != NULL && step % STEPS_BETWEEN_OUTSIDE_CHECKS == 0) {
            check_outside(false);
        }
        while (ready_count == 0) {
            find_work();
        }
        struct sim_thread *thread = choose_thread();
        remove_ready(thread);
        thread->state = SIM_THREAD_RUNNING;
        sim_activity_count++;
        sim_thread_resume(thread);
    }
}
