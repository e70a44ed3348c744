/* Frames differ in size between builds, so bytes only say when to look. What is found is one call
 * that is on the stack many times over, and what is shown is one round of it. */
#include "replay/gate/recursion.h"

#include <stdlib.h>

#include "engine/base/findings.h"
#include "engine/base/memory.h"
#include "engine/base/sites.h"

enum {
    SHALLOW_BYTES = 4096,
    FRAME_LIMIT = 2048,
    ROUND_LIMIT = 32
};

static size_t count_repeats(const void *const *frames, size_t outer, size_t *next)
{
    size_t repeats = 0;
    for (size_t i = 0; i < outer; i++) {
        if (frames[i] == frames[outer]) {
            repeats++;
            *next = i;
        }
    }
    return repeats;
}

static void report(struct gate_thread *self, const void *const *round, size_t count)
{
    struct finding finding = {FINDING_RECURSION, .in_engine = true};
    struct finding_stack *stack = &finding.stacks[0];
    finding_take_place(stack, "each round repeats", NULL);
    finding_add_frames(stack, round, count);
    finding_publish(&finding, "the engine has called itself %d deep", ROUND_LIMIT);
    self->recursed = true;
}

void recursion_examine(struct gate_thread *self, uint64_t depth_bytes)
{
    self->record->engine_stack_bytes = depth_bytes;
    if (depth_bytes < SHALLOW_BYTES || self->recursed) {
        return;
    }
    const void **frames = memory_alloc(FRAME_LIMIT * sizeof(void *));
    size_t count = site_capture_returns(frames, FRAME_LIMIT, (uintptr_t)self->stack_base);
    for (size_t outer = count, next = 0; outer-- > 0 && !self->recursed;) {
        if (count_repeats(frames, outer, &next) >= ROUND_LIMIT) {
            report(self, frames + next + 1, outer - next);
        }
    }
    free((void *)frames);
}
