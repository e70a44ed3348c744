/* Rewrites the steps that stay: ranks, threads and objects get new numbers. A thread that the job's
 * end cut short is rounded off as a program would be, so that a draft which does not fail ends. */
#include "replay/search/shrink_draft.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

struct drafting {
    struct draft *draft;
    struct draft_thread *thread;
    int64_t *names;                   /* By step: that of the object which it makes. */
    uint64_t made[FORM_OBJECT_KINDS]; /* So far, by this thread. */
    const struct step *step;
    struct draft_call *call;
};

static bool strand_stays(const struct draft *draft, const struct strand *strand)
{
    return strand->creator != NULL ? draft->alive[strand->creator->index]
                                   : strand->id == 0 && draft->new_ranks[strand->rank] >= 0;
}

int64_t draft_thread_id(const struct draft *draft, const struct strand *strand)
{
    if (strand == NULL || !strand_stays(draft, strand)) {
        return -1;
    }
    int64_t id = 0;
    for (void **other = draft->script->strands[strand->rank].items; *other != strand; other++) {
        id += strand_stays(draft, *other);
    }
    return id;
}

static bool member_stays(const struct draft *draft, const struct team *team, int64_t member)
{
    int64_t rank = team_member(team, member);
    return rank < 0 || draft->new_ranks[rank] >= 0;
}

/* One that is out of range stays so. */
static int64_t renumber(const struct draft *draft, const struct team *team, int64_t member)
{
    int64_t number = member;
    for (int64_t other = 0; team != NULL && other < member && other < (int64_t)team->size;
         other++) {
        number -= !member_stays(draft, team, other);
    }
    return number;
}

/* An empty group is MPI_GROUP_EMPTY, and not a new object. */
static bool still_makes(const struct draft *draft, const struct step *step)
{
    return step->makes != 0 && (step->makes != 'g' || step->made == NULL ||
                                renumber(draft, step->made, (int64_t)step->made->size) > 0);
}

static void name_objects(struct drafting *drafting, const struct draft_thread *thread)
{
    uint64_t made[FORM_OBJECT_KINDS] = {0};
    for (size_t i = 0; i < thread->origin->steps.count; i++) {
        const struct step *step = thread->origin->steps.items[i];
        if (drafting->draft->alive[step->index]) {
            drafting->names[step->index] =
                still_makes(drafting->draft, step)
                    ? call_object_name(thread->id, made[form_object_kind(step->makes)]++)
                    : CALL_GROUP_EMPTY;
        }
    }
}

/* ---- One call. ---- */

static void begin_call(struct drafting *drafting, struct call like, const struct step *origin)
{
    size_t room = like.argument_count + 4;
    struct draft_call *call =
        memory_zeroed(1, sizeof(*call) + room * (sizeof(int64_t) + sizeof(void *)));
    int64_t *arguments = (int64_t *)(call + 1);
    *call = (struct draft_call){like, origin, (const struct step **)(arguments + room)};
    call->call.arguments = arguments;
    call->call.argument_count = 0;
    call->call.gap_ns = origin != NULL ? like.gap_ns : 0;
    drafting->call = call;
    drafting->draft->call_count += origin != NULL;
    pointers_add(&drafting->thread->calls, call);
}

static int64_t *put(struct drafting *drafting, int64_t value)
{
    struct call *call = &drafting->call->call;
    int64_t *argument = (int64_t *)&call->arguments[call->argument_count++];
    *argument = value;
    return argument;
}

/* A request that is gone is left out of an array, and is null on its own. */
static void put_object(struct drafting *drafting, struct field field, size_t at)
{
    const struct step *maker = drafting->step->makers[at];
    int64_t name = drafting->step->call.arguments[at];
    if (maker != NULL && !drafting->draft->alive[maker->index]) {
        maker = NULL;
        name = CALL_OBJECT_NULL;
    } else if (maker != NULL) {
        name = drafting->names[maker->index];
        if ((maker->makes == 'r' || maker->makes == 'm') &&
            maker->strand == drafting->step->strand) {
            name = (int64_t)(drafting->made[form_object_kind(maker->makes)] -
                             call_object_ordinal(name));
        }
    }
    if (field.letter != 'R' || name != CALL_OBJECT_NULL) {
        drafting->call->makers[drafting->call->call.argument_count] = maker;
        put(drafting, name);
    }
}

