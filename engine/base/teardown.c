#include "engine/base/teardown.h"

#include "engine/base/findings.h"
#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/base/sites.h"

enum {
    OWN_FRAMES = 4 /* At most so many lie inside `return_address`. */
};

void teardown_mark(struct teardown *teardown, const void *return_address)
{
    const struct board_thread *thread = gate_thread_record();
    teardown->thread = thread->id;
    teardown->call = thread->call;
    teardown->site = thread->site;
    teardown->frame_count = 0;
    const void *frames[OWN_FRAMES + TEARDOWN_FRAMES] = {return_address};
    size_t count =
        gate_wants_stacks() ? site_capture_returns(frames, ARRAY_LENGTH(frames), UINTPTR_MAX) : 1;
    for (size_t i = 0; i < count && teardown->frame_count < TEARDOWN_FRAMES; i++) {
        if (teardown->frame_count > 0 || frames[i] == return_address) {
            teardown->frames[teardown->frame_count++] = frames[i];
        }
    }
    teardown->done = true;
}

void teardown_report_use(const struct teardown *teardown, const char *name,
                         const void *return_address)
{
    struct finding finding = {
        FINDING_USE_AFTER_TEARDOWN, .in_engine = true,
        .stacks[1] = {"torn down", teardown->thread, teardown->call, teardown->site}};
    finding_take_stack(&finding.stacks[0], "used", return_address);
    finding_add_frames(&finding.stacks[1], teardown->frames, teardown->frame_count);
    finding_publish(&finding, "%s is used after it was torn down", name);
}
