/* First a guess from the failure's structure, widened until it fails; then delta debugging of each
 * aspect in turn, until none gives way. */
#include "replay/search/shrink.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/search/shrink_failure.h"

enum {
    SEEDS_FOR_A_GUESS = 16,
    SEEDS_FOR_A_CUT = DRAFT_EARLY_USES,
    CALLS_FOR_ALL_SEEDS = 20000, /* A larger draft gets fewer seeds. */
    WIDENING = 8,
    FRUITLESS_CUTS = 64, /* After so many at one size, finer ones are not tried. */
};

static bool any_kept(const struct selection *selection, enum aspect aspect)
{
    return memchr(selection->kept[aspect], true, selection->counts[aspect]) != NULL;
}

/* Otherwise each rank's calls and what they match are the same under every seed. */
static bool may_depend_on_seed(const struct draft *draft)
{
    return draft->threads.count > draft->rank_count || draft->wildcard_count > 0 ||
           any_kept(draft->selection, ASPECT_FAULTS) || any_kept(draft->selection, ASPECT_DEFECTS);
}

static uint64_t seed_at(const struct shrinking *self, size_t attempt)
{
    return (self->seed + attempt) & INT64_MAX;
}

/* Gives the result if it is the failure, or NULL. */
static json_t *play(struct shrinking *self, const struct draft *draft, uint64_t seed)
{
    json_t *result = self->stopped ? NULL : self->ops->play(self, draft, seed);
    if (result != NULL &&
        (self->stopped || !failure_is_same(self->script->trace->result, result))) {
        json_decref(result);
        return NULL;
    }
    return result;
}

static bool fails(struct shrinking *self, const struct draft *draft, size_t seeds)
{
    seeds = may_depend_on_seed(draft)
                ? min_size(seeds, 1 + CALLS_FOR_ALL_SEEDS / (draft->call_count + 1))
                : 1;
    for (size_t attempt = 0; attempt < seeds; attempt++) {
        json_t *result = play(self, draft, seed_at(self, attempt));
        if (result == NULL) {
            continue;
        }
        if ((self->defects_matter && !self->ops->passes_fixed(self, false)) || self->stopped) {
            json_decref(result);
            return false;
        }
        json_decref(self->result);
        self->result = result;
        self->seed = seed_at(self, attempt);
        self->hash = draft->hash;
        self->ops->keep(self);
        return true;
    }
    return false;
}

/* Forgets what the selection keeps in name only, such as the units of ranks that are gone. */
static void prune(struct selection *selection, const struct draft *draft)
{
    const struct script *script = draft->script;
    bool *used = memory_zeroed(script->unit_count + 1, sizeof(bool));
    for (size_t i = 0; i < script->steps.count; i++) {
        const struct step *step = script->steps.items[i];
        selection->kept[ASPECT_PINS][i] &= step->matched && draft->alive[i];
        if (draft->alive[i] && step->unit != SIZE_MAX) {
            used[step->unit] = selection->kept[ASPECT_UNITS][step->unit];
        }
    }
    for (size_t i = 0; i < selection->counts[ASPECT_FAULTS]; i++) {
        selection->kept[ASPECT_TIMINGS][i] &= selection->kept[ASPECT_FAULTS][i];
        selection->kept[ASPECT_CHANCES][i] &= selection->kept[ASPECT_FAULTS][i];
    }
    free(selection->kept[ASPECT_UNITS]);
    selection->kept[ASPECT_UNITS] = used;
}

/* Takes the candidate, and makes it the best if it still fails. */
static bool consider(struct shrinking *self, struct selection *candidate, size_t seeds)
{
    bool accepted = false;
    if (!self->stopped && any_kept(candidate, ASPECT_RANKS)) {
        struct draft draft;
        draft_make(&draft, self->script, candidate);
        if (map_get(&self->rejected, draft.hash) == NULL) {
            accepted =
                (self->result != NULL && draft.hash == self->hash) || fails(self, &draft, seeds);
            if (!accepted) {
                map_put(&self->rejected, draft.hash, self);
            }
        }
        if (accepted) {
            prune(candidate, &draft);
        }
        draft_free(&draft);
    }
    selection_free(accepted ? &self->selection : candidate);
    if (accepted) {
        self->selection = *candidate;
    }
    return accepted;
}

