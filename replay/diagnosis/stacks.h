/* Places in the program: from the live job's sites, or from the table that a trace keeps. */
#ifndef HANGAR_DIAGNOSIS_STACKS_H
#define HANGAR_DIAGNOSIS_STACKS_H

#include "engine/base/findings.h"
#include "engine/base/map.h"
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/symbols.h"

/* Set `input` and zero the rest. */
struct stacks {
    const struct diagnosis_input *input;
    struct symbols symbols;
    struct map frames_by_site;
};

void stacks_fini(struct stacks *stacks);

/* Each of these gives a new reference. */

/* The program's innermost frame at a site, or NULL. */
json_t *stacks_place(struct stacks *stacks, uint32_t site);

/* The engine's own frames at these sites. */
json_t *stacks_of_engine(struct stacks *stacks, const uint32_t *sites, size_t count);

/* The program's own frames, innermost first. */
json_t *stacks_of_program(struct stacks *stacks, uint32_t rank, const struct board_thread *thread);

/* One stack of a finding: the engine's frames if it is at fault, then the program's. */
json_t *stacks_of_finding(struct stacks *stacks, uint32_t rank, const struct board_finding *record,
                          size_t index);

/* Every frame, with Hangar's and libc's. */
json_t *stacks_in_full(struct stacks *stacks, const struct board_thread *thread);

#endif
