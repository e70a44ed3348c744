/* Folds the outcomes of tests and probes into plain calls, so that a script needs no forcing. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/search/shrink_link.h"
#include "traces/records.h"

enum {
    IDLE_POLL_LIMIT = 16, /* As many as the player repeats. */
    HIGHEST_TAG = 32767,  /* That every MPI has. */
    GENERALISED_TAGS = 16384,
};

static bool is_last(const struct step *step)
{
    return step->strand->cut_short && step == pointers_last(&step->strand->recorded);
}

/* Uses up the outcomes of `*tries` calls, or fewer if one finds something, and gives that one's. */
static const struct record *next_found(struct strand *strand, uint64_t *tries)
{
    while (*tries > 0 && strand->next_poll < strand->polls.count) {
        struct record *record = strand->polls.items[strand->next_poll];
        if (record->kind == OUTCOME_FOUND) {
            strand->next_poll++;
            --*tries;
            return record;
        }
        uint64_t failures = min_size(*tries, (uint64_t)record->fields[0]);
        *tries -= failures;
        record->fields[0] = (int64_t)((uint64_t)record->fields[0] - failures);
        strand->next_poll += record->fields[0] == 0;
    }
    return NULL;
}

static void note_idle(struct step *step)
{
    struct pointers *idle = &step->strand->idle;
    step->idle = true;
    step->makes = 0;
    for (size_t i = 0; i < idle->count; i++) {
        const struct call *known = &((struct step *)idle->items[i])->call;
        if (known->kind == step->call.kind && known->argument_count == step->call.argument_count &&
            memcmp(known->arguments, step->call.arguments,
                   known->argument_count * sizeof(int64_t)) == 0) {
            return;
        }
    }
    if (idle->count < IDLE_POLL_LIMIT) {
        pointers_add(idle, step);
    }
}

static bool ended_polling(const struct script *script, const struct strand *strand)
{
    const json_t *waits = json_object_get(script->trace->result, "waits");
    for (size_t i = 0; i < json_array_size(waits); i++) {
        const json_t *wait = json_array_get(waits, i);
        if (field_integer(wait, "rank") == strand->rank &&
            field_integer(wait, "thread") == strand->id) {
            return field_is(wait, "state", "polling");
        }
    }
    return ((struct step *)pointers_last(&strand->recorded))->idle;
}

void polls_add_idle(struct linker *linker, struct strand *strand)
{
    if (strand->cut_short && strand->idle.count > 0 && ended_polling(linker->script, strand)) {
        for (size_t i = 0; i < strand->idle.count; i++) {
            link_add(linker, strand->idle.items[i]);
        }
    }
}

/* ---- Probes. ---- */

void polls_add_probe(struct linker *linker, struct step *step)
{
    const int64_t *arguments = step->call.arguments;
    bool looks = arguments[2] != SCRIPT_PROC_NULL;
    uint64_t tries = looks ? step->repeats + 1 : 0;
    const struct record *found = NULL;
    for (const struct record *next; (next = next_found(step->strand, &tries)) != NULL;) {
        found = next;
    }
    if (found == NULL && looks && step->form->polls) {
        note_idle(step);
        return;
    }
    if (!looks) {
        step->makes = 0;
    }
    if (found != NULL) {
        step->matched = arguments[2] == SCRIPT_ANY_SOURCE || arguments[3] == SCRIPT_ANY_TAG;
        step->source = found->fields[1];
        step->tag = found->fields[2];
    }
    if (found != NULL && step->form->becomes != NULL) {
        step->call.kind = form_kind_named(step->form->becomes);
        step->form = form_of(step->call.kind);
    }
    units_add_message(linker, step);
    link_add(linker, step);
}

/* ---- Requests. ---- */

static struct field requests_of(const struct step *step)
{
    struct field fields[FORM_MAX_FIELDS];
    return fields[form_split(&step->call, fields) - 1];
}

void polls_add_start(struct linker *linker, struct step *step)
{
    struct field requests = requests_of(step);
    for (size_t i = 0; i < requests.count; i++) {
        struct step *persistent = step->makers[requests.at + i];
        if (persistent == NULL || persistent->form->role != ROLE_PERSISTENT) {
            continue;
        }
        struct call call = persistent->call;
        call.kind = form_kind_named(persistent->form->becomes);
        call.site = step->call.site;
        struct step *start = script_new_step(linker->script, step->strand, &call);
        ((int64_t *)start->call.arguments)[0] |= step->call.arguments[0] & CALL_UNRETURNED_SEND;
        memcpy((void *)start->makers, (void *)persistent->makers,
               call.argument_count * sizeof(void *));
        start->team = persistent->team;
        start->opaque = persistent->opaque;
        start->makes = 'r';
        persistent->started = start;
        units_add_message(linker, start);
        link_add(linker, start);
    }
}

