/* The calls stream: what the program asks for. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/meter.h"
#include "engine/base/races.h"
#include "engine/base/sites.h"
#include "engine/device/device.h"
#include "replay/gate/faults.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/log_writer.h"
#include "replay/gate/park.h"
#include "replay/gate/recursion.h"

/* A region is an aligned window of addresses. It keeps which buffers overlap, and no address. */
enum {
    REGION_BITS = 24
};

bool gate_wants_arguments(void)
{
    const struct gate_rank *rank = gate_rank;
    return rank != NULL && (rank->board->job.ring_bytes > 0 || rank->board->job.trace_fd >= 0);
}

int64_t gate_played_flags(void)
{
    struct gate_thread *self = gate_self;
    bool played = self != NULL && self->rank->board->job.played;
    const struct call *next = played ? log_next_call(self) : NULL;
    return next != NULL && next->argument_count > 0 ? next->arguments[0] & CALL_UNRETURNED_SEND : 0;
}

static size_t site_slot(const void *return_address)
{
    return hash_mix(0, (uintptr_t)return_address) % SITE_CACHE_ENTRIES;
}

static uint32_t site_of(struct gate_thread *self, const void *return_address)
{
    if (return_address == NULL) {
        return SITE_UNKNOWN;
    }
    size_t slot = site_slot(return_address);
    if (self->sites[slot].address != return_address) {
        self->sites[slot].address = return_address;
        self->sites[slot].site = site_intern(self->rank->board, (const char *)return_address - 1);
    }
    return self->sites[slot].site;
}

static struct call_place place_of(struct gate_rank *rank, const void *address)
{
    if (address == NULL) {
        return (struct call_place){0};
    }
    uint64_t window = (uintptr_t)address >> REGION_BITS;
    spin_acquire(&rank->guard);
    uintptr_t region = (uintptr_t)map_get(&rank->regions, window);
    if (region == 0) {
        region = rank->regions.count + 1;
        map_put(&rank->regions, window, (void *)region);
    }
    spin_release(&rank->guard);
    return (struct call_place){.region = region,
                               .offset = (uintptr_t)address - (window << REGION_BITS),
                               .memory_kind = device_owns(address)};
}

static void check_call(const struct call *recorded, const struct call *seen)
{
    size_t same = 0;
    while (same < recorded->argument_count && same < seen->argument_count &&
           recorded->arguments[same] == seen->arguments[same]) {
        same++;
    }
    bool same_shape =
        recorded->kind == seen->kind && recorded->argument_count == seen->argument_count;
    if (same_shape && same == seen->argument_count) {
        return;
    }
    char what[BOARD_TEXT_BYTES] = "the program made another call";
    char expected[BOARD_TEXT_BYTES];
    char actual[BOARD_TEXT_BYTES];
    call_format(recorded, expected, sizeof(expected));
    call_format(seen, actual, sizeof(actual));
    if (same_shape && strcmp(expected, actual) == 0) { /* They differ past what fits. */
        snprintf(what, sizeof(what), "value %zu of the call was %" PRId64 " and is now %" PRId64,
                 same + 1, recorded->arguments[same], seen->arguments[same]);
    }
    gate_diverge(what, expected, actual);
}

/* A played call takes from its record what only the program knew. */
static void borrow_from_trace(struct gate_thread *self, struct call *call)
{
    const struct call *recorded = log_next_call(self);
    if (recorded == NULL) {
        call->site = self->record->site;
        return;
    }
    call->site = recorded->site != SITE_UNKNOWN ? recorded->site | SITE_RECORDED : SITE_UNKNOWN;
    call->gap_ns = recorded->gap_ns;
    call->place_count = recorded->place_count;
    memcpy(call->places, recorded->places, sizeof(call->places));
}

static void bump(_Atomic(uint64_t) *own_counter)
{
    uint64_t count = atomic_load_explicit(own_counter, memory_order_relaxed);
    atomic_store_explicit(own_counter, count + 1, memory_order_relaxed);
}

static void publish_call(struct gate_thread *self, enum call_kind kind, uint32_t site)
{
    atomic_store_explicit(&self->record->site, site, memory_order_relaxed);
    atomic_store_explicit(&self->record->call, kind, memory_order_relaxed);
}

static void count_mpi_call(struct gate_thread *self)
{
    bump(&self->record->mpi_calls);
    races_note(RACE_CALL, NULL);
}

