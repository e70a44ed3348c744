/* Finds the steps that must stay or go together. */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/search/shrink_link.h"
#include "traces/records.h"

struct probe {
    struct step *step;
    const struct meeting *envelope;
    size_t received_before;
};

struct meeting *units_meeting(struct linker *linker, uint64_t key)
{
    struct meeting *meeting = map_get(&linker->meetings, key);
    if (meeting == NULL) {
        meeting = script_alloc(linker->script, 1, sizeof(*meeting));
        map_put(&linker->meetings, key, meeting);
    }
    return meeting;
}

uint64_t units_count(struct linker *linker, uint64_t key)
{
    uintptr_t count = (uintptr_t)map_remove(&linker->counters, key);
    map_put(&linker->counters, key, (void *)(count + 1));
    return count;
}

static struct step *leader_of(struct step *step)
{
    while (step->leader != step) {
        step->leader = step->leader->leader;
        step = step->leader;
    }
    return step;
}

static void join(struct step *a, struct step *b)
{
    leader_of(b)->leader = leader_of(a);
}

/* ---- Messages. Those with one envelope are received in the order of their sending. ---- */

static struct meeting *envelope_of(struct linker *linker, const struct team *team, int64_t sender,
                                   int64_t receiver, int64_t tag)
{
    uint64_t key = hash_mix(hash_mix(~team->id, (uint64_t)sender), (uint64_t)receiver);
    struct meeting *meeting = units_meeting(linker, hash_mix(key, (uint64_t)tag));
    if (meeting->envelope.team == 0 && (sender < 0 || tag < 0)) {
        pointers_add(&linker->open_envelopes, meeting);
    }
    meeting->envelope = (struct envelope){team->id, sender, receiver, tag};
    return meeting;
}

static void look_up_match(const struct script *script, struct step *step)
{
    struct strand *strand = step->strand;
    uint64_t key = script_wildcard_key(strand->rank, strand->id, (int64_t)++strand->wildcard_count);
    const struct record *match = map_get(&script->wildcards, key);
    if (match != NULL) {
        step->matched = true;
        step->source = match->fields[2];
        step->tag = match->fields[3];
    }
}

static void add_receive(struct linker *linker, struct step *step, int64_t source, int64_t tag)
{
    bool probes = step->form->role == ROLE_PROBE;
    if ((source == SCRIPT_ANY_SOURCE || tag == SCRIPT_ANY_TAG) && !probes) {
        look_up_match(linker->script, step);
    }
    if (step->team == NULL) {
        return;
    }
    struct meeting *envelope =
        envelope_of(linker, step->team,
                    team_member(team_peers(step->team), step->matched ? step->source : source),
                    step->strand->rank, step->matched ? step->tag : tag);
    if (probes && step->makes == 0) {
        struct probe *probe = script_alloc(linker->script, 1, sizeof(*probe));
        *probe = (struct probe){step, envelope, envelope->takers.count};
        pointers_add(&linker->probes, probe);
    } else {
        pointers_add(&envelope->takers, step);
    }
}

void units_add_message(struct linker *linker, struct step *step)
{
    struct field fields[FORM_MAX_FIELDS];
    for (int i = 0, count = form_split(&step->call, fields); i < count; i++) {
        const int64_t *peer = &step->call.arguments[fields[i].at];
        if (fields[i].letter == 's' && *peer != SCRIPT_PROC_NULL) {
            add_receive(linker, step, peer[0], peer[1]);
        } else if (fields[i].letter == 'd' && team_member(team_peers(step->team), *peer) >= 0) {
            struct meeting *envelope =
                envelope_of(linker, step->team, step->strand->rank,
                            team_member(team_peers(step->team), *peer), peer[1]);
            pointers_add(&envelope->givers, step);
        }
    }
}

/* ---- The program's synchronisation. ---- */

static uint64_t key_of_place(const struct step *step, size_t place)
{
    const struct call_place *where = &step->call.places[place];
    return hash_mix(hash_mix(hash_mix(2, step->strand->rank), where->region), where->offset);
}

/* The thread's latest lock of what is at the step's place. With `release`, it is held no more. */
static struct step *find_lock(const struct step *step, size_t place, bool release)
{
    struct pointers *held = &step->strand->held;
    for (size_t i = held->count; i-- > 0;) {
        struct step *lock = held->items[i];
        if (key_of_place(lock, 0) == key_of_place(step, place)) {
            for (held->count -= release; release && i < held->count; i++) {
                held->items[i] = held->items[i + 1];
            }
            return lock;
        }
    }
    return NULL;
}