/* The message's tag tells it from the rank's others, and from most that a program would send. */
void polls_add_generalised(struct linker *linker, struct step *step)
{
    bool starts = step->call.kind == CALL_MPI_GREQUEST_START;
    const struct step *start = starts ? NULL : step->makers[1];
    if (!starts && (start == NULL || !start->generalised)) {
        step->opaque = true;
        link_add(linker, step);
        return;
    }
    uint64_t key = hash_mix(CALL_MPI_GREQUEST_START, step->strand->rank);
    int64_t tag = starts ? HIGHEST_TAG - (int64_t)(units_count(linker, key) % GENERALISED_TAGS)
                         : start->call.arguments[5];
    int64_t arguments[] = {0, CALL_COMM_SELF, 0, SCRIPT_BYTE, 0, tag};
    struct call call = {form_kind_named(step->form->becomes), step->call.site,
                        .arguments = arguments, ARRAY_LENGTH(arguments), .place_count = 1};
    const struct step *message = script_new_step(linker->script, step->strand, &call);
    step->call = message->call;
    step->form = message->form;
    step->makers = message->makers;
    step->generalised = starts;
    step->team = teams_named(linker, step, 1, 'c');
    units_add_message(linker, step);
    link_add(linker, step);
}

/* Leaves the step with only the requests that are under way, and returns whether it has any. */
static bool keep_active(struct step *step, struct field requests)
{
    bool any = false;
    for (size_t at = requests.at; at < requests.at + requests.count; at++) {
        struct step *maker = step->makers[at];
        if (maker != NULL) {
            maker = maker->form->role == ROLE_PERSISTENT ? maker->started : maker;
            step->makers[at] = maker != NULL && !maker->finished ? maker : NULL;
            ((int64_t *)step->call.arguments)[at] *= step->makers[at] != NULL;
        }
        any = any || step->makers[at] != NULL;
    }
    return any;
}

/* Such a request is complete from the start, and takes no outcome to settle. */
static bool is_instant(const struct step *request)
{
    return request->form->role == ROLE_TRANSFER &&
           (request->call.arguments[4] == SCRIPT_PROC_NULL ||
            request->call.kind == CALL_MPI_IBSEND);
}

static void pick_requests(const struct step *step, struct field requests, bool instant,
                          struct pointers *picked)
{
    for (size_t i = 0; i < requests.count; i++) {
        struct step *request = step->makers[requests.at + i];
        if (request != NULL && is_instant(request) == instant) {
            pointers_add(picked, request);
        }
    }
}

/* Each outcome of a call for "some" says how many more follow. */
static void pick_by_outcome(const struct step *step, struct field requests, struct pointers *picked)
{
    uint64_t tries = step->repeats + 1;
    for (const struct record *found; (found = next_found(step->strand, &tries)) != NULL;) {
        uint64_t index = (uint64_t)found->fields[0];
        if (index < requests.count && step->makers[requests.at + index] != NULL) {
            pointers_add(picked, step->makers[requests.at + index]);
        }
        if (step->form->role != ROLE_PEEK) {
            tries = step->form->role == ROLE_PICK_SOME && found->fields[1] > 0;
        }
    }
}

/* The requests that the call found complete. */
static void pick(const struct step *step, struct field requests, struct pointers *picked)
{
    enum role role = step->form->role;
    pick_requests(step, requests, true, picked);
    size_t instant = picked->count;
    pick_requests(step, requests, false, picked);
    bool running = picked->count > instant;
    if (role == ROLE_PICK_ALL) {
        picked->count *=
            !running || next_found(step->strand, &(uint64_t){step->repeats + 1}) != NULL;
        return;
    }
    picked->count = role == ROLE_PICK_SOME ? instant : min_size(instant, 1);
    if (running && (role == ROLE_PICK_SOME || instant == 0)) {
        pick_by_outcome(step, requests, picked);
    }
}

static void add_wait(struct linker *linker, const struct step *like, struct step *request)
{
    struct call call = {.kind = CALL_MPI_WAIT,
                        .site = like->call.site,
                        .arguments = (int64_t[]){0, 1},
                        .argument_count = 2};
    struct step *wait = script_new_step(linker->script, like->strand, &call);
    wait->makers[1] = request;
    request->finished = true;
    link_add(linker, wait);
}

static void add_picked(struct linker *linker, struct step *step, struct field requests)
{
    struct pointers picked = {0};
    pick(step, requests, &picked);
    if (step->form->polls && (picked.count == 0 || is_last(step))) {
        note_idle(step);
    } else if (is_last(step)) {
        link_add(linker, step);
    } else if (step->form->role != ROLE_PEEK) {
        for (size_t i = 0; i < picked.count; i++) {
            add_wait(linker, step, picked.items[i]);
        }
    }
    pointers_clear(&picked);
}

/* One that came too late is left out, since in another run it might be in time. */
static void add_cancel(struct linker *linker, struct step *step)
{
    struct step *request = step->makers[1];
    if (request->generalised) { /* That only runs a callback. */
        return;
    }
    request->cancelled = !is_instant(request) && next_found(step->strand, &(uint64_t){1}) != NULL;
    if (request->cancelled || request->opaque || is_last(step)) {
        link_add(linker, step);
    }
}

void polls_add_completion(struct linker *linker, struct step *step)
{
    struct field requests = requests_of(step);
    bool active = keep_active(step, requests);
    if (active && step->form->role == ROLE_CANCEL) {
        add_cancel(linker, step);
    } else if (active && step->form->role != ROLE_WAIT) {
        add_picked(linker, step, requests);
    } else if (active || step->opaque || is_last(step)) {
        for (size_t at = requests.at; at < requests.at + requests.count; at++) {
            if (step->makers[at] != NULL) {
                step->makers[at]->finished = true;
            }
        }
        link_add(linker, step);
    }
}