/* ---- The first guess. ---- */

static bool has_step(const struct unit *unit, const bool *ranks, bool loose)
{
    for (size_t i = 0; i < unit->steps.count; i++) {
        const struct step *step = unit->steps.items[i];
        if (ranks[step->strand->rank] && (step->loose_end || !loose)) {
            return true;
        }
    }
    return false;
}

static bool consider_without(struct shrinking *self, const struct selection *selection,
                             bool chances)
{
    struct selection simpler;
    selection_copy(&simpler, selection);
    memset(simpler.kept[ASPECT_TIMINGS], false, simpler.counts[ASPECT_TIMINGS]);
    if (chances) {
        memset(simpler.kept[ASPECT_CHANCES], false, simpler.counts[ASPECT_CHANCES]);
    }
    return consider(self, &simpler, SEEDS_FOR_A_GUESS);
}

/* With fewer calls, a fault's recorded use or time may never come. Takes the candidate. */
static bool consider_with_simpler_faults(struct shrinking *self, struct selection *candidate)
{
    if (consider_without(self, candidate, true) || consider_without(self, candidate, false)) {
        selection_free(candidate);
        return true;
    }
    return consider(self, candidate, SEEDS_FOR_A_GUESS);
}

/* Tries those ranks with their loose ends and their last `history` units. Sets whether that was all
 * that they did. */
static bool guess(struct shrinking *self, const bool *ranks, size_t history, bool *whole)
{
    const struct script *script = self->script;
    struct selection candidate;
    selection_copy(&candidate, &self->selection);
    memcpy(candidate.kept[ASPECT_RANKS], ranks, script->rank_count);
    *whole = true;
    for (size_t unit = script->unit_count; unit-- > 0;) {
        bool kept = has_step(&script->units[unit], ranks, true);
        if (!kept && has_step(&script->units[unit], ranks, false)) {
            kept = history > 0;
            history -= kept;
            *whole = *whole && kept;
        }
        candidate.kept[ASPECT_UNITS][unit] = kept;
    }
    return consider_with_simpler_faults(self, &candidate);
}

static bool find_first(struct shrinking *self, const bool *involved)
{
    const bool *everybody = self->selection.kept[ASPECT_RANKS];
    bool whole = false;
    for (size_t history = 0; !whole && !self->stopped; history = max_size(1, history) * WIDENING) {
        if (guess(self, involved, history, &whole) || guess(self, everybody, history, &whole)) {
            return true;
        }
    }
    return false;
}

/* ---- Delta debugging. ---- */

/* Lists what the best could still lose of an aspect, and returns how much that is. */
static size_t list_kept(const struct selection *selection, enum aspect aspect, size_t *items)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->counts[aspect]; i++) {
        bool names_transports =
            aspect == ASPECT_PARAMETERS && strcmp(param_at(i)->name, "btl") == 0;
        if (selection->kept[aspect][i] && !names_transports) {
            items[count++] = i;
        }
    }
    return count;
}

static bool cut(struct shrinking *self, enum aspect aspect, const size_t *items, size_t count)
{
    struct selection candidate;
    selection_copy(&candidate, &self->selection);
    for (size_t i = 0; i < count; i++) {
        candidate.kept[aspect][items[i]] = false;
    }
    bool adds_choices = aspect == ASPECT_PINS || aspect == ASPECT_TIMINGS;
    return consider(self, &candidate, adds_choices ? SEEDS_FOR_A_GUESS : self->seeds_for_a_cut);
}

