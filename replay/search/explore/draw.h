/* What one run of a search does differently. It follows from the seed and the job alone, and all of
 * it can be given to `hangar run` as options. */
#ifndef HANGAR_EXPLORE_DRAW_H
#define HANGAR_EXPLORE_DRAW_H

#include "engine/base/fault.h"
#include "engine/base/params.h"

enum technique {
    TECHNIQUE_SYNCHRONOUS,
    TECHNIQUE_LIMITS,
    TECHNIQUE_POOLS,
    TECHNIQUE_CONNECTIONS,
    TECHNIQUE_PRIORITIES,
    TECHNIQUE_PAUSES,
    TECHNIQUE_STALLS,
    TECHNIQUE_DELAYS,
    TECHNIQUE_FAULTS,
    TECHNIQUE_FATAL_FAULTS,
    TECHNIQUE_WILDCARDS, /* From here on, they only accompany others. */
    TECHNIQUE_CHECKED,
    TECHNIQUE_COUNT
};

/* For JSON, and for people. */
const char *technique_name(enum technique technique);
const char *technique_meaning(enum technique technique);

/* What an undisturbed run showed. */
struct survey {
    uint64_t calls, duration_ns;
    bool threaded; /* The program starts threads. */
};

struct explored_job {
    const struct params *stated; /* Not yet resolved. */
    const struct params *pinned; /* What counts as given here is never drawn. */
    uint32_t rank_count;
    uint32_t fault_room; /* How many faults may be added. */
    uint64_t timeout_ns; /* 0 for none. What is drawn leaves the job time to finish. */
    bool simulated, played, fatal_faults;
    bool checked; /* Every run is, so it is not drawn. */
    struct survey survey;
};

enum {
    DRAW_MAX_SETTINGS = 64
};

enum setting_option {
    SETTING_MCA,
    SETTING_FAULT,
    SETTING_CHECKED
};

/* One option of `hangar run`. */
struct drawn_setting {
    enum technique technique;
    enum setting_option option;
    const struct param *param; /* Of --mca. */
    char value[FAULT_TEXT_BYTES];
};

struct draw {
    uint64_t seed;
    size_t count;
    struct drawn_setting settings[DRAW_MAX_SETTINGS];
};

/* Seed 0 draws nothing. */
void draw_from_seed(struct draw *draw, const struct explored_job *job, uint64_t seed);

size_t draw_count(const struct draw *draw, enum setting_option option);

/* Resolves `stated` with the drawn parameters added. False if they do not go together. */
bool draw_resolve(const struct draw *draw, const struct params *stated, struct params *params);

#endif
