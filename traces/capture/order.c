#include "traces/capture/order.h"

#include "engine/base/memory.h"
#include "engine/base/spin.h"

static struct spin guard;          /* Guards all of these. */
static struct capture_mark *marks; /* By thread. */
static uint32_t mark_count;
static uint64_t ticks;

/* Until there is a second thread, thread 0 takes no lock, and its marks all have tick 0. */
static _Atomic(bool) has_threads;
static _Atomic(uint64_t) lone_offset;

/* Needs the guard. */
static struct capture_mark *mark_of(uint32_t thread)
{
    if (thread >= mark_count) {
        marks = memory_resize(marks, (size_t)thread + 1, sizeof(*marks));
    }
    while (thread >= mark_count) {
        marks[mark_count++] = (struct capture_mark){0};
    }
    if (thread == 0 && marks[0].tick == 0) {
        marks[0].offset = lone_offset;
    }
    return &marks[thread];
}

void order_mark(const struct recorder *recorder)
{
    if (recorder->thread == 0 && !has_threads) {
        atomic_store_explicit(&lone_offset, recorder->log.head->used_bytes, memory_order_release);
        return;
    }
    spin_acquire(&guard);
    *mark_of(recorder->thread) = (struct capture_mark){recorder->log.head->used_bytes, ++ticks};
    spin_release(&guard);
}

void order_note_birth(struct capture_head *head)
{
    spin_acquire(&guard);
    has_threads = mark_count > 0;
    head->born = *mark_of(0);
    spin_release(&guard);
}

void order_follow(struct recorder *recorder, uint32_t thread)
{
    if (recorder == NULL || thread == recorder->thread) {
        return;
    }
    spin_acquire(&guard);
    struct capture_mark mark = *mark_of(thread);
    uint64_t now = ++ticks;
    spin_release(&guard);
    if (mark.offset > (uintptr_t)map_get(&recorder->followed, thread)) {
        map_put(&recorder->followed, thread, (void *)(uintptr_t)mark.offset);
        int64_t fields[] = {thread, (int64_t)mark.offset, (int64_t)mark.tick, (int64_t)now};
        capture_log_append(&recorder->log, ENTRY_FOLLOW, fields, CAPTURE_FOLLOW_FIELDS, NULL, 0);
    }
}

void order_follow_all(struct recorder *recorder, uint64_t threads)
{
    if (recorder == NULL || (threads & ~order_bit(recorder->thread)) == 0) {
        return;
    }
    spin_acquire(&guard);
    uint32_t count = mark_count;
    spin_release(&guard);
    for (uint32_t thread = 0; thread < count; thread++) {
        if ((threads & order_bit(thread)) != 0) {
            order_follow(recorder, thread);
        }
    }
}
