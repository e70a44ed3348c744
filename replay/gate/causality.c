#include "replay/gate/causality.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/gate/state.h"

enum {
    ENTRY_LIMIT = 1024
};

static void extend(struct causal_clock *clock, uint32_t count)
{
    if (count > clock->count) {
        clock->ticks = memory_resize(clock->ticks, count, sizeof(*clock->ticks));
        memset(clock->ticks + clock->count, 0, (count - clock->count) * sizeof(*clock->ticks));
        clock->count = count;
    }
}

static void merge(struct causal_clock *into, const struct causal_clock *from)
{
    extend(into, from->count);
    for (uint32_t i = 0; i < from->count; i++) {
        into->ticks[i] = (uint32_t)max_size(into->ticks[i], from->ticks[i]);
    }
}

/* What the thread has done so far comes before whatever later reads `to`. */
static void hand_on(struct gate_thread *self, struct causal_clock *to)
{
    struct causality *causality = &self->rank->causality;
    struct causal_thread *own = &self->causal;
    if (causality->entries > 0) {
        spin_acquire(&causality->guard);
        merge(to, &own->clock);
        if (own->entry > 0) {
            own->clock.ticks[own->entry - 1]++;
            own->version++;
        }
        spin_release(&causality->guard);
    }
}

void causality_created(struct gate_thread *parent, struct gate_thread *child)
{
    hand_on(parent, &child->causal.clock);
}

void causality_signals(struct gate_thread *self)
{
    hand_on(self, &self->rank->causality.signalled);
}

void causality_ended(struct gate_thread *self)
{
    struct causality *causality = &self->rank->causality;
    spin_acquire(&causality->guard);
    if (self->causal.clock.count > 0) {
        map_put(&causality->ended, self->record->id, &self->causal.clock);
    }
    spin_release(&causality->guard);
}

void causality_joined(struct gate_thread *self, uint32_t ended_thread)
{
    struct causality *causality = &self->rank->causality;
    spin_acquire(&causality->guard);
    struct causal_clock *last = map_remove(&causality->ended, ended_thread);
    if (last != NULL) {
        merge(&self->causal.clock, last);
        self->causal.version++;
        free(last->ticks);
        *last = (struct causal_clock){0};
    }
    spin_release(&causality->guard);
}

void causality_woken(struct gate_thread *thread)
{
    struct causality *causality = &thread->rank->causality;
    if (causality->entries > 0) {
        spin_acquire(&causality->guard);
        merge(&thread->causal.clock, &causality->signalled);
        thread->causal.version++;
        spin_release(&causality->guard);
    }
}

bool causality_stamp(struct gate_thread *self, struct causal_stamp *stamp)
{
    struct causality *causality = &self->rank->causality;
    struct causal_thread *own = &self->causal;
    spin_acquire(&causality->guard);
    if (own->entry == 0 && causality->entries < ENTRY_LIMIT) {
        own->entry = ++causality->entries;
        extend(&own->clock, own->entry);
        own->clock.ticks[own->entry - 1] = 1;
    }
    stamp->entry = own->entry;
    merge(&stamp->clock, &own->clock);
    spin_release(&causality->guard);
    return stamp->entry > 0;
}

static bool precedes(const struct causal_stamp *a, const struct causal_stamp *b)
{
    return a->entry <= b->clock.count &&
           b->clock.ticks[a->entry - 1] >= a->clock.ticks[a->entry - 1];
}

bool causality_concurrent(const struct causal_stamp *a, const struct causal_stamp *b)
{
    return !precedes(a, b) && !precedes(b, a);
}
