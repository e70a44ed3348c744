/* The events that an inbox holds: in order of arrival and, for a replay, by name. Not locked. */
#ifndef HANGAR_GATE_MAILBAG_H
#define HANGAR_GATE_MAILBAG_H

#include "engine/base/inbox.h"
#include "engine/base/map.h"
#include "engine/base/world.h"

struct mailbag {
    struct list events;
    _Atomic(const struct inbox_source *) sole_source; /* If set, only its events are given out. */
    bool indexed;
    struct map channels; /* Keyed queues of channel_node. */
};

void mailbag_init(struct mailbag *bag, bool indexed);
void mailbag_add(struct mailbag *bag, struct inbox_event *event);

/* The oldest event of one channel. */
struct inbox_event *mailbag_take_named(struct mailbag *bag, int64_t source, int64_t peer,
                                       int64_t channel);

/* The oldest event that is not withheld. */
struct inbox_event *mailbag_peek(const struct mailbag *bag, const struct world_place *place);
void mailbag_remove(struct mailbag *bag, struct inbox_event *event);

void mailbag_discard_named(struct mailbag *bag, int64_t source, int64_t peer, int64_t channel);
void mailbag_discard_all(struct mailbag *bag);

#endif