void gate_call_begin(enum call_kind kind, const void *return_address, const int64_t *arguments,
                     size_t argument_count, const void *const *places, size_t place_count)
{
    struct gate_thread *self = gate_thread_current();
    if (self == NULL || self->depth++ > 0) {
        return;
    }
    assert(place_count <= CALL_MAX_PLACES);
    recursion_set_base(self);
    bool played = self->rank->board->job.played;
    struct call call = {.kind = kind, .arguments = arguments, .argument_count = argument_count};
    if (played) {
        borrow_from_trace(self, &call);
    } else {
        call.site = site_of(self, return_address);
        call.place_count = self->writer != NULL ? place_count : 0;
        for (size_t i = 0; i < call.place_count; i++) {
            call.places[i] = place_of(self->rank, places[i]);
        }
    }
    METERED(meter_call_begin(&call));
    publish_call(self, kind, call.site);
    const struct call *recorded = gate_is_free(self) ? NULL : log_expect_call(self, &call);
    if (recorded != NULL) {
        check_call(recorded, &call);
    }
    log_call(self, &call);
    if (kind >= CALL_FIRST_MPI) {
        count_mpi_call(self);
    }
    if (recorded != NULL || (played && log_next_call(self) != NULL)) {
        log_consume(self, STREAM_CALLS);
    }
    if (self->rank->armed_faults != 0 && kind >= CALL_FIRST_MPI) {
        faults_on_call(self);
    }
}

bool gate_only_watches(void)
{
    return !gate_wants_arguments() && !meter_on && gate_rank->board->job.fault_count == 0;
}

void gate_call_begin_bare(enum call_kind kind, const void *return_address)
{
    struct gate_thread *self = gate_self;
    size_t slot = site_slot(return_address);
    if (self == NULL || self->depth > 0 || self->sites[slot].address != return_address ||
        !gate_is_clear(self)) {
        gate_call_begin(kind, return_address, NULL, 0, NULL, 0);
        return;
    }
    self->depth = 1;
    recursion_set_base(self);
    publish_call(self, kind, self->sites[slot].site);
    count_mpi_call(self);
}

void gate_call_end(void)
{
    struct gate_thread *self = gate_self;
    if (self == NULL) {
        return;
    }
    if (self->depth == 1) {
        if (self->engine_locks.count > 0) {
            held_report(&self->engine_locks, 0, "when the program's call returns");
        }
        if (self->writer != NULL) {
            log_call_returned(self);
        }
        METERED(meter_call_end());
        atomic_store_explicit(&self->record->call, CALL_NONE, memory_order_relaxed);
    }
    self->depth--;
}

void gate_handle_event(struct gate_thread *self, struct inbox_event *event)
{
    uint32_t held = self->engine_locks.count;
    event->source->handle(event->source, event);
    if (self->engine_locks.count > held) {
        held_report(&self->engine_locks, held, "when the handler of an event returns");
    }
}

void gate_moved(int32_t tag)
{
    struct gate_thread *self = gate_self;
    struct board_thread *record = self->record;
    uint64_t tags = atomic_load_explicit(&record->tags_used, memory_order_relaxed);
    atomic_store_explicit(&record->tags_used, tags | board_tag_mask(tag), memory_order_relaxed);
    bump(&record->moves);
    self->failures_in_a_row = 0;
    if (record->wait.polling) {
        park_finish(self);
    }
}

/* A livelock is reported at its poll, wherever in the loop the thread is stopped. The stack is
 * taken once, when the loop has slept or has gone on for so long that the cost is small. */
static void mark_polling_loop(struct gate_thread *self)
{
    enum {
        LONG_LOOP_POLLS = 1024
    };
    struct board_thread *record = self->record;
    struct polling_loop *loop = &self->polling_loop;
    if (self->failures_in_a_row == 0) {
        *loop = (struct polling_loop){.sleeps_before = record->sleeps};
    } else if (loop->call == CALL_NONE && (self->failures_in_a_row == LONG_LOOP_POLLS ||
                                           record->sleeps != loop->sleeps_before)) {
        site_capture_stack(self->rank->board, record);
        loop->frame_count = record->frame_count;
        record->frame_count = 0;
        loop->site = record->site;
        loop->call = record->call;
    }
}

bool gate_poll_failed(void)
{
    /* Odd and prime, so that a loop over several requests shows each of them in time. */
    enum {
        REPUBLISH_EVERY = 61
    };
    struct gate_thread *self = gate_self;
    bump(&self->record->failed_polls);
    mark_polling_loop(self);
    return self->failures_in_a_row++ % REPUBLISH_EVERY == 0 || !self->record->wait.polling;
}

void gate_publish(const struct wait *wait)
{
    *park_describe(gate_self, wait->kind) = *wait;
    park_publish(gate_self);
}
