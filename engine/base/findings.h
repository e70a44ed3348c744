/* Findings: faults that a rank notices and that need not stop the job. replay/gate implements this.
 *
 * A finding leaves the logs and the digest alone, and a replay makes it afresh. So it must follow
 * from gated state only, and its text may hold no address and no time. */
#ifndef HANGAR_BASE_FINDINGS_H
#define HANGAR_BASE_FINDINGS_H

#include "engine/base/board.h"

enum finding_kind {
    FINDING_RACE,
    FINDING_USE_AFTER_TEARDOWN,
    FINDING_UNHELD_UNLOCK,
    FINDING_LOCK_LEFT_HELD,
    FINDING_LOCK_ORDER,
    FINDING_RECURSION,
    FINDING_LEAK,
    FINDING_COLLECTIVE_MISMATCH,
    FINDING_UNRECEIVED_MESSAGE,
    FINDING_UNFINISHED_REQUEST,
    FINDING_KIND_COUNT
};

enum {
    FINDING_STACKS = 2,
    FINDING_LABEL_BYTES = 96
};

/* Where a thread did something. With no frames it is just the program's call. */
struct finding_stack {
    char label[FINDING_LABEL_BYTES]; /* Such as "written"; empty if the stack is not used. */
    uint32_t thread, call, site;     /* As in that thread's board_thread at the time. */
    uint32_t frame_count;
    uint32_t frames[BOARD_STACK_FRAMES]; /* From site_intern(), innermost first. */
};

struct finding {
    enum finding_kind kind;
    bool in_engine; /* Its place and stacks show the engine's frames, not just the program's. */
    struct finding_stack stacks[FINDING_STACKS]; /* The first gives the finding its place. */
};

struct board_finding {
    board_ref next;
    uint32_t thread, ordinal; /* Who made it, and how many that thread had made before. */
    uint64_t identity;
    struct finding finding;
    char text[BOARD_TEXT_BYTES];
};

/* Fills in the calling thread's stack. With a `return_address`, frames inside it are left out. */
void finding_take_stack(struct finding_stack *stack, const char *label, const void *return_address);

/* The same, with only the frame of `return_address`, if any. It does not unwind. */
void finding_take_place(struct finding_stack *stack, const char *label, const void *return_address);

/* Appends the frames of these return addresses, as far as they fit. */
void finding_add_frames(struct finding_stack *stack, const void *const *addresses, size_t count);

/* Publishes a finding, unless this thread has made one of that kind at the same two places. A
 * stack's place is its first frame for the engine, and its call for the program. The text continues
 * "rank 3: ", with no full stop. Takes no lock. */
__attribute__((format(printf, 2, 3))) void finding_publish(const struct finding *finding,
                                                           const char *format, ...);

#endif
