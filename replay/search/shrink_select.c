/* Decides which steps a selection keeps. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/search/shrink_draft.h"

static size_t count_parameters(void)
{
    size_t count = 0;
    while (param_at(count) != NULL) {
        count++;
    }
    return count;
}

static void drop_defaults(struct selection *selection, const json_t *parameters)
{
    for (size_t i = 0; i < selection->counts[ASPECT_PARAMETERS]; i++) {
        char text[PARAM_TEXT_BYTES];
        const char *value = json_string_value(json_object_get(parameters, param_at(i)->name));
        draft_default(param_at(i), text);
        selection->kept[ASPECT_PARAMETERS][i] = value != NULL && strcmp(value, text) != 0;
    }
}

void selection_init(struct selection *selection, const struct script *script,
                    const int64_t *awaited)
{
    const struct trace_header *header = &script->trace->header;
    *selection = (struct selection){.counts = {[ASPECT_RANKS] = script->rank_count,
                                               [ASPECT_UNITS] = script->unit_count,
                                               [ASPECT_FAULTS] = json_array_size(header->faults),
                                               [ASPECT_TIMINGS] = json_array_size(header->faults),
                                               [ASPECT_CHANCES] = json_array_size(header->faults),
                                               [ASPECT_PARAMETERS] = count_parameters(),
                                               [ASPECT_DEFECTS] = json_array_size(header->defects),
                                               [ASPECT_PINS] = script->steps.count},
                                    .awaited = awaited};
    for (size_t aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        size_t count = selection->counts[aspect];
        selection->kept[aspect] = memset(memory_alloc(count + 1), true, count + 1);
    }
    drop_defaults(selection, header->parameters);
    for (size_t i = 0; i < selection->counts[ASPECT_CHANCES]; i++) {
        const char *fault = json_string_value(json_array_get(header->faults, i));
        selection->kept[ASPECT_CHANCES][i] = strstr(fault, "p=") || strstr(fault, "times=");
    }
}

void selection_copy(struct selection *copy, const struct selection *selection)
{
    *copy = *selection;
    for (size_t aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        copy->kept[aspect] = memory_copy(selection->kept[aspect], selection->counts[aspect] + 1);
    }
}

void selection_free(struct selection *selection)
{
    for (size_t aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        free(selection->kept[aspect]);
        selection->kept[aspect] = NULL;
    }
}

int64_t selection_peer(const struct selection *selection, const struct step *step,
                       struct field field)
{
    const bool *kept = selection->kept[ASPECT_RANKS];
    bool took = field.letter == 's' && step->matched;
    int64_t member = took ? step->source : step->call.arguments[field.at];
    const struct team *peers = step_peers(step, field.letter);
    int64_t rank = team_member(peers, member);
    if (rank < 0 || kept[rank]) {
        return member < 0 ? INT64_MAX : member;
    }
    if (!step->loose_end || field.letter == 'p' || selection->awaited[step->strand->rank] != rank) {
        return -1;
    }
    for (size_t hops = 0; rank >= 0 && !kept[rank] && hops < selection->counts[ASPECT_RANKS];
         hops++) {
        rank = selection->awaited[rank];
    }
    return rank >= 0 && kept[rank] ? team_find(peers, rank) : -1;
}

/* A call whose every peer is gone, or whose root is, goes too. */
static bool has_a_peer(const struct selection *selection, const struct step *step)
{
    struct field fields[FORM_MAX_FIELDS];
    bool any = false;
    for (int i = 0, count = form_split(&step->call, fields); i < count; i++) {
        if (strchr("dsp", fields[i].letter) != NULL) {
            if (selection_peer(selection, step, fields[i]) >= 0) {
                return true;
            }
            any = true;
        }
    }
    return !any;
}

struct closure {
    const struct selection *selection;
    const struct script *script;
    bool *alive, *unit_reached;
    struct pointers pending;
};

static void keep(struct closure *closure, struct step *step)
{
    if (step != NULL && !closure->alive[step->index] &&
        closure->selection->kept[ASPECT_RANKS][step->strand->rank] &&
        has_a_peer(closure->selection, step)) {
        closure->alive[step->index] = true;
        pointers_add(&closure->pending, step);
    }
}

static void keep_all(struct closure *closure, const struct pointers *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        keep(closure, steps->items[i]);
    }
}

static void keep_unit(struct closure *closure, size_t unit)
{
    if (unit != SIZE_MAX && !closure->unit_reached[unit]) {
        closure->unit_reached[unit] = true;
        keep_all(closure, &closure->script->units[unit].steps);
    }
}

static void keep_what_it_needs(struct closure *closure, const struct step *step)
{
    keep_unit(closure, step->unit);
    keep_all(closure, &step->followers);
    keep(closure, step->needs);
    keep(closure, step->strand->creator);
    for (size_t at = 0; at < step->call.argument_count && !form_is_completion(step->form); at++) {
        keep(closure, step->makers[at]);
    }
}

/* A call that is not understood may name any object, so none of those may change its number. */
static bool always_stays(const struct script *script, const struct step *step)
{
    bool is_lasting_object = step->makes != 0 && step->makes != 'r' && step->makes != 'm';
    return step->required || step->opaque || (is_lasting_object && script->opaque_call != NULL) ||
           (step->form->role == ROLE_FRAME && step->call.kind != CALL_THREAD_EXIT);
}

bool *selection_close(const struct selection *selection, const struct script *script)
{
    struct closure closure = {selection, script, memory_zeroed(script->steps.count, sizeof(bool)),
                              memory_zeroed(script->unit_count, sizeof(bool)), .pending = {0}};
    for (size_t i = 0; i < script->steps.count; i++) {
        if (always_stays(script, script->steps.items[i])) {
            keep(&closure, script->steps.items[i]);
        }
    }
    for (size_t unit = 0; unit < script->unit_count; unit++) {
        if (selection->kept[ASPECT_UNITS][unit]) {
            keep_unit(&closure, unit);
        }
    }
    while (closure.pending.count > 0) {
        keep_what_it_needs(&closure, closure.pending.items[--closure.pending.count]);
    }
    pointers_clear(&closure.pending);
    free(closure.unit_reached);
    return closure.alive;
}
