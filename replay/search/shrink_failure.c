#include "replay/search/shrink_failure.h"

#include <inttypes.h>
#include <string.h>

#include "replay/diagnosis/field.h"
#include "replay/diagnosis/text.h"

/* A ring of any length shows as well with this many waits at one place. */
enum {
    MOST_WAITS_AT_A_SITE = 3
};

const char *failure_objection(const json_t *result)
{
    if (field_is(result, "outcome", "ok")) {
        return "holds a run that did not fail, so there is nothing to shrink";
    }
    if (field_is(result, "kind", "timeout") || field_is(result, "kind", "interrupted")) {
        return "holds a run that was stopped from outside with no deadlock found, so there is no "
               "failure to keep";
    }
    if (field_is(result, "outcome", "diverged") || field_is(result, "kind", "bad-trace")) {
        return "holds a replay that left its trace; shrink the original recording";
    }
    return field_has(result, "outcome") ? NULL : "does not say how its run ended";
}

static const json_t *wait_of(const json_t *result, const json_t *thread)
{
    const json_t *waits = json_object_get(result, "waits");
    for (size_t i = 0; i < json_array_size(waits); i++) {
        const json_t *wait = json_array_get(waits, i);
        if (field_integer(wait, "rank") == field_integer(thread, "rank") &&
            field_integer(wait, "thread") == field_integer(thread, "thread")) {
            return wait;
        }
    }
    return NULL;
}

static json_t *waits_on(const json_t *result, const json_t *rank)
{
    const json_t *waits = json_object_get(result, "waits");
    json_t *found = json_array();
    for (size_t i = 0; i < json_array_size(waits); i++) {
        json_t *wait = json_array_get(waits, i);
        if (!field_has(wait, "service") &&
            (rank == NULL || json_equal(json_object_get(wait, "peer"), rank) ||
             json_equal(json_object_get(wait, "rank"), rank))) {
            json_array_append(found, wait);
        }
    }
    return found;
}

/* The threads that the failure consists of: the one that failed, or those in the cycle, or those
 * of and next to the rank that holds the others up, or else all that are stuck. */
static json_t *culprits(const json_t *result)
{
    const json_t *cycle = json_object_get(result, "cycle");
    if (!field_is(result, "outcome", "hang")) {
        return field_has(result, "rank") ? json_pack("[O]", result) : json_array();
    }
    if (json_array_size(cycle) == 0) {
        return waits_on(result, json_object_get(result, "awaited_rank"));
    }
    json_t *found = json_array();
    for (size_t i = 0; i < json_array_size(cycle); i++) {
        json_array_append(found, (json_t *)wait_of(result, json_array_get(cycle, i)));
    }
    return found;
}

/* ---- Comparing. ---- */

static void count_place(json_t *counts, const char *what, const json_t *place, int64_t most)
{
    struct text key = {0};
    text_add(&key, "%s %s%s %" PRId64, what, field_string(place, "file"),
             field_string(place, "module"),
             field_integer(place, field_has(place, "file") ? "line" : "offset"));
    int64_t count = field_integer(counts, text_string(&key));
    field_set_integer(counts, text_string(&key), count < most ? count + 1 : most);
    text_clear(&key);
}

/* How many ranks of a collective are in the cycle depends on its algorithm, and so on its size. */
static json_t *sites_of(const json_t *result)
{
    json_t *threads = culprits(result), *counts = json_object();
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        bool each_counts = field_has(result, "cycle") && !field_has(thread, "collective");
        count_place(counts, field_string(thread, "call"), thread,
                    each_counts ? MOST_WAITS_AT_A_SITE : 1);
    }
    json_decref(threads);
    return counts;
}

static json_t *findings_of(const json_t *result)
{
    const json_t *findings = json_object_get(result, "findings");
    json_t *counts = json_object();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        count_place(counts, field_string(finding, "kind"), finding, 1);
    }
    return counts;
}

static bool agree(json_t *(*summarise)(const json_t *), const json_t *original,
                  const json_t *candidate, bool allow_more)
{
    json_t *wanted = summarise(original), *found = summarise(candidate);
    if (allow_more) {
        json_object_update_missing(wanted, found);
    }
    bool same = json_equal(wanted, found);
    json_decref(wanted);
    json_decref(found);
    return same;
}