static void add_unlock(struct step *step)
{
    struct step *lock = find_lock(step, 0, true);
    step->loose_end = lock == NULL;
    if (lock != NULL) {
        lock->loose_end = false;
        join(lock, step);
    }
}

/* A wait that took one of the semaphore's first units has no post, and would block if played. */
static bool add_semaphore_wait(struct linker *linker, struct step *step, bool last)
{
    struct meeting *semaphore = units_meeting(linker, key_of_place(step, 0));
    if (semaphore->takers.count == semaphore->givers.count && !last) {
        return false;
    }
    pointers_add(&semaphore->takers, step);
    return true;
}

static void add_barrier_wait(struct linker *linker, struct step *step)
{
    uint64_t parties = max_size(1, (size_t)step->call.arguments[0]);
    uint64_t key = key_of_place(step, 0);
    struct meeting *round =
        units_meeting(linker, hash_mix(key, units_count(linker, key) / parties));
    round->expected = parties;
    pointers_add(&round->givers, step);
}

/* Attempts that failed go, and those that succeeded become plain waits. So does a finished wait on
 * a condition go: without the program's predicate it would miss its signal. */
bool units_add_sync(struct linker *linker, struct step *step)
{
    enum call_kind kind = step->call.kind;
    bool last = step->strand->cut_short && step == pointers_last(&step->strand->recorded);
    if (kind == CALL_MUTEX_LOCK || kind == CALL_RWLOCK_LOCK || kind == CALL_SEM_WAIT) {
        if (step->result != 0) {
            return false;
        }
        *(int64_t *)step->call.arguments = 1;
    }
    switch (kind) {
    case CALL_THREAD_CREATE:
        return step->child != NULL;
    case CALL_MUTEX_LOCK:
    case CALL_RWLOCK_LOCK:
        step->loose_end = true;
        pointers_add(&step->strand->held, step);
        return true;
    case CALL_MUTEX_UNLOCK:
    case CALL_RWLOCK_UNLOCK:
        add_unlock(step);
        return true;
    case CALL_COND_WAIT:
        step->needs = find_lock(step, 1, false);
        return last && step->call.arguments[0] == 1;
    case CALL_SEM_WAIT:
        return add_semaphore_wait(linker, step, last);
    case CALL_SEM_POST:
        pointers_add(&units_meeting(linker, key_of_place(step, 0))->givers, step);
        return true;
    case CALL_BARRIER_WAIT:
        add_barrier_wait(linker, step);
        return true;
    default:
        return true;
    }
}

/* ---- Units. ---- */

static void drop_cancelled(struct pointers *steps)
{
    size_t count = 0;
    for (size_t i = 0; i < steps->count; i++) {
        steps->items[count] = steps->items[i];
        count += !((struct step *)steps->items[i])->cancelled;
    }
    steps->count = count;
}

/* A receive that found its message taken by a wildcard or by another thread keeps that call, which
 * is the mistake. Without it the receive would hang all the same, but for no reason. */
static void note_theft(struct step *robbed, struct step *taker)
{
    if (robbed->form->role == ROLE_TRANSFER &&
        (taker->matched || taker->strand != robbed->strand)) {
        robbed->needs = taker;
    }
}

static void close_meeting(struct meeting *meeting)
{
    struct pointers *givers = &meeting->givers, *takers = &meeting->takers;
    drop_cancelled(givers);
    drop_cancelled(takers);
    size_t paired = min_size(givers->count, takers->count);
    for (size_t i = 0; i < paired; i++) {
        join(givers->items[i], takers->items[i]);
    }
    for (size_t i = paired; i < takers->count; i++) {
        ((struct step *)takers->items[i])->loose_end = true;
        if (paired > 0) {
            note_theft(takers->items[i], takers->items[paired - 1]);
        }
    }
    for (size_t i = paired; i < givers->count; i++) {
        struct step *giver = givers->items[i];
        giver->loose_end = giver->loose_end || givers->count != meeting->expected;
        if (meeting->expected > 0) {
            join(givers->items[0], giver);
        }
    }
    pointers_clear(givers);
    pointers_clear(takers);
}

