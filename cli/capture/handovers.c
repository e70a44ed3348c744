#include "cli/capture/handovers.h"

#include <stdlib.h>

#include "engine/base/memory.h"

static void add_step(struct handovers *handovers, struct handover_step step)
{
    if (handovers->count == handovers->capacity) {
        handovers->capacity = max_size(16, 2 * handovers->capacity);
        handovers->steps = memory_resize(handovers->steps, handovers->capacity, sizeof(step));
    }
    handovers->steps[handovers->count++] = step;
}

void handovers_add(struct handovers *handovers, uint32_t thread, uint64_t offset,
                   const int64_t *fields)
{
    uint32_t other = (uint32_t)fields[CAPTURE_FOLLOWED_THREAD];
    add_step(handovers, (struct handover_step){CALL_SEM_POST, other, thread,
                                               (uint64_t)fields[CAPTURE_FOLLOWED_OFFSET],
                                               (uint64_t)fields[CAPTURE_FOLLOWED_TICK]});
    add_step(handovers, (struct handover_step){CALL_SEM_WAIT, thread, other, offset,
                                               (uint64_t)fields[CAPTURE_FOLLOWER_TICK]});
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Steps share a tick only if they are one thread's. */
static int compare_times(const void *left, const void *right)
{
    const struct handover_step *a = left, *b = right;
    return a->time != b->time       ? compare_numbers(a->time, b->time)
           : a->offset != b->offset ? compare_numbers(a->offset, b->offset)
           : a->kind != b->kind     ? compare_numbers(a->kind, b->kind)
                                    : compare_numbers(a->other, b->other);
}

static int compare_threads(const void *left, const void *right)
{
    const struct handover_step *a = left, *b = right;
    return a->thread != b->thread ? compare_numbers(a->thread, b->thread)
                                  : compare_numbers(a->time, b->time);
}

/* Each thread really was at its step at that step's tick, so a replay can take them in that order.
 * The logs of a job that runs may name a thread that was not there yet when they were listed. */
void handovers_finish(struct handovers *handovers, const struct thread_log *logs,
                      uint32_t thread_count)
{
    size_t kept = 0;
    for (size_t i = 0; i < handovers->count; i++) {
        struct handover_step step = handovers->steps[i];
        if (step.thread < thread_count && step.other < thread_count) {
            handovers->steps[kept++] = step;
        }
    }
    handovers->count = kept;
    for (uint32_t thread = 1; thread < thread_count; thread++) {
        struct capture_mark born = logs[thread].head.born;
        add_step(handovers,
                 (struct handover_step){CALL_THREAD_CREATE, 0, thread, born.offset, born.tick});
    }
    if (handovers->count == 0) {
        return;
    }
    struct handover_step *steps = handovers->steps;
    qsort(steps, handovers->count, sizeof(*steps), compare_times);
    for (size_t turn = 0; turn < handovers->count; turn++) {
        steps[turn].time = turn;
    }
    qsort(steps, handovers->count, sizeof(*steps), compare_threads);
    for (size_t i = handovers->count - 1; i > 0; i--) {
        steps[i].time -= steps[i].thread == steps[i - 1].thread ? steps[i - 1].time + 1 : 0;
    }
}