static void minimise(struct shrinking *self, enum aspect aspect)
{
    size_t *items = memory_zeroed(self->selection.counts[aspect] + 1, sizeof(*items));
    size_t count = list_kept(&self->selection, aspect, items);
    for (size_t size = count; size > 0 && !self->stopped; size = size > 1 ? (size + 1) / 2 : 0) {
        size_t before = count;
        for (size_t first = 0; first < count;) {
            if (cut(self, aspect, items + first, min_size(size, count - first))) {
                count = list_kept(&self->selection, aspect, items);
            } else {
                first += size;
            }
        }
        if (count == before && count / size >= FRUITLESS_CUTS) {
            break;
        }
    }
    free(items);
}

/* Whether the best fails under the next few seeds too, taken `stride` apart. */
static bool is_steady(struct shrinking *self, size_t stride)
{
    struct draft draft;
    draft_make(&draft, self->script, &self->selection);
    size_t seeds = may_depend_on_seed(&draft) ? SEEDS_FOR_A_CUT : 0;
    bool steady = true;
    for (size_t attempt = 1; attempt < seeds && steady; attempt++) {
        json_t *result = play(self, &draft, seed_at(self, attempt * stride));
        steady = result != NULL || self->stopped;
        json_decref(result);
    }
    draft_free(&draft);
    return steady;
}

static void try_without_defects(struct shrinking *self)
{
    struct selection fixed;
    struct draft draft;
    selection_copy(&fixed, &self->selection);
    memset(fixed.kept[ASPECT_DEFECTS], false, fixed.counts[ASPECT_DEFECTS]);
    draft_make(&draft, self->script, &fixed);
    json_t *result = self->ops->play(self, &draft, self->seed);
    self->incomplete = result != NULL && !field_is(result, "outcome", "ok");
    json_decref(result);
    draft_free(&draft);
    selection_free(&fixed);
}

static void minimise_all(struct shrinking *self)
{
    static const enum aspect order[] = {ASPECT_FAULTS,    ASPECT_TIMINGS, ASPECT_CHANCES,
                                        ASPECT_DEFECTS,   ASPECT_RANKS,   ASPECT_UNITS,
                                        ASPECT_PARAMETERS};
    uint64_t before = 0;
    do {
        before = self->hash;
        self->seeds_for_a_cut = is_steady(self, 1) ? 1 : SEEDS_FOR_A_CUT;
        for (size_t i = 0; i < ARRAY_LENGTH(order); i++) {
            if (order[i] != ASPECT_RANKS || self->script->opaque_call == NULL) {
                minimise(self, order[i]);
            }
        }
    } while (self->hash != before);
    minimise(self, ASPECT_PINS); /* Last, since a free wildcard makes every trial dearer. */
}

void shrink_search(struct shrinking *self)
{
    struct script *script = self->script;
    bool *involved = memory_zeroed(script->rank_count, sizeof(bool));
    self->awaited = memory_zeroed(script->rank_count, sizeof(int64_t));
    self->seed = script->trace->header.seed;
    failure_locate(script, involved, self->awaited);
    if (script->opaque_call != NULL) { /* It may name ranks, so none can be renumbered. */
        memset(involved, true, script->rank_count);
    }
    selection_init(&self->selection, script, self->awaited);
    self->defects_matter =
        any_kept(&self->selection, ASPECT_DEFECTS) && self->ops->passes_fixed(self, true);
    if (find_first(self, involved)) {
        minimise_all(self);
        /* Faults stay at their uses. A search that was stopped has not shown that it is steady. */
        self->needs_schedule = !is_steady(self, DRAFT_EARLY_USES) || self->stopped;
    }
    if (self->result != NULL && self->defects_matter && !self->stopped) {
        try_without_defects(self);
    }
    free(involved);
}

void shrink_free(struct shrinking *self)
{
    json_decref(self->result);
    selection_free(&self->selection);
    map_clear(&self->rejected);
    free(self->awaited);
}
