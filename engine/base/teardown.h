/* Marks an object as torn down, so that a later use is a finding. The mark is in the object: it
 * catches a use between its teardown and the freeing of its memory. */
#ifndef HANGAR_BASE_TEARDOWN_H
#define HANGAR_BASE_TEARDOWN_H

#include <stdbool.h>
#include <stdint.h>

#include "engine/base/shared.h"

enum {
    TEARDOWN_FRAMES = 8
};

/* All zeroes is an object in use. */
struct teardown {
    ATOMIC(bool) done; /* Set last. */
    uint8_t frame_count;
    uint32_t thread, call, site;
    const void *frames[TEARDOWN_FRAMES]; /* Return addresses. */
};

/* Each stack starts at `return_address`. */
void teardown_mark(struct teardown *teardown, const void *return_address);
void teardown_report_use(const struct teardown *teardown, const char *name,
                         const void *return_address);

#endif
