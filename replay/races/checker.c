#include "replay/races/checker.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/gate/state.h"
#include "replay/races/report.h"

enum {
    /* A thread that takes no turn for this many accesses has them judged anyway. */
    MOST_UNJUDGED = 1 << 16
};

struct listed_access {
    struct block *block;
    uint32_t generation, offset, bytes;
    enum access_kind kind;
    uint32_t call, site;
    struct frame frame;
};

struct segment {
    struct list node;
    struct vector clock;
    size_t count;
    struct listed_access accesses[];
};

struct checked_thread {
    uint32_t slot;
    struct vector clock;
    struct list segments; /* Closed and not yet judged. */
    size_t unjudged;

    /* The open segment, which needs no guard. */
    struct listed_access *accesses;
    size_t count, capacity;
};

static struct spin guard;
static struct map threads; /* By slot. */
static _Atomic(bool) found;

static _Thread_local struct checked_thread *current __attribute__((tls_model("initial-exec")));
static _Thread_local volatile unsigned pauses __attribute__((tls_model("initial-exec")));

void checker_pause(void)
{
    pauses++;
}

void checker_resume(void)
{
    pauses--;
}

bool checker_is_paused(void)
{
    return pauses > 0;
}

void checker_lock(void)
{
    checker_pause();
    spin_acquire(&guard);
}

void checker_unlock(void)
{
    spin_release(&guard);
    checker_resume();
}

/* A frozen job is being inspected, in signal handlers and without locks. */
static bool is_checking(void)
{
    return gate_self != NULL && pauses == 0 && !found && !gate_self->rank->board->frozen;
}

static struct checked_thread *thread_in_slot(uint32_t slot)
{
    struct checked_thread *thread = map_get(&threads, slot);
    if (thread == NULL) {
        thread = memory_zeroed(1, sizeof(*thread));
        thread->slot = slot;
        list_init(&thread->segments);
        vector_tick(&thread->clock, slot);
        map_put(&threads, slot, thread);
    }
    return thread;
}

struct checked_thread *checker_enter(void)
{
    if (!is_checking()) {
        return NULL;
    }
    checker_lock();
    if (current == NULL) {
        current = thread_in_slot(slot_of_thread(gate_self->record->id));
    }
    return current;
}

/* ---- Judging. ---- */

static void judge_access(const struct listed_access *listed, uint32_t slot,
                         const struct vector *now)
{
    struct block *block = listed->block;
    if (block->generation != listed->generation) {
        return;
    }
    struct access access = {listed->kind,         slot,         listed->call, listed->site,
                            vector_at(now, slot), listed->frame};
    const struct access *other =
        shadow_add(&block->shadow, listed->offset, listed->bytes, &access, now);
    if (other != NULL) {
        found = true;
        report_race(&access, other);
    } else if (listed->kind == ACCESS_FREE) {
        block_retire(block);
    }
}

/* The thread's oldest segment, if it came before `point`. */
static struct segment *segment_before(const struct checked_thread *thread,
                                      const struct vector *point)
{
    if (list_empty(&thread->segments)) {
        return NULL;
    }
    // NOLINTBEGIN(clang-analyzer-unix.Malloc): it misses that a freed segment has left the list.
    struct segment *segment = container_of(thread->segments.next, struct segment, node);
    bool before = segment->clock.epochs[thread->slot] <= vector_at(point, thread->slot);
    return before ? segment : NULL;
    // NOLINTEND(clang-analyzer-unix.Malloc)
}

/* Recurses at most once for each thread: a segment's own predecessors have all been taken. */
static void judge_before(const struct vector *point, uint32_t skipped_slot)
{
    for (uint32_t slot = 0; slot < point->count; slot++) {
        bool wanted = slot != skipped_slot && point->epochs[slot] > 0;
        struct checked_thread *thread = wanted ? map_get(&threads, slot) : NULL;
        struct segment *segment = NULL;
        while (thread != NULL && (segment = segment_before(thread, point)) != NULL) {
            judge_before(&segment->clock, slot);
            for (size_t i = 0; i < segment->count && !found; i++) {
                judge_access(&segment->accesses[i], slot, &segment->clock);
            }
            thread->unjudged -= segment->count;
            list_remove(&segment->node);
            vector_clear(&segment->clock);
            free(segment);
        }
    }
}

/* ---- Segments. ---- */

static void close_segment(struct checked_thread *self)
{
    if (self->count == 0) {
        return;
    }
    size_t bytes = self->count * sizeof(*self->accesses);
    struct segment *segment = memory_alloc(sizeof(*segment) + bytes);
    *segment = (struct segment){.count = self->count};
    memcpy(segment->accesses, self->accesses, bytes);
    vector_join(&segment->clock, &self->clock);
    list_push_back(&self->segments, &segment->node);
    self->unjudged += self->count;
    self->count = 0;
    if (self->unjudged >= MOST_UNJUDGED) {
        judge_before(&self->clock, UINT32_MAX);
    }
}

void checker_release(struct checked_thread *self, struct vector *object)
{
    close_segment(self);
    vector_join(object, &self->clock);
    vector_tick(&self->clock, self->slot);
}

void checker_acquire(struct checked_thread *self, const struct vector *object)
{
    if (!vector_covers(&self->clock, object)) {
        close_segment(self);
        vector_join(&self->clock, object);
    }
}

void checker_settle(struct checked_thread *self)
{
    close_segment(self);
    judge_before(&self->clock, UINT32_MAX);
}

void checker_end_thread(struct checked_thread *self)
{
    close_segment(self);
    free(self->accesses);
    self->accesses = NULL;
    self->capacity = 0;
    frames_forget();
}

static bool make_room(void)
{
    struct checked_thread *self = checker_enter();
    if (self == NULL) {
        return false;
    }
    if (self->capacity >= MOST_UNJUDGED) {
        close_segment(self);
    } else {
        self->capacity = max_size(2 * self->capacity, 64);
        self->accesses = memory_resize(self->accesses, self->capacity, sizeof(*self->accesses));
    }
    checker_unlock();
    return true;
}

bool checker_list(struct block *block, const void *address, size_t bytes, enum access_kind kind,
                  const void *return_address)
{
    bool full = current == NULL || current->count == current->capacity;
    if (!is_checking() || (full && !make_room())) {
        return false;
    }
    checker_pause();
    const struct board_thread *record = gate_self->record;
    current->accesses[current->count++] = (struct listed_access){
        .block = block,
        .generation = block->generation,
        .offset = (uint32_t)((const char *)address - block->base),
        .bytes = (uint32_t)bytes,
        .kind = kind,
        .call = record->call,
        .site = record->site,
        .frame = {frames_current(), return_address},
    };
    checker_resume();
    return true;
}
