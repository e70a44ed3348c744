/* What the techniques share while they make up one draw. */
#ifndef HANGAR_EXPLORE_DICE_H
#define HANGAR_EXPLORE_DICE_H

#include "replay/search/explore/draw.h"

struct dice {
    uint64_t state;
    const struct explored_job *job;
    struct draw *draw;
    enum technique technique; /* Whose turn it is. */
};

/* Uniform in [0, bound). */
uint64_t dice_below(struct dice *dice, uint64_t bound);

static inline bool dice_one_in(struct dice *dice, uint64_t chances)
{
    return dice_below(dice, chances) == 0;
}

/* From `least`, which is positive, to `most`, with every order of magnitude about as likely. */
uint64_t dice_scale(struct dice *dice, uint64_t least, uint64_t most);

/* Each does nothing if there is no such parameter, if the user has set it, or if the value does not
 * go with the others. */
void dice_set_text(struct dice *dice, const char *name, const char *value);
void dice_set(struct dice *dice, const char *name, uint64_t value);

/* Does nothing if the job has no room for another. */
void dice_add_fault(struct dice *dice, const struct fault *fault);

void dice_add_checking(struct dice *dice);

/* The longest that each of `count` hold-ups may last, if the job is to end before its timeout. */
uint64_t dice_affordable_ns(const struct dice *dice, uint64_t count);

/* The techniques. */
void draw_synchronous(struct dice *dice);
void draw_limits(struct dice *dice);
void draw_pools(struct dice *dice);
void draw_connections(struct dice *dice);
void draw_priorities(struct dice *dice);
void draw_pauses(struct dice *dice);
void draw_wildcards(struct dice *dice);
void draw_stalls(struct dice *dice);
void draw_delays(struct dice *dice);
void draw_faults(struct dice *dice);
void draw_fatal_faults(struct dice *dice);

#endif
