#include "replay/diagnosis/habits.h"

#include "engine/base/calls.h"

static uint64_t operations_signature(const struct wait *wait)
{
    uint64_t hash = hash_mix(wait->kind, wait->operation_count);
    for (uint32_t i = 0; i < wait_listed_count(wait); i++) {
        const struct wait_operation *operation = &wait->operations[i];
        hash = hash_mix(hash, (uint64_t)(uint32_t)operation->peer << 32 | (uint32_t)operation->tag);
        hash = hash_mix(hash, operation->comm);
        hash = hash_mix(hash, (uint64_t)operation->direction << 8 | operation->step);
    }
    return hash | 1;
}

/* Other traffic wakes an MPI wait, which is then published again just as it was. */
static uint64_t wait_signature(const struct seen_thread *thread)
{
    if (!wait_is_in_mpi(&thread->wait)) {
        return hash_mix(thread->wait.kind, thread->sequence);
    }
    return hash_mix(hash_mix(operations_signature(&thread->wait), thread->mpi_calls),
                    thread->moves);
}

static void open_window(struct seen_thread *thread, uint64_t now_ns)
{
    thread->habits.window_ns = now_ns;
    thread->habits.window_polls = thread->failed_polls;
    thread->habits.window_sleeps = thread->sleeps;
    thread->habits.looks = thread->habits.looks_in_poll = 0;
}

static void stop_polling(struct seen_thread *thread, uint64_t now_ns)
{
    struct habits *habits = &thread->habits;
    habits->polls = habits->polls_vary = false;
    habits->polled_signature = 0;
    habits->polled.kind = WAIT_NONE;
    habits->polls_since_ns = now_ns;
    habits->polls_before = thread->failed_polls;
    open_window(thread, now_ns);
}

/* A polling wait stays on the board while its loop sleeps, and after the loop has ended, so it
 * counts only while the polls go on. */
static void note_polls(struct seen_thread *thread, uint64_t now_ns)
{
    struct habits *habits = &thread->habits;
    if (thread->failed_polls == habits->failed_polls) {
        return;
    }
    bool slept = thread->sleeps != habits->sleeps;
    habits->nap_ns = slept ? now_ns - habits->last_poll_ns : 0;
    habits->last_poll_ns = now_ns;
    if (thread->wait.polling) {
        uint64_t signature = operations_signature(&thread->wait);
        habits->polls_vary |=
            habits->polled_signature != 0 && habits->polled_signature != signature;
        habits->polled_signature = signature;
        habits->polled = thread->wait;
    }
}

/* It sleeps between polls, and the next is not overdue. */
static bool is_napping(const struct habits *habits, uint64_t now_ns)
{
    return habits->polls && habits->nap_ns > 0 &&
           now_ns - habits->last_poll_ns <= 2 * habits->nap_ns;
}

static bool is_poll(enum call_kind call)
{
    return call == CALL_MPI_TEST || call == CALL_MPI_TESTANY || call == CALL_MPI_TESTALL ||
           call == CALL_MPI_TESTSOME || call == CALL_MPI_REQUEST_GET_STATUS ||
           call == CALL_MPI_IPROBE || call == CALL_MPI_IMPROBE;
}

/* On an emulated or crowded machine even a bare loop is slow, but it is found inside its polls. */
static bool polled_through_window(const struct seen_thread *thread, const struct habit_rules *rules,
                                  uint64_t now_ns)
{
    const struct habits *habits = &thread->habits;
    uint64_t polls = thread->failed_polls - habits->window_polls;
    bool slept = thread->sleeps != habits->window_sleeps;
    if (polls == 0) {
        return !slept && is_napping(habits, now_ns);
    }
    double seconds = (double)(now_ns - habits->window_ns) / 1e9;
    bool mostly_inside = 2 * habits->looks_in_poll > habits->looks;
    return habits->polled_signature != 0 &&
           (slept || mostly_inside ||
            (double)polls >= seconds * (double)rules->min_polls_per_second);
}

static void follow_polls(struct seen_thread *thread, const struct habit_rules *rules,
                         uint64_t now_ns)
{
    struct habits *habits = &thread->habits;
    bool blocked_since = wait_blocks(&thread->wait) && thread->failed_polls == habits->failed_polls;
    if (thread->moves != habits->moves || blocked_since || thread->wait.kind == WAIT_RAN_OUT) {
        stop_polling(thread, now_ns);
        habits->last_poll_ns = now_ns;
        return;
    }
    note_polls(thread, now_ns);
    habits->looks++;
    habits->looks_in_poll += is_poll(thread->call);
    if (now_ns - habits->window_ns < rules->window_ns) {
        return;
    }
    if (polled_through_window(thread, rules, now_ns)) {
        habits->polls = true;
        open_window(thread, now_ns);
    } else {
        stop_polling(thread, now_ns);
    }
}

void habits_update(struct seen_thread *thread, const struct habit_rules *rules, uint64_t now_ns)
{
    struct habits *habits = &thread->habits;
    if (habits->signature == 0) {
        stop_polling(thread, now_ns);
        habits->last_poll_ns = now_ns;
    }
    /* A thread caught between a wake-up and its next wait has not moved unless its counts have. */
    bool between_waits = thread->wait.kind == WAIT_NONE && habits->signature != 0;
    uint64_t signature = between_waits ? habits->signature : wait_signature(thread) | 1;
    if (signature != habits->signature) {
        habits->signature = signature;
        habits->still_since_ns = now_ns;
    }
    bool resting = thread->wait.kind == WAIT_SLEEP || thread->wait.kind == WAIT_RAN_OUT ||
                   is_napping(habits, now_ns);
    habits->periodic =
        thread->repeated_sleeps >= 2 && (resting || thread->sleeps != habits->sleeps);
    follow_polls(thread, rules, now_ns);
    habits->moves = thread->moves;
    habits->sleeps = thread->sleeps;
    habits->failed_polls = thread->failed_polls;
}
