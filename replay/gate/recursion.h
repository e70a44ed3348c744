/* Watches how deep the engine's stack gets. */
#ifndef HANGAR_GATE_RECURSION_H
#define HANGAR_GATE_RECURSION_H

#include "replay/gate/state.h"

/* Depth counts from the caller's frame. */
__attribute__((always_inline)) static inline void recursion_set_base(struct gate_thread *self)
{
    self->stack_base = (intptr_t)__builtin_frame_address(0);
}

void recursion_examine(struct gate_thread *self, uint64_t depth_bytes);

/* Costs one comparison, unless the thread is deeper than ever. */
__attribute__((always_inline)) static inline void recursion_check(struct gate_thread *self)
{
    intptr_t depth_bytes = self->stack_base - (intptr_t)__builtin_frame_address(0);
    if (depth_bytes > (intptr_t)self->record->engine_stack_bytes) {
        recursion_examine(self, (uint64_t)depth_bytes);
    }
}

#endif