static bool is_pinned(const struct drafting *drafting)
{
    const struct step *step = drafting->step;
    return step->matched && drafting->draft->selection->kept[ASPECT_PINS][step->index];
}

static int64_t new_peer(const struct drafting *drafting, struct field field)
{
    const struct step *step = drafting->step;
    int64_t given = step->call.arguments[field.at];
    int64_t member = selection_peer(drafting->draft->selection, step, field);
    if (member < 0) {
        return SCRIPT_PROC_NULL;
    }
    bool constant = member == INT64_MAX || (given == SCRIPT_ANY_SOURCE && !is_pinned(drafting));
    return constant ? given : renumber(drafting->draft, step_peers(step, field.letter), member);
}

/* The neighbours that a neighbourhood collective's array has an element for. */
static struct neighbours neighbours_of(const struct step *step, struct field field)
{
    struct field fields[FORM_MAX_FIELDS];
    form_split(&step->call, fields);
    return form_is_array(fields[1].letter) && field.at <= fields[3].at ? step->team->destinations
                                                                       : step->team->sources;
}

/* An array loses its element for each member that goes. */
static bool element_stays(const struct draft *draft, const struct step *step, struct field field,
                          size_t i)
{
    const int64_t *element = &step->call.arguments[field.at + i];
    enum call_kind kind = step->call.kind;
    if (field.letter == 'V' || field.letter == 'W') {
        bool local = kind == CALL_MPI_REDUCE_SCATTER || kind == CALL_MPI_IREDUCE_SCATTER;
        return member_stays(draft, local ? step->team : team_peers(step->team), (int64_t)i);
    }
    if (field.letter == 'M') {
        return member_stays(draft, step->team, *element);
    }
    if (!form_is_array(field.letter) || step->team == NULL) {
        return true;
    }
    if (step->form->role == ROLE_GRAPH) { /* Weights follow their ranks. */
        return field.at <= field.count ||
               member_stays(draft, step->team, *(element - field.count - 1));
    }
    if (kind >= CALL_MPI_NEIGHBOR_ALLGATHER && kind <= CALL_MPI_INEIGHBOR_ALLTOALLW) {
        struct neighbours neighbours = neighbours_of(step, field);
        return i >= neighbours.count || member_stays(draft, step->team, neighbours.members[i]);
    }
    return true;
}

static void put_element(struct drafting *drafting, struct field field, size_t i)
{
    const struct draft *draft = drafting->draft;
    const struct step *step = drafting->step;
    int64_t value = step->call.arguments[field.at + i];
    if (!element_stays(draft, step, field, i)) {
        return;
    }
    if (form_object_kind(field.letter) >= 0) {
        put_object(drafting, field, field.at + i);
    } else if (strchr("dspl", field.letter) != NULL) {
        put(drafting, new_peer(drafting, field));
    } else if (field.letter == 'h') {
        put(drafting,
            draft_thread_id(draft, script_strand(draft->script, step->strand->rank, value)));
    } else {
        put(drafting, field.letter == 'M' ? renumber(draft, step->team, value) : value);
    }
}

static void put_field(struct drafting *drafting, const struct field *field)
{
    const struct call *call = &drafting->call->call;
    int64_t *length = form_is_array(field->letter) ? put(drafting, 0) : NULL;
    for (size_t i = 0; i < field->count; i++) {
        put_element(drafting, *field, i);
    }
    if (length != NULL) {
        *length = call->arguments + call->argument_count - length - 1;
        if (field->letter == 'R' || field->letter == 'M') {
            length[-1] -= (int64_t)field->count - *length;
        }
    }
}

static void put_arguments(struct drafting *drafting)
{
    const struct step *step = drafting->step;
    struct field fields[FORM_MAX_FIELDS];
    int count = form_split(&step->call, fields);
    for (size_t at = 0; at < step->call.argument_count && count == 0; at++) {
        put(drafting, step->call.arguments[at]);
    }
    if (count > 0 && step->call.kind >= CALL_FIRST_MPI) {
        put(drafting, step->call.arguments[0]);
    }
    for (int i = 0; i < count; i++) {
        if (i > 0 && fields[i - 1].letter == 's' && is_pinned(drafting)) {
            put(drafting, step->tag);
        } else {
            put_field(drafting, &fields[i]);
        }
    }
}

