/* What the files that turn recorded calls into linked steps share. */
#ifndef HANGAR_SEARCH_SHRINK_LINK_H
#define HANGAR_SEARCH_SHRINK_LINK_H

#include "replay/search/shrink_script.h"

/* Ranks are the job's. A wildcard's sender and tag may be -1, for any. */
struct envelope {
    uint64_t team;
    int64_t sender, receiver, tag;
};

/* Steps that belong together: the messages of one envelope, one collective, one semaphore. */
struct meeting {
    struct pointers givers, takers;
    size_t expected; /* Givers, for a collective or barrier; otherwise 0. */
    struct envelope envelope;
};

struct linker {
    struct script *script;
    const struct team *world;
    struct map meetings;
    struct map counters;
    struct pointers probes;
    struct pointers open_envelopes; /* The meetings of wildcards that matched nothing. */
};

/* ---- shrink_link.c ---- */

/* Makes the step part of the script, as its thread's next. */
void link_add(struct linker *linker, struct step *step);

/* ---- shrink_polls.c: these add what a recorded call amounts to, which may be nothing. ---- */

void polls_add_completion(struct linker *linker, struct step *step);
void polls_add_probe(struct linker *linker, struct step *step);
void polls_add_start(struct linker *linker, struct step *step);
void polls_add_generalised(struct linker *linker, struct step *step);

/* At the end of a thread: the polls that it was still repeating. */
void polls_add_idle(struct linker *linker, struct strand *strand);

/* ---- shrink_teams.c ---- */

const struct team *teams_make_world(struct script *script);

/* The team that argument `at` names, or NULL if that is not known yet. */
const struct team *teams_named(struct linker *linker, const struct step *step, size_t at,
                               char letter);

void teams_add_collective(struct linker *linker, struct step *step);
void teams_add_group(struct linker *linker, struct step *step);

/* ---- shrink_bridges.c: each takes a meeting that every member has come to. ---- */

void bridges_join(struct linker *linker, struct meeting *group);
void bridges_merge(struct linker *linker, const struct meeting *both, uint64_t id);

/* ---- shrink_units.c ---- */

struct meeting *units_meeting(struct linker *linker, uint64_t key);

/* 0 the first time for each key, then 1, and so on. */
uint64_t units_count(struct linker *linker, uint64_t key);

void units_add_message(struct linker *linker, struct step *step);

/* Returns whether the step is worth keeping. */
bool units_add_sync(struct linker *linker, struct step *step);

/* Pairs what has met, and lists the script's units. */
void units_finish(struct linker *linker);

#endif
