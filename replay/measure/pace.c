/* A loose replay turns a loop that polls until it finds something into one wait. How often that
 * loop slept depended on the recorded network, so its sleeps are held over: forgotten if a poll
 * succeeds, and spent if the program goes on without. */
#include "replay/measure/pace.h"

#include "engine/base/memory.h"
#include "replay/gate/state.h"
#include "replay/player/player.h"

/* A month. A trace may claim any gap, and the clock has 64 bits. */
#define LONGEST_NS 2.6e15

static _Thread_local struct {
    enum call_kind call; /* The latest; CALL_NONE before the first. */
    uint64_t failed_polls;
    bool polling;
    uint64_t held_over_ns;
} own __attribute__((tls_model("initial-exec")));

uint64_t pace_scale_ns(const struct meter *meter, uint64_t ns)
{
    double scaled_ns = (double)ns * meter->settings.compute_scale;
    return (uint64_t)(scaled_ns < LONGEST_NS ? scaled_ns : LONGEST_NS);
}

/* Less what it takes to read the clock, which a second reading shows. */
static uint64_t measure_gap_ns(struct meter *meter)
{
    int64_t now_ns = world_processor_ns();
    int64_t gap_ns = now_ns - meter->processor_ns;
    meter->processor_ns = world_processor_ns();
    gap_ns -= meter->processor_ns - now_ns;
    return own.call != CALL_NONE && gap_ns > 0 ? (uint64_t)gap_ns : 0;
}

static bool ends_polling(enum call_kind kind)
{
    return kind == CALL_EXIT ||
           (kind >= CALL_FIRST_MPI && kind != CALL_MPI_WTIME && !mpi_player_is_poll(kind));
}

void pace_call_begin(struct meter *meter, const struct call *call)
{
    enum meter_compute compute = meter->settings.compute;
    uint64_t gap_ns = compute == COMPUTE_MEASURED     ? measure_gap_ns(meter)
                      : compute == COMPUTE_FROM_TRACE ? call->gap_ns
                                                      : 0;
    uint64_t due_ns = pace_scale_ns(meter, gap_ns);
    if (ends_polling(call->kind)) {
        due_ns += own.held_over_ns;
        own.held_over_ns = 0;
        own.polling = false;
    }
    own.call = call->kind;
    own.failed_polls = gate_self->record->failed_polls;
    world_spend_ns(due_ns);
}

void pace_call_end(struct meter *meter)
{
    if (mpi_player_is_poll(own.call)) {
        own.polling = gate_self->record->failed_polls != own.failed_polls;
        own.held_over_ns = own.polling ? own.held_over_ns : 0;
    }
    if (meter->settings.compute == COMPUTE_MEASURED) {
        meter->processor_ns = world_processor_ns();
    }
}

void pace_replay_sleep(const struct meter *meter, int64_t ns)
{
    uint64_t scaled_ns = ns > 0 ? pace_scale_ns(meter, (uint64_t)ns) : 0;
    if (own.polling && !gate_is_exact_replay()) {
        own.held_over_ns = min_size(own.held_over_ns + scaled_ns, (uint64_t)LONGEST_NS);
    } else {
        world_spend_ns(scaled_ns);
    }
}
