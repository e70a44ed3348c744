#include "replay/gate/turns.h"

#include "engine/base/notes.h"
#include "engine/base/races.h"
#include "replay/gate/log_writer.h"
#include "replay/gate/park.h"

bool turn_await(struct gate_thread *self, enum turn_order order, const struct record *recorded)
{
    struct turnstile *turnstile = &self->rank->turnstiles[order];
    const struct board *board = self->rank->board;
    uint64_t turn = self->turns[order] + (uint64_t)recorded->fields[0];
    if (turnstile->next == turn) {
        return true;
    }
    self->awaited_turn = turn;
    self->awaited = turnstile;
    self->record->at_gate = true;
    turnstile->waiting++;
    while (park_prepare(self), turnstile->next != turn && !board->open) {
        struct wait *wait = park_describe(self, WAIT_RECORDED);
        note_text(wait->text, sizeof(wait->text), "its turn, after a step by another thread");
        park_sleep(self, NULL);
    }
    park_finish(self);
    turnstile->waiting--;
    self->awaited = NULL;
    return !board->open;
}

uint64_t turn_take(struct gate_thread *self, enum turn_order order, struct record *record)
{
    struct turnstile *turnstile = &self->rank->turnstiles[order];
    uint64_t turn = atomic_load_explicit(&turnstile->next, memory_order_relaxed);
    record->fields[0] = (int64_t)(turn - self->turns[order]);
    self->turns[order] = turn + 1;
    log_record(self, order == TURNS_ENGINE ? STREAM_SCHEDULE : STREAM_OUTCOMES, record);
    turnstile->next = turn + 1;
    return turn;
}

void turn_pass(struct gate_rank *rank, enum turn_order order)
{
    struct turnstile *turnstile = &rank->turnstiles[order];
    spin_release(&turnstile->guard);
    if (turnstile->waiting == 0) {
        return;
    }
    struct gate_thread *next = NULL;
    spin_acquire(&rank->guard);
    list_for_each (node, &rank->threads) {
        struct gate_thread *thread = container_of(node, struct gate_thread, node);
        if (thread->awaited == turnstile && thread->awaited_turn == turnstile->next) {
            next = thread;
        }
    }
    spin_release(&rank->guard);
    park_wake(next);
}

void turn_take_engine(struct gate_thread *self, struct record *record)
{
    if (self->writer != NULL || self->reader != NULL) {
        spin_acquire(&self->rank->turnstiles[TURNS_ENGINE].guard);
        races_note(RACE_TURN, NULL);
        turn_take(self, TURNS_ENGINE, record);
        turn_pass(self->rank, TURNS_ENGINE);
    } else {
        races_note(RACE_TURN, NULL);
    }
}
