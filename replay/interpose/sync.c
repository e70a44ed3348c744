#include "replay/interpose/sync.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/base/races.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/outcomes.h"
#include "replay/gate/park.h"
#include "replay/gate/turns.h"

bool sync_await(struct gate_thread *self, int *result)
{
    const struct record *recorded =
        outcome_expect(self, OUTCOME_SYNC, "synchronised with the program's other threads");
    if (recorded == NULL || !turn_await(self, TURNS_PROGRAM, recorded)) {
        return false;
    }
    *result = (int)recorded->fields[1];
    return true;
}

void sync_enter(struct gate_rank *rank)
{
    spin_acquire(&rank->turnstiles[TURNS_PROGRAM].guard);
}

void sync_leave(struct gate_rank *rank)
{
    spin_release(&rank->turnstiles[TURNS_PROGRAM].guard);
}

bool sync_recorded_new_lock(struct gate_thread *self)
{
    const struct record *recorded = outcome_expect(self, OUTCOME_SYNC, "took a lock");
    return recorded != NULL && recorded->fields[2] != 0;
}

void sync_commit(struct gate_thread *self, bool forced, int result)
{
    sync_commit_lock(self, forced, result, false);
}

void sync_commit_lock(struct gate_thread *self, bool forced, int result, bool new_lock)
{
    if (self->record->call == CALL_SEM_WAIT && result == 0) {
        causality_woken(self);
    } else if (self->record->call == CALL_SEM_POST) {
        causality_signals(self);
    }
    uint64_t turn =
        turn_take(self, TURNS_PROGRAM, &(struct record){OUTCOME_SYNC, {0, result, new_lock}});
    turn_pass(self->rank, TURNS_PROGRAM);
    if (forced) {
        log_consume(self, STREAM_OUTCOMES);
    }
    gate_fact(FACT_SYNC, (int64_t[FACT_MAX_FIELDS]){self->record->call, (int64_t)turn, result});
}

struct sync_object *sync_object_get(struct gate_rank *rank, const void *address)
{
    struct sync_object *object = map_get(&rank->sync_objects, (uintptr_t)address);
    if (object == NULL) {
        object = memory_alloc(sizeof(*object));
        *object = (struct sync_object){.address = address, .holder = WAIT_NOBODY};
        list_init(&object->sleepers);
        map_put(&rank->sync_objects, (uintptr_t)address, object);
    }
    return object;
}

void sync_object_put(struct gate_rank *rank, struct sync_object *object)
{
    if (list_empty(&object->sleepers) && object->holds == 0 && object->parties == 0 &&
        !object->process_private && !object->untaken) {
        map_remove(&rank->sync_objects, (uintptr_t)object->address);
        free(object);
    }
}

void sync_add_sleeper(struct gate_thread *self, const void *address, struct sync_sleeper *sleeper)
{
    *sleeper = (struct sync_sleeper){.thread = self};
    list_push_back(&sync_object_get(self->rank, address)->sleepers, &sleeper->node);
    self->rank->sync_sleepers++;
}

void sync_remove_sleeper(struct gate_rank *rank, const void *address, struct sync_sleeper *sleeper)
{
    if (!sleeper->released) {
        list_remove(&sleeper->node);
        rank->sync_sleepers--;
        sync_object_put(rank, sync_object_get(rank, address));
    }
}

void sync_release_sleepers(struct gate_rank *rank, const void *address, size_t most)
{
    struct sync_object *object = sync_object_get(rank, address);
    for (; most > 0 && !list_empty(&object->sleepers); most--) {
        struct sync_sleeper *sleeper =
            container_of(list_pop_front(&object->sleepers), struct sync_sleeper, node);
        struct gate_thread *thread = sleeper->thread;
        rank->sync_sleepers--;
        races_note(RACE_GIVE, sleeper);
        causality_woken(thread);
        sleeper->released = true;
        park_wake(thread);
    }
    sync_object_put(rank, object);
}

int sync_sleep(struct gate_thread *self, struct sync_sleeper *sleeper,
               const struct patience *patience, const char *what, bool cancellable)
{
    bool timed = patience->blocking == BLOCKING_UNTIL;
    struct timespec deadline = {0};
    if (timed) {
        deadline = outcome_real_deadline(self->rank, patience->clock, patience->deadline);
    }
    int result = 0;
    while (park_prepare(self), !sleeper->released) {
        int64_t left_ns = timed ? timespec_to_ns(&deadline) - clock_now_ns(patience->clock) : 1;
        if (cancellable && interpose_cancelled(self)) {
            result = ECANCELED;
            break;
        }
        if (left_ns <= 0) {
            result = ETIMEDOUT;
            break;
        }
        struct wait *wait = park_describe(self, timed ? WAIT_SLEEP : WAIT_SIGNAL);
        note_text(wait->text, sizeof(wait->text), what);
        struct timespec left = timespec_from_ns(left_ns);
        park_sleep(self, timed ? &left : NULL);
    }
    park_finish(self);
    return result;
}