/* A grid with holes in it is only a communicator. */
static void put_grid_as_split(struct drafting *drafting)
{
    drafting->call->call.kind = CALL_MPI_COMM_SPLIT;
    put(drafting, 0);
    put_object(drafting, (struct field){.letter = 'c'}, 1);
    put(drafting, drafting->step->color);
    put(drafting, 0);
}

/* Threads that deadlock on locks do so under every schedule if they meet before their last calls.
 */
static void add_rendezvous(struct drafting *drafting, const struct step *step)
{
    static const struct call_place unused_place = {.region = UINT32_MAX};
    const struct pointers *strands = &drafting->draft->script->strands[step->strand->rank];
    int64_t parties = 0;
    bool on_locks = false;
    for (size_t i = 0; i < strands->count; i++) {
        const struct step *last = pointers_last(&((struct strand *)strands->items[i])->steps);
        if (last != NULL && last->required) {
            parties++;
            on_locks |= last->call.kind == CALL_MUTEX_LOCK || last->call.kind == CALL_RWLOCK_LOCK;
        }
    }
    if (parties > 1 && on_locks) {
        begin_call(
            drafting,
            (struct call){.kind = CALL_BARRIER_WAIT, .places = {unused_place}, .place_count = 1},
            NULL);
        put(drafting, parties);
        drafting->draft->has_rendezvous = true;
    }
}

static void add_step(struct drafting *drafting, const struct step *step)
{
    struct draft *draft = drafting->draft;
    bool is_grid = step->form->role == ROLE_GRID || step->form->role == ROLE_SUBGRID;
    drafting->step = step;
    if (step->call.kind == CALL_NONE) { /* It only stands for an object of the call before. */
        drafting->made[form_object_kind(step->makes)]++;
        return;
    }
    if (step->required) {
        add_rendezvous(drafting, step);
    }
    begin_call(drafting, step->call, step);
    if (is_grid && draft->rank_count < draft->script->rank_count) {
        put_grid_as_split(drafting);
    } else {
        put_arguments(drafting);
    }
    if (still_makes(draft, step)) {
        drafting->made[form_object_kind(step->makes)]++;
    }
    draft->pinned_count += is_pinned(drafting);
    draft->wildcard_count += step->matched && !is_pinned(drafting);
}

/* ---- The end of a thread. ---- */

static const struct draft_call *find_call(const struct draft_thread *thread, enum call_kind kind)
{
    for (size_t i = 0; i < thread->calls.count; i++) {
        const struct draft_call *call = thread->calls.items[i];
        if (call->call.kind == kind) {
            return call;
        }
    }
    return NULL;
}

static void add_ending(struct drafting *drafting, enum call_kind kind, const int64_t *argument)
{
    begin_call(drafting, (struct call){.kind = kind}, NULL);
    if (argument != NULL) {
        put(drafting, *argument);
    }
}

static void release_locks(struct drafting *drafting)
{
    const struct pointers *held = &drafting->thread->origin->held;
    for (size_t i = held->count; i-- > 0;) {
        const struct step *lock = held->items[i];
        bool is_mutex = lock->call.kind == CALL_MUTEX_LOCK;
        if (drafting->draft->alive[lock->index]) {
            add_ending(drafting, is_mutex ? CALL_MUTEX_UNLOCK : CALL_RWLOCK_UNLOCK,
                       is_mutex ? &lock->call.arguments[1] : NULL);
            drafting->call->call.places[0] = lock->call.places[0];
            drafting->call->call.place_count = 1;
        }
    }
}

static void end_process(struct drafting *drafting)
{
    const struct draft_thread *main = drafting->thread;
    const struct pointers *strands = &drafting->draft->script->strands[main->origin->rank];
    for (size_t i = 1; i < strands->count; i++) {
        const struct strand *other = strands->items[i];
        int64_t id = draft_thread_id(drafting->draft, other);
        if (id > 0 && other->creator->followers.count == 0) {
            add_ending(drafting, CALL_THREAD_JOIN, &id);
        }
    }
    if ((find_call(main, CALL_MPI_INIT) != NULL || find_call(main, CALL_MPI_INIT_THREAD) != NULL) &&
        find_call(main, CALL_MPI_FINALIZE) == NULL) {
        add_ending(drafting, CALL_MPI_FINALIZE, &(int64_t){0});
    }
    add_ending(drafting, CALL_EXIT, &(int64_t){0});
}

