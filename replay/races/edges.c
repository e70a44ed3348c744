#include "replay/races/edges.h"

#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/base/races.h"
#include "replay/gate/state.h"
#include "replay/races/checker.h"
#include "replay/races/frames.h"

/* Under the checker's guard. */
static struct map objects; /* Vector clocks by address. */
static struct map gifts;   /* Likewise. */
static struct vector initialised, calls_returned;

/* Of the thread's current call: see RACE_ON_RETURN. */
static _Thread_local struct map owed_releases __attribute__((tls_model("initial-exec")));

static struct vector *clock_in(struct map *clocks, uint64_t key)
{
    struct vector *clock = map_get(clocks, key);
    if (clock == NULL) {
        clock = memory_zeroed(1, sizeof(*clock));
        map_put(clocks, key, clock);
    }
    return clock;
}

/* ---- Atomics. Those on the board are for the watcher, and order nothing. ---- */

static void follow_atomic(struct checked_thread *self, const void *address, bool releases)
{
    struct block *block = block_at(address);
    if (block == NULL) {
        return;
    }
    struct vector *clock = clock_in(&block->atomics, (uintptr_t)address - (uintptr_t)block->base);
    if (releases) {
        checker_release(self, clock);
    } else {
        checker_acquire(self, clock);
    }
}

static void meet_atomic(const void *address, bool releases)
{
    struct checked_thread *self = block_at(address) != NULL ? checker_enter() : NULL;
    if (self != NULL) {
        follow_atomic(self, address, releases);
        checker_unlock();
    }
}

void edges_before_atomic(const volatile void *address, int order)
{
    if (order >= memory_order_release) {
        meet_atomic((const void *)address, true);
    }
}

void edges_after_atomic(const volatile void *address, int order)
{
    if (order != memory_order_relaxed && order != memory_order_release) {
        meet_atomic((const void *)address, false);
    }
}

/* ---- What MPI makes the program promise, by whatever means it keeps its word: calls follow
 * MPI_Init, precede MPI_Finalize, and below MPI_THREAD_MULTIPLE come one at a time. ---- */

static bool is_programs_thread(void)
{
    return gate_self != NULL && gate_self->record->id < BOARD_FIRST_SERVICE_THREAD;
}

static void begin_call(struct checked_thread *self)
{
    bool alone = !gate_rank->record->concurrent || gate_self->record->call == CALL_MPI_FINALIZE;
    checker_acquire(self, alone ? &calls_returned : &initialised);
}

void edges_enter_engine(void)
{
    struct checked_thread *self = is_programs_thread() ? checker_enter() : NULL;
    if (self != NULL) {
        begin_call(self);
        checker_unlock();
    }
}

void edges_leave_engine(void)
{
    struct checked_thread *self = is_programs_thread() ? checker_enter() : NULL;
    if (self == NULL) {
        return;
    }
    const struct board_rank *rank = gate_rank->record;
    if (rank->concurrent && initialised.count == 0 && rank->init_thread == gate_self->record->id) {
        checker_release(self, &initialised);
    }
    checker_release(self, &calls_returned);
    size_t cursor = 0;
    for (const void *atomic = NULL; (atomic = map_next(&owed_releases, &cursor)) != NULL;) {
        follow_atomic(self, atomic, true);
    }
    map_clear(&owed_releases);
    if (rank->phase == PHASE_FINALIZED) {
        checker_settle(self); /* No turn will follow. */
    }
    checker_unlock();
}

/* ---- Steps. ---- */

static void give(struct checked_thread *self, uintptr_t object)
{
    struct vector *clock = clock_in(&gifts, object);
    vector_clear(clock); /* An earlier object at this address may never have been taken. */
    checker_release(self, clock);
}

static void take(struct checked_thread *self, uintptr_t object)
{
    struct vector *clock = map_remove(&gifts, object);
    if (clock != NULL) {
        checker_acquire(self, clock);
        vector_clear(clock);
        free(clock);
    }
}

static void follow_step(struct checked_thread *self, enum race_step step, uintptr_t object)
{
    switch (step) {
    case RACE_RELEASE:
        checker_release(self, clock_in(&objects, object));
        break;
    case RACE_ACQUIRE:
        checker_acquire(self, clock_in(&objects, object));
        break;
    case RACE_GIVE:
        give(self, object);
        break;
    case RACE_TAKE:
        take(self, object);
        break;
    case RACE_ON_RETURN:
        map_put(&owed_releases, object, (void *)object);
        break;
    case RACE_RETURNED:
        follow_atomic(self, (const void *)object, false);
        break;
    case RACE_THREAD_END:
        checker_release(self, clock_in(&objects, object));
        checker_end_thread(self);
        break;
    case RACE_CALL:
        begin_call(self);
        break;
    case RACE_TURN:
        checker_settle(self);
        break;
    }
}

void races_observe(enum race_step step, const void *object)
{
    struct checked_thread *self = checker_enter();
    if (self != NULL) {
        follow_step(self, step, (uintptr_t)object);
        checker_unlock();
    } else if (step == RACE_THREAD_END) {
        /* Nothing is checked after a finding, but threads still come and go. */
        frames_forget();
        map_clear(&owed_releases);
    }
}
