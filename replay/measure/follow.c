/* A program that receives from any source often goes on with whichever rank that was. A trace has
 * only the rank that it was then. So when a played MPI_Recv matches another, the sends and receives
 * that directly follow with the recorded rank go to the new one. */
#include "engine/base/meter.h"

#include "replay/gate/state.h"
#include "replay/measure/events.h"

static _Thread_local struct {
    const struct board_comm *comm; /* Of the thread's latest send or receive. */
    bool awaits;                   /* That one was from any source. */
    bool redirects;
    int32_t recorded, matched;
} own __attribute__((tls_model("initial-exec")));

void meter_wildcard_differs(uint64_t name, int32_t recorded_source, int32_t source)
{
    const struct gate_thread *self = gate_self;
    const struct board *board = self->rank->board;
    const struct meter *meter = board_at(board, board->job.meter);
    if (meter->settings.follows_matches && self->record->call == CALL_MPI_RECV &&
        name == wildcard_name(self->record->id, self->wildcard_count) && own.awaits) {
        own.redirects = true;
        own.recorded = recorded_source;
        own.matched = source;
    }
}

int32_t meter_follow_match(const struct board_comm *comm, int32_t peer)
{
    own.redirects = own.redirects && comm == own.comm && peer == own.recorded;
    own.awaits = peer == WAIT_ANY;
    own.comm = comm;
    return own.redirects ? own.matched : peer;
}
