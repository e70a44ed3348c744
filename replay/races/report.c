#include "replay/races/report.h"

#include <assert.h>
#include <stdio.h>

#include "engine/base/findings.h"
#include "engine/base/notes.h"
#include "engine/base/sites.h"
#include "replay/gate/state.h"

enum {
    SERVICE_SLOTS = 4,
    NAME_BYTES = 48
};

uint32_t slot_of_thread(uint32_t id)
{
    assert(id < BOARD_FIRST_SERVICE_THREAD + SERVICE_SLOTS);
    return id >= BOARD_FIRST_SERVICE_THREAD ? id - BOARD_FIRST_SERVICE_THREAD : id + SERVICE_SLOTS;
}

static uint32_t thread_of_slot(uint32_t slot)
{
    return slot < SERVICE_SLOTS ? slot + BOARD_FIRST_SERVICE_THREAD : slot - SERVICE_SLOTS;
}

static void name_thread(char name[NAME_BYTES], uint32_t id)
{
    snprintf(name, NAME_BYTES, "thread %u", id);
    board_for_each (struct board_thread, thread, gate_rank->board, gate_rank->record->threads) {
        if (thread->id == id && id >= BOARD_FIRST_SERVICE_THREAD) {
            snprintf(name, NAME_BYTES, "the %s thread", thread->name);
        }
    }
}

static void describe(struct finding_stack *stack, const struct access *access)
{
    static const char *const labels[] = {
        [ACCESS_READ] = "read", [ACCESS_WRITE] = "written", [ACCESS_FREE] = "freed"};
    *stack = (struct finding_stack){
        .thread = thread_of_slot(access->slot), .call = access->call, .site = access->site};
    note_text(stack->label, sizeof(stack->label), labels[access->kind]);
    for (const struct frame *frame = &access->frame;
         frame != NULL && stack->frame_count < BOARD_STACK_FRAMES; frame = frame->caller) {
        stack->frames[stack->frame_count++] =
            site_intern(gate_rank->board, (const char *)frame->return_address - 1);
    }
}

void report_race(const struct access *later, const struct access *earlier)
{
    struct finding finding = {.kind = FINDING_RACE, .in_engine = true};
    char names[FINDING_STACKS][NAME_BYTES];
    for (size_t i = 0; i < FINDING_STACKS; i++) {
        describe(&finding.stacks[i], i == 0 ? later : earlier);
        name_thread(names[i], finding.stacks[i].thread);
    }
    finding_publish(&finding, "memory is %s by %s and %s by %s, in no fixed order",
                    finding.stacks[0].label, names[0], finding.stacks[1].label, names[1]);
}
