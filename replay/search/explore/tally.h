/* What the processes of one search share: which run is next, and what the runs have covered. Runs
 * are numbered from 0 in the order of their seeds. */
#ifndef HANGAR_EXPLORE_TALLY_H
#define HANGAR_EXPLORE_TALLY_H

#include <jansson.h>

#include "replay/search/explore/draw.h"

#define TALLY_NO_RUN UINT64_MAX

enum {
    TALLY_MAX_WORKERS = 1024,
    TALLY_DIGEST_SLOTS = 1 << 21,
    TALLY_MAX_DISTINCT = 1000000, /* Counting stops here. */
};

/* The seeds first, first + step, and so on. */
struct seed_range {
    uint64_t first, step, count;
};

/* Of the `count` seeds from `start`, those whose place among them is `shard` modulo `shards`. */
struct seed_range seed_range_of_shard(uint64_t start, uint64_t count, uint64_t shard,
                                      uint64_t shards);

static inline uint64_t seed_range_at(struct seed_range seeds, uint64_t run)
{
    return seeds.first + run * seeds.step;
}

struct tally {
    _Atomic(uint64_t) next_run;
    _Atomic(uint64_t) end_run; /* No run from this one on is wanted. */
    _Atomic(uint64_t) current_runs[TALLY_MAX_WORKERS];

    _Atomic(uint64_t) kept_run; /* The one whose output and trace have been kept. */
    _Atomic(int) survey_state;
    struct survey survey;

    _Atomic(uint64_t) finished, failed, calls, duration_ns;
    _Atomic(uint64_t) digest; /* The sum of the runs' digests, so their order does not matter. */
    _Atomic(uint64_t) uses[TECHNIQUE_COUNT];
    _Atomic(uint64_t) distinct;
    _Atomic(uint64_t) digests[TALLY_DIGEST_SLOTS];
};

/* In memory that later children share. NULL, with errno set, on failure. */
struct tally *tally_create(uint64_t run_count);
void tally_destroy(struct tally *tally);

/* Returns the first survey that any worker offered. */
struct survey tally_agree_on_survey(struct tally *tally, struct survey offered);

/* The run that a worker is to do next, or TALLY_NO_RUN. */
uint64_t tally_take_run(struct tally *tally, uint32_t worker);
void tally_end_at(struct tally *tally, uint64_t run);

/* The first run that has not been finished. Call it when the workers have gone. */
uint64_t tally_first_unfinished(const struct tally *tally, uint32_t worker_count);

void tally_count(struct tally *tally, const struct draw *draw, const json_t *result);

#endif