/* The player repeats the polls that a thread ends with, so nothing may follow those. */
static void round_off(struct drafting *drafting)
{
    const struct draft_thread *thread = drafting->thread;
    const struct draft_call *last = pointers_last(&thread->calls);
    if ((last != NULL && (last->origin->idle || last->call.kind == CALL_EXIT))) {
        return;
    }
    if (thread->origin->cut_short) {
        release_locks(drafting);
    }
    if (thread->id == 0 && thread->origin->cut_short) {
        end_process(drafting);
    } else {
        add_ending(drafting, CALL_THREAD_EXIT, NULL);
    }
}

/* ---- The whole. ---- */

static void list_threads(struct draft *draft)
{
    const struct script *script = draft->script;
    for (uint32_t rank = 0; rank < script->rank_count; rank++) {
        bool stays = draft->selection->kept[ASPECT_RANKS][rank];
        draft->new_ranks[rank] = stays ? (int64_t)draft->rank_count++ : -1;
        for (uint32_t i = 0, id = 0; i < script->strands[rank].count; i++) {
            const struct strand *strand = script->strands[rank].items[i];
            struct draft_thread thread = {strand, draft->rank_count - 1, id, .calls = {0}};
            if (strand_stays(draft, strand)) {
                pointers_add(&draft->threads, memory_copy(&thread, sizeof(thread)));
                id++;
            }
        }
    }
}

static uint64_t hash_draft(const struct draft *draft)
{
    uint64_t hash = 1;
    for (size_t aspect = ASPECT_FAULTS; aspect <= ASPECT_DEFECTS; aspect++) {
        for (size_t i = 0; i < draft->selection->counts[aspect]; i++) {
            hash = hash_mix(hash, draft->selection->kept[aspect][i]);
        }
    }
    for (size_t i = 0; i < draft->threads.count; i++) {
        const struct draft_thread *thread = draft->threads.items[i];
        hash = hash_mix(hash, thread->origin->rank);
        for (size_t j = 0; j < thread->calls.count; j++) {
            const struct call *call = &((struct draft_call *)thread->calls.items[j])->call;
            hash =
                hash_mix(hash_mix(hash_mix(hash, call->kind), call->site), call->places[0].offset);
            for (size_t at = 0; at < call->argument_count; at++) {
                hash = hash_mix(hash, (uint64_t)call->arguments[at]);
            }
        }
    }
    return hash;
}

void draft_make(struct draft *draft, const struct script *script, const struct selection *selection)
{
    *draft = (struct draft){.script = script,
                            .selection = selection,
                            .alive = selection_close(selection, script),
                            .new_ranks = memory_zeroed(script->rank_count, sizeof(int64_t))};
    list_threads(draft);
    int64_t *names = memory_zeroed(script->steps.count, sizeof(int64_t));
    for (size_t i = 0; i < draft->threads.count; i++) {
        name_objects(&(struct drafting){draft, .names = names}, draft->threads.items[i]);
    }
    for (size_t i = 0; i < draft->threads.count; i++) {
        struct drafting drafting = {draft, draft->threads.items[i], .names = names};
        const struct pointers *steps = &drafting.thread->origin->steps;
        for (size_t j = 0; j < steps->count; j++) {
            const struct step *step = steps->items[j];
            if (draft->alive[step->index] && step->call.kind != CALL_THREAD_EXIT) {
                add_step(&drafting, step);
            }
        }
        round_off(&drafting);
    }
    free(names);
    draft->hash = hash_draft(draft);
}

void draft_free(struct draft *draft)
{
    for (size_t i = 0; i < draft->threads.count; i++) {
        pointers_free_all(&((struct draft_thread *)draft->threads.items[i])->calls);
    }
    pointers_free_all(&draft->threads);
    free(draft->alive);
    free(draft->new_ranks);
}
