/* Where a fault keeps events on their way from the wire to the engine: for a while, or for good.
 * What comes later from the same peer, or on the same connection, waits behind them. Only the
 * thread that hands events up uses it. */
#ifndef HANGAR_GATE_DETOUR_H
#define HANGAR_GATE_DETOUR_H

#include "replay/gate/state.h"

struct detour {
    struct list queues;
};

void detour_init(struct detour *detour);
void detour_discard_named(struct detour *detour, const struct inbox_source *source, int32_t peer,
                          uint32_t channel);
void detour_discard_all(struct detour *detour);

/* True if the event, fresh from the wire, has been kept. */
bool detour_divert(struct detour *detour, struct inbox_event *event);

/* An event whose delay is over, or NULL. */
struct inbox_event *detour_take_due(struct detour *detour);

/* How long until there is one: 0 if there is now, and -1 if none will come. */
int64_t detour_wait_ns(const struct detour *detour);

/* For an event that has passed the gate: true if a cut has lost it. */
bool detour_cut(struct detour *detour, struct inbox_event *event);

#endif
