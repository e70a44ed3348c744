/* Walks the recorded calls in an order in which they could have happened: within a rank by turns,
 * and never before the objects that a call names are known. */
#include "replay/search/shrink_link.h"

#include <string.h>

#include "engine/base/memory.h"

static struct step *next_of(const struct strand *strand)
{
    const struct pointers *recorded = &strand->recorded;
    return strand->next_recorded < recorded->count ? recorded->items[strand->next_recorded] : NULL;
}

/* False if the name is that of an object which has yet to be made. */
static bool find_maker(const struct script *script, struct step *step, char letter, size_t at)
{
    int kind = form_object_kind(letter);
    int64_t name = step->call.arguments[at];
    bool by_age = (letter == 'r' || letter == 'R' || letter == 'm') && call_object_thread(name) < 0;
    if (kind < 0 || name <= 0 || (!by_age && call_object_thread(name) < 0)) {
        return true;
    }
    const struct strand *owner =
        by_age ? step->strand : script_strand(script, step->strand->rank, call_object_thread(name));
    if (owner == NULL) {
        return false;
    }
    const struct pointers *made = &owner->made[kind];
    uint64_t ordinal = by_age ? made->count - (uint64_t)name : call_object_ordinal(name);
    step->makers[at] = ordinal < made->count ? made->items[ordinal] : NULL;
    return step->makers[at] != NULL;
}

static bool resolve_field(struct linker *linker, struct step *step, struct field field)
{
    bool known = true;
    for (size_t i = 0; i < field.count; i++) {
        known = find_maker(linker->script, step, field.letter, field.at + i) && known;
    }
    if (field.letter == 'c' || field.letter == 'g') {
        const struct team *team = teams_named(linker, step, field.at, field.letter);
        step->team = field.at == 1 ? team : step->team;
        const struct step *maker = team == NULL ? step->makers[field.at] : NULL;
        step->opaque = step->opaque || (maker != NULL && maker->opaque);
        known = known && (maker == NULL || maker->opaque);
    }
    return known;
}

static bool resolve(struct linker *linker, struct step *step)
{
    struct field fields[FORM_MAX_FIELDS];
    bool known = true;
    for (int i = 0, count = form_split(&step->call, fields); i < count; i++) {
        known = resolve_field(linker, step, fields[i]) && known;
    }
    return known;
}

/* Also ties a join to the creation of its thread. */
static bool joins_running_thread(const struct script *script, struct step *step)
{
    if (step->call.kind != CALL_THREAD_JOIN) {
        return false;
    }
    const struct strand *other = script_strand(script, step->strand->rank, step->call.arguments[0]);
    step->makers[0] = other != NULL ? other->creator : NULL;
    return other != NULL && next_of(other) != NULL;
}

void link_add(struct linker *linker, struct step *step)
{
    struct script *script = linker->script;
    step->index = script->steps.count;
    pointers_add(&script->steps, step);
    pointers_add(&step->strand->steps, step);
    if (step->opaque && script->opaque_call == NULL) {
        script->opaque_call = step->form->name;
    }
    if (step->call.kind >= CALL_FIRST_MPI && !step->idle) {
        step->strand->idle.count = 0;
    }
}

/* Later calls count an object that an unknown call made, so it needs a place among the others. */
static char guess_what_it_makes(enum call_kind kind)
{
    static const struct {
        const char *pointer;
        char letter;
    } outputs[] = {{"newcomm", 'c'}, {"group", 'g'}, {"newgroup", 'g'}, {"newtype", 't'}};
    int length = 0;
    const char *name = NULL;
    for (size_t number = 0; (name = call_pointer_name(kind, number, &length)) != NULL; number++) {
        for (size_t i = 0; i < ARRAY_LENGTH(outputs); i++) {
            if (strlen(outputs[i].pointer) == (size_t)length &&
                memcmp(outputs[i].pointer, name, (size_t)length) == 0) {
                return outputs[i].letter;
            }
        }
    }
    return 0;
}

