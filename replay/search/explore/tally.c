#include "replay/search/explore/tally.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "engine/base/memory.h"
#include "replay/search/explore/verdict.h"

enum {
    SURVEY_NONE,
    SURVEY_BEING_WRITTEN,
    SURVEY_WRITTEN
};

struct seed_range seed_range_of_shard(uint64_t start, uint64_t count, uint64_t shard,
                                      uint64_t shards)
{
    count = min_size(count, (uint64_t)INT64_MAX - start + 1); /* No seed is larger. */
    return (struct seed_range){start + shard, shards, count / shards + (shard < count % shards)};
}

struct tally *tally_create(uint64_t run_count)
{
    struct tally *tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (tally == MAP_FAILED) {
        return NULL;
    }
    tally->end_run = run_count;
    tally->kept_run = TALLY_NO_RUN;
    for (size_t worker = 0; worker < TALLY_MAX_WORKERS; worker++) {
        tally->current_runs[worker] = TALLY_NO_RUN;
    }
    return tally;
}

void tally_destroy(struct tally *tally)
{
    munmap(tally, sizeof(*tally));
}

struct survey tally_agree_on_survey(struct tally *tally, struct survey offered)
{
    int state = SURVEY_NONE;
    if (atomic_compare_exchange_strong(&tally->survey_state, &state, SURVEY_BEING_WRITTEN)) {
        tally->survey = offered;
        tally->survey_state = SURVEY_WRITTEN;
    }
    while (tally->survey_state != SURVEY_WRITTEN) {
        sched_yield();
    }
    return tally->survey;
}

uint64_t tally_take_run(struct tally *tally, uint32_t worker)
{
    uint64_t run = tally->next_run++;
    tally->current_runs[worker] = run;
    return run < tally->end_run ? run : TALLY_NO_RUN;
}

void tally_end_at(struct tally *tally, uint64_t run)
{
    uint64_t seen = tally->end_run;
    while (run < seen && !atomic_compare_exchange_weak(&tally->end_run, &seen, run)) {
    }
}

uint64_t tally_first_unfinished(const struct tally *tally, uint32_t worker_count)
{
    uint64_t first = tally->next_run;
    for (uint32_t worker = 0; worker < worker_count; worker++) {
        first = min_size(first, tally->current_runs[worker]);
    }
    return first;
}

static void count_digest(struct tally *tally, uint64_t digest)
{
    tally->digest += digest;
    digest |= 1;
    for (uint64_t slot = digest >> 1; tally->distinct < TALLY_MAX_DISTINCT; slot++) {
        uint64_t seen = 0;
        if (atomic_compare_exchange_strong(&tally->digests[slot % TALLY_DIGEST_SLOTS], &seen,
                                           digest)) {
            tally->distinct++;
        }
        if (seen == 0 || seen == digest) {
            return;
        }
    }
}

void tally_count(struct tally *tally, const struct draw *draw, const json_t *result)
{
    for (size_t i = 0; i < draw->count; i++) {
        enum technique technique = draw->settings[i].technique;
        tally->uses[technique] += i == 0 || technique != draw->settings[i - 1].technique;
    }
    struct survey survey = verdict_survey(result);
    tally->calls += survey.calls;
    tally->duration_ns += survey.duration_ns;
    count_digest(tally, strtoull(json_string_value(json_object_get(result, "digest")), NULL, 16));
    tally->failed += verdict_status(result) != 0;
    tally->finished++;
}
