#include "traces/export/steps.h"

#include <stdlib.h>

#include "engine/base/memory.h"

static struct export_step placed(const struct export_run *run, struct export_step step,
                                 uint32_t thread, uint64_t ordinal)
{
    step.lane = export_lane_index(run, export_step_end(&step)->rank, thread);
    step.call = export_call_index(run->lanes[step.lane], ordinal);
    return step;
}

/* Returns the next free step. */
static struct export_step *add_end(const struct export_run *run, struct export_step *next,
                                   const struct timeline_message *message, bool sends)
{
    struct export_step step = {.message = message, .sends = sends};
    const struct timeline_end *end = export_step_end(&step);
    if (end->posted_ns != TIMELINE_NEVER) {
        step.turn = end->posted_turn;
        *next++ = placed(run, step, end->thread, end->ordinal);
    }
    if (end->awaited_turn != 0) {
        step.turn = end->awaited_turn;
        step.awaits = true;
        *next++ = placed(run, step, end->awaited_thread, end->awaited_ordinal);
    }
    return next;
}

static int compare_steps(const void *left, const void *right)
{
    const struct export_step *a = left;
    const struct export_step *b = right;
    return export_compare((uint64_t[]){a->lane, a->call, a->turn},
                          (uint64_t[]){b->lane, b->call, b->turn}, 3);
}

struct export_step *export_list_steps(const struct export_run *run)
{
    struct export_step *steps = memory_zeroed(4 * run->message_count + 1, sizeof(*steps));
    struct export_step *next = steps;
    for (size_t i = 0; i < run->message_count; i++) {
        next = add_end(run, next, &run->messages[i], true);
        next = add_end(run, next, &run->messages[i], false);
    }
    qsort(steps, (size_t)(next - steps), sizeof(*steps), compare_steps);
    next->lane = SIZE_MAX;
    return steps;
}
