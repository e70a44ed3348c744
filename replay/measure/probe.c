/* A rank's side of a measured run: it turns the engine's hooks into events. */
#include "engine/base/meter.h"

#include <string.h>

#include "engine/base/pool.h"
#include "engine/base/sites.h"
#include "replay/gate/state.h"
#include "replay/measure/pace.h"

enum {
    FULL_RING_PAUSE_NS = 200000
};

bool meter_on;

static struct meter *meter;
static struct map texts; /* From a literal's address to its copy on the board. */
static int64_t peaks[USAGE_KIND_COUNT];

static void put(struct meter *into, struct meter_event *event)
{
    uint64_t written = atomic_load_explicit(&into->written, memory_order_relaxed);
    while (written - into->drained == METER_RING_EVENTS) {
        world_pause_real_ns(FULL_RING_PAUSE_NS);
    }
    event->time_ns = (uint64_t)world_compute_clock_ns();
    into->ring[written % METER_RING_EVENTS] = *event;
    atomic_store_explicit(&into->written, written + 1, memory_order_release);
}

static void emit(struct meter_event event)
{
    if (gate_rank != NULL) {
        event.rank = gate_rank->place.rank;
        event.thread = gate_self != NULL ? gate_self->record->id : BOARD_FIRST_SERVICE_THREAD;
        put(meter, &event);
    }
}

static board_ref publish(const char *literal)
{
    board_ref copy = (uintptr_t)map_get(&texts, (uintptr_t)literal);
    if (copy == 0) {
        copy = board_add_text(gate_rank->board, literal);
        map_put(&texts, (uintptr_t)literal, (void *)(uintptr_t)copy);
    }
    return copy;
}

/* ---- The network. These run outside every rank, so they must leave its globals alone. ---- */

static void on_link(void *context, const char *name, double bytes_per_ns)
{
    struct board *board = context;
    put(board_at(board, board->job.meter),
        &(struct meter_event){.kind = METER_LINK,
                              .link = {board_add_text(board, name), bytes_per_ns}});
}

static void on_traffic(void *context, size_t link, uint64_t bytes, uint64_t began_ns,
                       uint64_t left_ns)
{
    struct board *board = context;
    put(board_at(board, board->job.meter),
        &(struct meter_event){.kind = METER_TRAFFIC, .traffic = {link, bytes, began_ns, left_ns}});
}

/* ---- From the gate. ---- */

void meter_attach(void)
{
    struct board *board = gate_rank->board;
    meter = board_at(board, board->job.meter);
    meter_on = meter != NULL;
    METERED(world_watch_traffic(&(struct world_traffic_watcher){board, on_link, on_traffic}));
}

static void note_peaks(void)
{
    for (enum usage_kind kind = 0; kind < USAGE_KIND_COUNT; kind++) {
        int64_t amount = usage_of(kind);
        if (amount > peaks[kind]) {
            peaks[kind] = amount;
            emit((struct meter_event){.kind = METER_USAGE, .usage = {kind, amount}});
        }
    }
}

void meter_call_begin(const struct call *call)
{
    pace_call_begin(meter, call);
    note_peaks();
    emit((struct meter_event){.kind = METER_CALL_BEGIN,
                              .call = {call->kind, call->site & ~(uint32_t)SITE_RECORDED}});
}

void meter_call_end(void)
{
    emit((struct meter_event){.kind = METER_CALL_END});
    pace_call_end(meter);
}

void meter_fact(enum fact_kind kind, const int64_t fields[FACT_MAX_FIELDS])
{
    note_peaks();
    if (kind == FACT_CONNECTION) {
        emit((struct meter_event){.kind = METER_CONNECTION,
                                  .connection = {(enum connection_state)fields[0],
                                                 (int32_t)fields[1], (int32_t)fields[3]}});
    }
}

void meter_replay_sleep(int64_t ns)
{
    pace_replay_sleep(meter, ns);
}

int64_t meter_scale_ns(int64_t ns)
{
    return ns > 0 ? (int64_t)pace_scale_ns(meter, (uint64_t)ns) : ns;
}

/* ---- From the engine. ---- */

static void emit_message(enum meter_event_kind kind, const void *request, enum call_kind call,
                         struct meter_envelope envelope)
{
    emit((struct meter_event){.kind = kind,
                              .message = {.request = (uintptr_t)request,
                                          .comm = envelope.comm->key,
                                          .bytes = envelope.bytes,
                                          .peer = envelope.peer,
                                          .tag = envelope.tag,
                                          .comm_size = envelope.comm->size,
                                          .context = (uint16_t)envelope.comm->context,
                                          .sequence = envelope.sequence,
                                          .synchronous = envelope.synchronous,
                                          .call = call}});
}

void meter_send_posted(const void *request, enum call_kind call, struct meter_envelope envelope)
{
    emit_message(METER_SEND_POSTED, request, call, envelope);
}

void meter_receive_posted(const void *request, enum call_kind call)
{
    emit((struct meter_event){.kind = METER_RECEIVE_POSTED,
                              .message = {.request = (uintptr_t)request, .call = call}});
}

void meter_matched(const void *request, struct meter_envelope envelope)
{
    emit_message(METER_MATCHED, request, CALL_NONE, envelope);
}

void meter_request_done(const void *request)
{
    emit((struct meter_event){.kind = METER_REQUEST_DONE, .message.request = (uintptr_t)request});
}

void meter_request_released(const void *request)
{
    emit((struct meter_event){.kind = METER_RELEASED, .message.request = (uintptr_t)request});
}

void meter_held_back(enum meter_shortage shortage, int32_t peer, int change)
{
    emit((struct meter_event){.kind = METER_HELD_BACK, .held = {shortage, peer, change}});
}

static uint32_t number_of(const struct pool *pool)
{
    static struct map numbers;
    if (map_get(&numbers, (uintptr_t)pool) == NULL) {
        map_put(&numbers, (uintptr_t)pool, (void *)((uintptr_t)numbers.count + 1));
    }
    return (uint32_t)(uintptr_t)map_get(&numbers, (uintptr_t)pool);
}

void meter_pool_changed(const struct pool *pool)
{
    if (meter->wants_pools && gate_rank != NULL) {
        emit((struct meter_event){
            .kind = METER_POOL,
            .pool = {publish(pool->name), (int64_t)pool->out, pool->limits.max, number_of(pool)}});
    }
}

void meter_joined(uint64_t comm, const int32_t *world_ranks, int32_t size)
{
    int32_t own = (int32_t)gate_rank->place.rank;
    int32_t rank = world_ranks != NULL ? 0 : own;
    while (world_ranks != NULL && rank < size && world_ranks[rank] != own) {
        rank++;
    }
    emit((struct meter_event){.kind = METER_JOINED,
                              .member = {comm, (uint32_t)size, (uint32_t)rank}});
}

void meter_collective(uint64_t comm, int32_t root)
{
    emit((struct meter_event){.kind = METER_COLLECTIVE, .collective = {comm, root}});
}

void meter_algorithm(const char *operation, int number)
{
    emit((struct meter_event){.kind = METER_ALGORITHM, .algorithm = {publish(operation), number}});
}