/* The first at a rank that the failure consists of. */
static const json_t *chief_near_miss(const json_t *result)
{
    const json_t *misses = json_object_get(result, "near_misses"), *chief = NULL;
    json_t *threads = culprits(result);
    for (size_t i = json_array_size(misses); i-- > 0;) {
        for (size_t j = 0; j < json_array_size(threads); j++) {
            if (field_integer(json_array_get(misses, i), "rank") ==
                field_integer(json_array_get(threads, j), "rank")) {
                chief = json_array_get(misses, i);
            }
        }
    }
    json_decref(threads);
    return chief;
}

static bool same_text(const json_t *a, const json_t *b, const char *key)
{
    return strcmp(field_string(a, key), field_string(b, key)) == 0;
}

static bool same_message(const json_t *a, const json_t *b, const char *key)
{
    a = json_object_get(a, key);
    b = json_object_get(b, key);
    return field_integer(a, "tag") == field_integer(b, "tag") && same_text(a, b, "collective");
}

static bool keeps_near_miss(const json_t *original, const json_t *candidate)
{
    const json_t *wanted = chief_near_miss(original);
    const json_t *misses = json_object_get(candidate, "near_misses");
    for (size_t i = 0; wanted != NULL && i < json_array_size(misses); i++) {
        const json_t *miss = json_array_get(misses, i);
        if (same_text(wanted, miss, "differs") && same_message(wanted, miss, "asked") &&
            same_message(wanted, miss, "waiting")) {
            return true;
        }
    }
    return wanted == NULL;
}

bool failure_is_same(const json_t *original, const json_t *candidate)
{
    return same_text(original, candidate, "outcome") && same_text(original, candidate, "kind") &&
           field_integer(original, "exit_status") == field_integer(candidate, "exit_status") &&
           field_has(original, "cycle") == field_has(candidate, "cycle") &&
           agree(sites_of, original, candidate, false) &&
           agree(findings_of, original, candidate, !field_is(original, "outcome", "finding")) &&
           keeps_near_miss(original, candidate);
}

/* ---- Locating. ---- */

static void involve(const struct script *script, bool *involved, const json_t *object,
                    const char *key)
{
    uint64_t rank = (uint64_t)field_integer(object, key);
    if (field_has(object, key) && rank < script->rank_count) {
        involved[rank] = true;
    }
}

static void involve_root(const struct step *step, bool *involved)
{
    if (step->form->letters != NULL && strncmp(step->form->letters, "cp", 2) == 0 &&
        team_member(step->team, step->call.arguments[2]) >= 0) {
        involved[team_member(step->team, step->call.arguments[2])] = true;
    }
}

static void locate_thread(struct script *script, bool *involved, const json_t *thread)
{
    const struct strand *strand =
        script_strand(script, field_integer(thread, "rank"), field_integer(thread, "thread"));
    struct step *last = strand != NULL ? pointers_last(&strand->steps) : NULL;
    involve(script, involved, thread, "rank");
    involve(script, involved, thread, "peer");
    if (last != NULL && !last->idle) {
        last->required = true;
        involve_root(last, involved);
    }
}

void failure_locate(struct script *script, bool *involved, int64_t *awaited)
{
    const json_t *result = script->trace->result;
    const json_t *findings = json_object_get(result, "findings");
    const json_t *faults = json_object_get(result, "faults");
    json_t *threads = culprits(result);
    size_t count = json_array_size(threads);
    for (uint32_t rank = 0; rank < script->rank_count; rank++) {
        awaited[rank] = -1;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t rank = (uint64_t)field_integer(json_array_get(threads, i), "rank");
        uint64_t next = (uint64_t)field_integer(json_array_get(threads, (i + 1) % count), "rank");
        locate_thread(script, involved, json_array_get(threads, i));
        if (field_has(result, "cycle") && rank < script->rank_count && next < script->rank_count &&
            next != rank) {
            awaited[rank] = (int64_t)next;
        }
    }
    for (size_t i = 0; i < json_array_size(findings); i++) {
        involve(script, involved, json_array_get(findings, i), "rank");
        involve(script, involved, json_array_get(findings, i), "peer");
    }
    for (size_t i = 0; i < json_array_size(faults); i++) {
        involve(script, involved, json_array_get(faults, i), "rank");
    }
    involve(script, involved, result, "awaited_rank");
    involve(script, involved, json_object_get(chief_near_miss(result), "waiting"), "peer");
    json_decref(threads);
}