/* MPI_Comm_idup makes two objects. A step that is no call stands for its request. */
static void add_companion(struct linker *linker, struct step *step)
{
    struct step *request = script_new_step(linker->script, step->strand, &(struct call){0});
    request->makes = 'r';
    request->leader = step;
    link_add(linker, request);
    pointers_add(&step->strand->made[form_object_kind('r')], request);
}

/* No callback is left to return from. */
static bool is_a_step(struct linker *linker, struct step *step)
{
    if (step->call.kind == CALL_MPI_CALLBACK_RETURN) {
        return false;
    }
    if (step->call.kind == CALL_SLEEP) {
        return step->call.arguments[0] > 0;
    }
    return step->form->role == ROLE_SYNC ? units_add_sync(linker, step)
                                         : step->form->role != ROLE_PERSISTENT;
}

static bool divides_two_groups(const struct step *step)
{
    return step->team != NULL && step->team->remote != NULL && form_is_collective(step->form) &&
           step->form->role > ROLE_DUP;
}

static void add_plain(struct linker *linker, struct step *step)
{
    enum role role = step->form->role;
    if (form_is_collective(step->form) && step->team != NULL && !divides_two_groups(step)) {
        teams_add_collective(linker, step);
    } else if (role >= ROLE_GROUP_OF && step->team != NULL) {
        teams_add_group(linker, step);
    } else if (role == ROLE_TRANSFER) {
        units_add_message(linker, step);
    }
    if (is_a_step(linker, step)) {
        link_add(linker, step);
    }
    if (step->call.kind == CALL_MPI_COMM_IDUP) {
        add_companion(linker, step);
    }
}

static void take(struct linker *linker, struct step *step, bool understood)
{
    struct strand *strand = step->strand;
    enum role role = step->form->role;
    strand->next_recorded++;
    step->opaque = step->opaque || role == ROLE_UNKNOWN || !understood || divides_two_groups(step);
    step->makes = step->form->makes;
    if (role == ROLE_UNKNOWN) {
        step->makes = guess_what_it_makes(step->call.kind);
    }
    if (form_is_completion(step->form)) {
        polls_add_completion(linker, step);
    } else if (role == ROLE_PROBE) {
        polls_add_probe(linker, step);
    } else if (role == ROLE_START) {
        polls_add_start(linker, step);
    } else if (role == ROLE_GENERALISED) {
        polls_add_generalised(linker, step);
    } else {
        add_plain(linker, step);
    }
    if (step->makes != 0) {
        pointers_add(&strand->made[form_object_kind(step->makes)], step);
    }
    if (next_of(strand) == NULL) {
        polls_add_idle(linker, strand);
    }
}

static uint64_t turn_of(const struct step *step)
{
    const struct step *creator = step->strand->creator;
    return creator != NULL && creator->turn > step->turn ? creator->turn : step->turn;
}

/* Takes the rank's earliest step that is ready; or, when nothing in the job is, any. */
static bool advance(struct linker *linker, uint32_t rank, bool stuck)
{
    const struct pointers *strands = &linker->script->strands[rank];
    struct step *best = NULL;
    for (size_t i = 0; i < strands->count; i++) {
        struct step *step = next_of(strands->items[i]);
        if (step != NULL && (best == NULL || turn_of(step) < turn_of(best)) &&
            ((!joins_running_thread(linker->script, step) && resolve(linker, step)) || stuck)) {
            best = step;
        }
    }
    if (best != NULL) {
        take(linker, best, !stuck || resolve(linker, best));
    }
    return best != NULL;
}

void script_link(struct script *script)
{
    struct linker linker = {.script = script, .world = teams_make_world(script)};
    for (bool moved = true; moved;) {
        moved = false;
        for (uint32_t rank = 0; rank < script->rank_count; rank++) {
            while (advance(&linker, rank, false)) {
                moved = true;
            }
        }
        for (uint32_t rank = 0; rank < script->rank_count && !moved; rank++) {
            moved = advance(&linker, rank, true);
        }
    }
    units_finish(&linker);
}
