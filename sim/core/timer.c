#include "sim/core/timer.h"

#include "sim/core/base.h"

struct entry {
    uint64_t time_ns;
    uint64_t sequence;
    struct sim_timer *timer;
};

static struct entry *heap; /* A binary heap rooted at element 1. */
static size_t heap_count, heap_capacity;
static uint64_t next_sequence;
static uint64_t now_ns;
static volatile uint64_t *mirror;

static bool entry_before(const struct entry *a, const struct entry *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->sequence < b->sequence;
}

static void place(size_t position, struct entry entry)
{
    heap[position] = entry;
    entry.timer->position = (uint32_t)position;
}

/* Puts `entry` where it belongs, starting from a vacant position. */
static void sift(size_t hole, struct entry entry)
{
    for (; hole > 1 && entry_before(&entry, &heap[hole / 2]); hole /= 2) {
        place(hole, heap[hole / 2]);
    }
    for (size_t child = 2 * hole; child <= heap_count; hole = child, child *= 2) {
        if (child < heap_count && entry_before(&heap[child + 1], &heap[child])) {
            child++;
        }
        if (!entry_before(&heap[child], &entry)) {
            break;
        }
        place(hole, heap[child]);
    }
    place(hole, entry);
}

void sim_timer_cancel(struct sim_timer *timer)
{
    size_t hole = timer->position;
    if (hole == 0) {
        return;
    }
    timer->position = 0;
    struct entry last = heap[heap_count--];
    if (last.timer != timer) {
        sift(hole, last);
    }
}

void sim_timer_set(struct sim_timer *timer, uint64_t time_ns)
{
    if (time_ns == SIM_NEVER) {
        sim_timer_cancel(timer);
        return;
    }
    size_t hole = timer->position;
    if (hole == 0) {
        hole = ++heap_count;
        heap = sim_grow(heap, &heap_capacity, hole, sizeof *heap);
    }
    sift(hole, (struct entry){sim_max(time_ns, now_ns), next_sequence++, timer});
}

uint64_t sim_timer_due_ns(const struct sim_timer *timer)
{
    return timer->position == 0 ? SIM_NEVER : heap[timer->position].time_ns;
}

uint64_t sim_now_ns(void)
{
    return now_ns;
}

void sim_mirror_clock(volatile uint64_t *mirror_ns)
{
    mirror = mirror_ns;
}

uint64_t sim_after_ns(uint64_t delay_ns)
{
    return delay_ns >= SIM_NEVER - now_ns ? SIM_NEVER : now_ns + delay_ns;
}

uint64_t sim_timers_next_ns(void)
{
    return heap_count == 0 ? SIM_NEVER : heap[1].time_ns;
}

static uint64_t earliest_activity_ns(size_t root)
{
    if (root > heap_count) {
        return SIM_NEVER;
    }
    if (!heap[root].timer->is_drivers_own) {
        return heap[root].time_ns;
    }
    return sim_min(earliest_activity_ns(2 * root), earliest_activity_ns(2 * root + 1));
}

uint64_t sim_timers_next_activity_ns(void)
{
    return earliest_activity_ns(1);
}

void sim_timers_fire_next(void)
{
    now_ns = heap[1].time_ns;
    if (mirror != NULL) {
        *mirror = now_ns;
    }
    while (heap_count > 0 && heap[1].time_ns == now_ns) {
        struct sim_timer *timer = heap[1].timer;
        sim_timer_cancel(timer);
        timer->fire(timer);
    }
}
