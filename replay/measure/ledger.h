/* The launcher's side of a measured run: it adds the events up, and makes a timeline of them. Its
 * memory follows what is in flight, and not the length of the run. */
#ifndef HANGAR_MEASURE_LEDGER_H
#define HANGAR_MEASURE_LEDGER_H

#include <jansson.h>

#include "replay/measure/events.h"
#include "traces/timeline.h"

struct ledger;

/* Makes the board's job a measured one. `sink` may be NULL. */
struct ledger *ledger_open(struct board *board, struct meter_settings settings,
                           const struct timeline_sink *sink);

/* Call it often while the job runs, since the job waits when the ring is full. */
void ledger_drain(struct ledger *ledger);

/* Once the job has stopped: ends the timeline, frees the ledger and returns the totals. */
json_t *ledger_close(struct ledger *ledger);

#endif
