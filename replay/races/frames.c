#include "replay/races/frames.h"

#include "engine/base/map.h"
#include "engine/base/memory.h"

enum {
    DEEPEST = 128 /* Frames further in are counted, and left out of stacks. */
};

struct call_stack {
    size_t depth;
    size_t named; /* This many of `frames` are current. Most calls touch nothing that is checked. */
    const void *return_addresses[DEEPEST];
    const struct frame *frames[DEEPEST];
    struct map known;
};

static _Thread_local struct call_stack stack __attribute__((tls_model("initial-exec")));

bool frames_push(const void *return_address)
{
    if (stack.depth < DEEPEST) {
        stack.return_addresses[stack.depth] = return_address;
    }
    return stack.depth++ == 0;
}

bool frames_pop(void)
{
    stack.named = min_size(stack.named, --stack.depth);
    return stack.depth == 0;
}

static const struct frame *name_frame(struct frame wanted)
{
    uint64_t key =
        hash_mix(hash_mix(0, (uintptr_t)wanted.caller), (uintptr_t)wanted.return_address);
    struct frame *frame = map_get(&stack.known, key);
    if (frame == NULL || frame->caller != wanted.caller ||
        frame->return_address != wanted.return_address) {
        frame = memory_copy(&wanted, sizeof(wanted));
        map_put(&stack.known, key, frame);
    }
    return frame;
}

const struct frame *frames_current(void)
{
    const struct frame *frame = stack.named > 0 ? stack.frames[stack.named - 1] : NULL;
    while (stack.named < min_size(stack.depth, DEEPEST)) {
        frame = name_frame((struct frame){frame, stack.return_addresses[stack.named]});
        stack.frames[stack.named++] = frame;
    }
    return frame;
}

void frames_forget(void)
{
    map_clear(&stack.known);
}
