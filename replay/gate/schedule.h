/* The steps of the schedule stream that the gate's own parts share. */
#ifndef HANGAR_GATE_SCHEDULE_H
#define HANGAR_GATE_SCHEDULE_H

#include "replay/gate/state.h"
#include "traces/records.h"

/* As log_expect(), and the record must be of this kind. */
const struct record *schedule_expect(struct gate_thread *self, enum schedule_record kind,
                                     const char *step);

#endif