static bool accepts(const struct envelope *open, const struct envelope *sent)
{
    return open->team == sent->team && open->receiver == sent->receiver &&
           (open->sender < 0 || open->sender == sent->sender) &&
           (open->tag < 0 || open->tag == sent->tag);
}

/* A message that was sent to a waiting wildcard and never arrived is still that wildcard's. */
static void pair_open_wildcards(struct linker *linker, struct meeting *open)
{
    size_t cursor = 0;
    for (struct meeting *sent; (sent = map_next(&linker->meetings, &cursor)) != NULL;) {
        while (open->takers.count > 0 && sent->givers.count > sent->takers.count &&
               accepts(&open->envelope, &sent->envelope)) {
            struct step *taker = open->takers.items[--open->takers.count];
            taker->loose_end = true;
            pointers_add(&sent->takers, taker);
        }
    }
}

static void close_probe(const struct probe *probe)
{
    const struct pointers *sends = &probe->envelope->givers;
    if (probe->received_before < sends->count) {
        probe->step->needs = sends->items[probe->received_before];
    } else if (probe->step != pointers_last(&probe->step->strand->steps)) {
        probe->step->needs = pointers_last(sends);
    }
}

static bool follows(const struct step *step)
{
    return step->form->role == ROLE_FOLLOWER || form_is_completion(step->form);
}

/* What a thread was waiting for at the end is a loose end, even if its partner had come. */
static void tie_follower(struct step *step, bool unfinished)
{
    size_t end = form_is_completion(step->form) ? step->call.argument_count : 2;
    for (size_t at = 0; at < min_size(end, step->call.argument_count); at++) {
        struct step *maker = step->makers[at];
        if (maker != NULL) {
            pointers_add(&maker->followers, step);
            maker->loose_end = maker->loose_end || unfinished;
        }
    }
}

static void list_strand(struct script *script, const struct strand *strand)
{
    for (size_t i = 0; i < strand->steps.count; i++) {
        struct step *step = strand->steps.items[i];
        bool unfinished = step->idle || (strand->cut_short && i + 1 == strand->steps.count);
        step->loose_end = step->loose_end || unfinished;
        if (follows(step)) {
            tie_follower(step, unfinished);
        } else if (step->form->role != ROLE_FRAME) {
            struct step *leader = leader_of(step);
            leader->unit = leader->unit != 0 ? leader->unit : ++script->unit_count;
            struct unit *unit = &script->units[leader->unit - 1];
            double lateness = (double)(i + 1) / (double)strand->steps.count;
            unit->lateness = lateness > unit->lateness ? lateness : unit->lateness;
            pointers_add(&unit->steps, step);
        }
    }
}

static int by_lateness(const void *a, const void *b)
{
    const struct unit *first = a, *second = b;
    if (first->lateness != second->lateness) {
        return first->lateness < second->lateness ? -1 : 1;
    }
    size_t one = ((struct step *)first->steps.items[0])->index;
    size_t other = ((struct step *)second->steps.items[0])->index;
    return (one > other) - (one < other);
}

static void list_units(struct script *script)
{
    script->units = script_alloc(script, script->steps.count, sizeof(*script->units));
    for (uint32_t rank = 0; rank < script->rank_count; rank++) {
        for (size_t i = 0; i < script->strands[rank].count; i++) {
            list_strand(script, script->strands[rank].items[i]);
        }
    }
    qsort(script->units, script->unit_count, sizeof(*script->units), by_lateness);
    for (size_t i = 0; i < script->steps.count; i++) {
        ((struct step *)script->steps.items[i])->unit = SIZE_MAX;
    }
    for (size_t unit = 0; unit < script->unit_count; unit++) {
        for (size_t i = 0; i < script->units[unit].steps.count; i++) {
            ((struct step *)script->units[unit].steps.items[i])->unit = unit;
        }
    }
}

void units_finish(struct linker *linker)
{
    for (size_t i = 0; i < linker->probes.count; i++) {
        close_probe(linker->probes.items[i]);
    }
    for (size_t i = 0; i < linker->open_envelopes.count; i++) {
        pair_open_wildcards(linker, linker->open_envelopes.items[i]);
    }
    size_t cursor = 0;
    for (struct meeting *meeting; (meeting = map_next(&linker->meetings, &cursor)) != NULL;) {
        close_meeting(meeting);
    }
    list_units(linker->script);
    pointers_clear(&linker->probes);
    pointers_clear(&linker->open_envelopes);
    map_clear(&linker->meetings);
    map_clear(&linker->counters);
}
