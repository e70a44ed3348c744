#include "replay/gate/park.h"

#include <errno.h>
#include <string.h>

#include "engine/base/futex.h"

void park_prepare(struct gate_thread *self)
{
    if (self->record->wait.kind != WAIT_NONE) {
        park_describe(self, WAIT_NONE); /* Once `woken` is cleared it would pass for current. */
        park_publish(self);
    }
    atomic_store_explicit(&self->record->woken, 0, memory_order_relaxed);
    self->parked = true;
}

struct wait *park_describe(struct gate_thread *thread, enum wait_kind kind)
{
    struct board_thread *record = thread->record;
    uint32_t sequence = atomic_load_explicit(&record->wait_sequence, memory_order_relaxed);
    atomic_store_explicit(&record->wait_sequence, sequence | 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    memset(&record->wait, 0, offsetof(struct wait, text) + 1);
    record->wait.kind = kind;
    record->wait.thread = WAIT_NOBODY;
    return &record->wait;
}

void park_publish(struct gate_thread *thread)
{
    struct board_thread *record = thread->record;
    uint32_t sequence = atomic_load_explicit(&record->wait_sequence, memory_order_relaxed);
    atomic_store_explicit(&record->wait_sequence, sequence + sequence % 2, memory_order_release);
}

void park_sleep(struct gate_thread *self, const struct timespec *timeout)
{
    int program_errno = errno;
    park_publish(self);
    futex_wait(&self->record->woken, 0, timeout);
    errno = program_errno;
}

void park_sleep_in(struct gate_thread *self, struct inbox_wire *wire)
{
    park_publish(self);
    self->parked_in = wire;
    if (self->record->woken == 0) {
        wire->poll(wire, true);
    }
    atomic_store_explicit(&self->parked_in, NULL, memory_order_release);
}

void park_finish(struct gate_thread *self)
{
    atomic_store_explicit(&self->parked, false, memory_order_release);
    atomic_store_explicit(&self->record->at_gate, false, memory_order_relaxed);
    if (self->record->wait.kind != WAIT_NONE) {
        park_describe(self, WAIT_NONE);
        park_publish(self);
    }
}

void park_wake(struct gate_thread *thread)
{
    /* Once the job is frozen its waits are evidence, and a pump must not wipe them as peers die. */
    if (thread == NULL || thread == gate_self || !thread->parked || thread->rank->board->frozen ||
        atomic_exchange(&thread->record->woken, 1) != 0) {
        return;
    }
    struct inbox_wire *wire = thread->parked_in;
    if (wire != NULL) {
        wire->wake(wire);
    } else {
        futex_wake_all(&thread->record->woken);
    }
}

void park_for_good(struct gate_thread *self, enum wait_kind kind)
{
    for (;;) {
        park_prepare(self);
        park_describe(self, kind);
        park_sleep(self, NULL);
    }
}
