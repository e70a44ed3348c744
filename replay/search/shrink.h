/* Searches for the smallest job that fails as a trace did. docs/shrink.md has the method. */
#ifndef HANGAR_SEARCH_SHRINK_H
#define HANGAR_SEARCH_SHRINK_H

#include "replay/search/shrink_draft.h"

struct shrinking;

/* Once one of these has set `stopped`, its answer is not used and the search ends. */
struct shrink_ops {
    /* Plays the draft in sim with nothing forced, and gives the result, or NULL. */
    json_t *(*play)(struct shrinking *shrinking, const struct draft *draft, uint64_t seed);

    /* Whether the run last played, or else the original, ends well with its defects off. */
    bool (*passes_fixed)(struct shrinking *shrinking, bool original);

    /* The run last played is the best so far. */
    void (*keep)(struct shrinking *shrinking);
};

struct shrinking {
    const struct shrink_ops *ops;
    struct script *script;
    bool stopped;

    /* The best so far. Until there is one, `result` is NULL. */
    json_t *result;
    struct selection selection;
    uint64_t seed;
    uint64_t hash;

    bool needs_schedule; /* Some seed was seen not to give the failure. */
    bool incomplete; /* Run to its end with no defect, it misses calls that were never reached. */

    bool defects_matter;
    size_t seeds_for_a_cut;
    int64_t *awaited;
    struct map rejected; /* By a draft's hash. */
};

/* Set `ops` and `script`, and zero the rest. */
void shrink_search(struct shrinking *shrinking);
void shrink_free(struct shrinking *shrinking);

#endif
