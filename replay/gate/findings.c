#include "engine/base/findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/base/notes.h"
#include "engine/base/sites.h"
#include "replay/gate/state.h"

enum {
    FINDINGS_PER_THREAD = 64
};

void finding_add_frames(struct finding_stack *stack, const void *const *addresses, size_t count)
{
    for (size_t i = 0; i < count && stack->frame_count < BOARD_STACK_FRAMES; i++) {
        stack->frames[stack->frame_count++] =
            site_intern(gate_rank->board, (const char *)addresses[i] - 1);
    }
}

void finding_take_place(struct finding_stack *stack, const char *label, const void *return_address)
{
    const struct board_thread *record = gate_thread_record();
    *stack =
        (struct finding_stack){.thread = record->id, .call = record->call, .site = record->site};
    note_text(stack->label, sizeof(stack->label), label);
    finding_add_frames(stack, &return_address, return_address != NULL);
}

void finding_take_stack(struct finding_stack *stack, const char *label, const void *return_address)
{
    finding_take_place(stack, label, return_address);
    uint32_t count = site_capture_frames(gate_rank->board, stack->frames, return_address);
    if (count > 0) {
        stack->frame_count = count;
    }
}

static uint64_t identify(const struct finding *finding)
{
    uint64_t identity = hash_mix(finding->kind, finding->in_engine);
    for (size_t i = 0; i < FINDING_STACKS; i++) {
        const struct finding_stack *stack = &finding->stacks[i];
        bool framed = finding->in_engine && stack->frame_count > 0;
        identity = hash_mix(identity, framed ? stack->frames[0] : stack->site);
    }
    return identity;
}

/* Each thread keeps its own first, since which thread comes first may differ in a replay. */
static bool is_repeat(const struct gate_thread *self, uint64_t identity)
{
    board_for_each (struct board_finding, known, self->rank->board, self->rank->record->findings) {
        if (known->thread == self->record->id && known->identity == identity) {
            return true;
        }
    }
    return false;
}

void finding_publish(const struct finding *finding, const char *format, ...)
{
    struct gate_thread *self = gate_thread_current();
    struct board *board = self->rank->board;
    uint64_t identity = identify(finding);
    if (self->finding_count == FINDINGS_PER_THREAD || board->frozen || is_repeat(self, identity)) {
        return;
    }
    struct board_finding *record = board_at(board, board_alloc(board, sizeof(*record)));
    *record = (struct board_finding){.thread = self->record->id,
                                     .ordinal = self->finding_count++,
                                     .identity = identity,
                                     .finding = *finding};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(record->text, sizeof(record->text), format, arguments);
    va_end(arguments);
    board_push(board, &self->rank->record->findings, record);
    if (!gate_has_launcher()) {
        fprintf(stderr, "hangar: %s\n", record->text);
    }
}
