/* The cause of a hang in two sentences: who waits for whom, then the likeliest reason. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/blame.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/phrase.h"

enum {
    RANK_RUNS = 4,
    CLAUSES = 3 /* Of a cycle's, how many are spelt out. */
};

struct story {
    struct scene *scene;
    struct blame blame;
    struct text *text;
    bool *involved; /* For each thread: the first sentence is about it. */
    bool *named;    /* For each rank: likewise. */
};

static const struct style plain;

static const struct seen_thread *thread_at(const struct story *story, size_t node)
{
    return story->scene->snapshot.threads[node];
}

static const json_t *entry_at(const struct story *story, size_t node)
{
    return story->scene->entries[node];
}

static void involve(struct story *story, size_t node)
{
    story->involved[node] = true;
    story->named[thread_at(story, node)->rank] = true;
}

static bool is_held_up(const struct story *story, size_t node)
{
    return entry_at(story, node) != NULL && story->blame.roots[node] == story->blame.root;
}

static void add_rank_once(json_t *ranks, uint32_t rank)
{
    const json_t *last = json_array_get(ranks, json_array_size(ranks) - 1);
    if (last == NULL || json_integer_value(last) != rank) {
        json_array_append_new(ranks, json_integer(rank));
    }
}

/* Names the involved threads' ranks, and says how many those are. */
static size_t add_involved_ranks(struct story *story)
{
    json_t *ranks = json_array();
    for (size_t node = 0; node < story->scene->snapshot.thread_count; node++) {
        if (story->involved[node]) {
            add_rank_once(ranks, thread_at(story, node)->rank);
        }
    }
    phrase_ranks(story->text, ranks, RANK_RUNS);
    size_t count = json_array_size(ranks);
    json_decref(ranks);
    return count;
}

static bool in_same_call(const json_t *a, const json_t *b)
{
    return field_is(a, "call", field_string(b, "call")) &&
           field_is(a, "file", field_string(b, "file")) &&
           field_integer(a, "line") == field_integer(b, "line") &&
           field_integer(a, "offset") == field_integer(b, "offset");
}

static void add_waits_in(struct text *text, const json_t *entry, bool plural)
{
    text_add(text, " %s%s in ", field_is(entry, "state", "polling") ? "poll" : "wait",
             plural ? "" : "s");
    phrase_call(text, entry, &plain);
}

static void add_awaited(struct text *text, const json_t *entry)
{
    const char *object = field_string(entry, "object");
    int64_t holder = field_integer(entry, "holder");
    if (field_has(entry, "peer") && field_integer(entry, "peer") == field_integer(entry, "rank")) {
        text_add(text, " for its own rank");
    } else if (field_has(entry, "peer")) {
        text_add(text, " for rank %" PRId64, field_integer(entry, "peer"));
    } else if (field_flag(entry, "any_source")) {
        text_add(text, " for any rank");
    } else if (field_has(entry, "holder") && holder == field_integer(entry, "thread")) {
        text_add(text, " for ");
        phrase_lock(text, entry, &plain);
        text_add(text, " that it holds itself");
        phrase_lock_sites(text, entry, &plain);
    } else if (field_has(entry, "holder")) {
        text_add(text, " for ");
        phrase_lock(text, entry, &plain);
        text_add(text, " that thread %" PRId64 " %s", holder,
                 field_flag(entry, "holder_ended") ? "held when it ended" : "holds");
    } else if (field_has(entry, "joins")) {
        text_add(text, " for thread %" PRId64, field_integer(entry, "joins"));
    } else if (field_is(entry, "state", "pool")) {
        text_add(text, " for an item of pool %s", object);
    } else if (field_is(entry, "state", "system")) {
        text_add(text, "%s%s%s", *object ? " (" : "", object, *object ? ")" : "");
    } else if (object[0] != '\0') {
        text_add(text, " on %s", object);
    }
}

static bool is_threaded(const struct story *story, uint32_t number)
{
    const struct seen_rank *rank = &story->scene->snapshot.ranks[number];
    for (size_t node = rank->first_thread; node < rank->first_thread + rank->thread_count; node++) {
        if (entry_at(story, node) != NULL && thread_at(story, node)->id != 0) {
            return true;
        }
    }
    return false;
}

/* "rank 0 waits in MPI_Recv at ring.c:12 for rank 1" */
static void add_clause(struct story *story, size_t node, bool with_rank)
{
    const struct seen_thread *thread = thread_at(story, node);
    if (!with_rank) {
        text_add(story->text, "thread %u", thread->id);
    } else if (is_threaded(story, thread->rank)) {
        text_add(story->text, "thread %u of rank %u", thread->id, thread->rank);
    } else {
        text_add(story->text, "rank %u", thread->rank);
    }
    add_waits_in(story->text, entry_at(story, node), false);
    add_awaited(story->text, entry_at(story, node));
}

static void add_path(struct story *story, const json_t *cycle)
{
    size_t length = json_array_size(cycle);
    for (size_t i = 0; i <= length; i++) {
        if (length <= 5 || i < 3 || i >= length - 1) {
            text_add(story->text, "%s%" PRId64, i > 0 ? " -> " : "",
                     field_integer(json_array_get(cycle, i < length ? i : 0), "rank"));
        } else if (i == 3) {
            text_add(story->text, " -> ...");
        }
    }
}

static void tell_uniform_cycle(struct story *story, const json_t *cycle)
{
    add_involved_ranks(story);
    add_waits_in(story->text, entry_at(story, story->blame.root), true);
    if (json_array_size(cycle) == 2) {
        text_add(story->text, " for each other");
        return;
    }
    text_add(story->text, ", each for the next: ");
    add_path(story, cycle);
}

static void tell_mixed_cycle(struct story *story, const json_t *cycle)
{
    size_t length = json_array_size(cycle);
    size_t told = length <= CLAUSES ? length : CLAUSES - 1;
    size_t node = story->blame.root;
    uint32_t previous_rank = UINT32_MAX;
    for (size_t i = 0; i < told; i++, node = story->blame.next[node]) {
        text_add(story->text, "%s%s", i > 0 ? ", " : "", i + 1 == length ? "and " : "");
        add_clause(story, node, thread_at(story, node)->rank != previous_rank);
        previous_rank = thread_at(story, node)->rank;
    }
    if (told < length) {
        text_add(story->text, ", and so on round a cycle of %zu: ", length);
        add_path(story, cycle);
    }
}

static void tell_cycle(struct story *story)
{
    size_t root = story->blame.root;
    json_t *cycle = json_array();
    bool uniform = true;
    size_t node = root;
    do {
        const struct seen_thread *thread = thread_at(story, node);
        uniform &= !story->named[thread->rank] &&
                   in_same_call(entry_at(story, node), entry_at(story, root));
        involve(story, node);
        json_array_append_new(cycle, json_pack("{sIsI}", "rank", (json_int_t)thread->rank, "thread",
                                               (json_int_t)thread->id));
        node = story->blame.next[node];
    } while (node != root);
    json_object_set_new(story->scene->result, "cycle", cycle);
    if (uniform) {
        tell_uniform_cycle(story, cycle);
    } else {
        tell_mixed_cycle(story, cycle);
    }
}

static void add_activity(struct story *story, uint32_t number)
{
    const struct seen_rank *rank = &story->scene->snapshot.ranks[number];
    const struct seen_thread *thread = blame_spokesman(story->scene, number);
    const json_t *entry = thread != NULL ? entry_at(story, thread->index) : NULL;
    if (rank->exited && rank->phase == PHASE_BEFORE_INIT) {
        text_add(story->text, "exited without calling MPI_Init");
    } else if (rank->exited || rank->phase == PHASE_FINALIZED) {
        text_add(story->text, "has already called MPI_Finalize");
    } else if (entry == NULL) {
        text_add(story->text, rank->thread_count == 0 ? "has not started" : "makes no such call");
    } else if (thread->wait.kind == WAIT_FENCE) {
        text_add(story->text, "is %s in ", rank->fences > 1 ? "already" : "still");
        phrase_call(story->text, entry, &plain);
    } else {
        text_add(story->text, "is %s",
                 field_has(entry, "call") && thread->wait.kind != WAIT_SLEEP ? "in " : "");
        phrase_wait(story->text, entry, &plain);
    }
}

static void tell_rank(struct story *story)
{
    size_t count = story->scene->snapshot.thread_count;
    size_t sample = 0;
    while (story->blame.next[sample] != story->blame.root) {
        sample++;
    }
    /* Within a collective, who waits on the rank directly is an accident of the algorithm. */
    bool collective = field_has(entry_at(story, sample), "collective");
    for (size_t node = 0; node < count; node++) {
        if (is_held_up(story, node) &&
            (collective || story->blame.next[node] == story->blame.root) &&
            in_same_call(entry_at(story, node), entry_at(story, sample))) {
            involve(story, node);
        }
    }
    bool plural = add_involved_ranks(story) > 1;
    add_waits_in(story->text, entry_at(story, sample), plural);
    text_add(story->text, " for rank %u, which ", story->blame.rank);
    add_activity(story, story->blame.rank);
    story->named[story->blame.rank] = true;
    field_set_integer(story->scene->result, "awaited_rank", story->blame.rank);
}

static void tell_thread(struct story *story)
{
    const json_t *entry = entry_at(story, story->blame.root);
    involve(story, story->blame.root);
    add_clause(story, story->blame.root, true);
    if (field_flag(entry, "any_source")) {
        text_add(story->text, ", and none is left that could send");
    } else if (field_is(entry, "state", "signal")) {
        text_add(story->text, ", and no thread is left that could wake it");
    } else if (field_is(entry, "state", "system")) {
        text_add(story->text, ", and nothing is left that could end the call");
    } else if (field_has(entry, "peer")) {
        text_add(story->text, ", where no other thread can make the matching call");
    }
}

static void tell_dependants(struct story *story)
{
    json_t *ranks = json_array();
    for (size_t node = 0; node < story->scene->snapshot.thread_count; node++) {
        const struct seen_thread *thread = thread_at(story, node);
        if (is_held_up(story, node) && !story->named[thread->rank] &&
            thread->wait.kind != WAIT_FENCE) {
            add_rank_once(ranks, thread->rank);
        }
    }
    if (json_array_size(ranks) > 0) {
        text_add(story->text, "; that holds up ");
        phrase_ranks(story->text, ranks, RANK_RUNS);
    }
    json_decref(ranks);
}

static bool is_named(const struct story *story, const json_t *entry, const char *key)
{
    return field_has(entry, key) && story->named[field_integer(entry, key)];
}

static bool tell_clue(struct story *story, const char *list, phrase_fn *phrase)
{
    const json_t *entries = json_object_get(story->scene->result, list);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        struct text words = {0};
        if (is_named(story, entry, "rank") || is_named(story, entry, "peer")) {
            phrase(&words, entry, &plain);
        }
        bool found = words.length > 0;
        if (found) {
            text_add(story->text, " At rank %" PRId64 ", %s.", field_integer(entry, "rank"),
                     text_string(&words));
        }
        text_clear(&words);
        if (found) {
            return true;
        }
    }
    return false;
}

static bool tell_size(struct story *story)
{
    for (size_t node = 0; node < story->scene->snapshot.thread_count; node++) {
        const json_t *entry = entry_at(story, node);
        if (story->involved[node] && field_has(entry, "eager_bytes")) {
            const char *transport = field_string(entry, "transport");
            text_add(story->text,
                     " The size is why a send waits for its receive: %" PRId64 " bytes is more "
                     "than the %" PRId64 " that btl_%s_%seager_limit lets %s send at once.",
                     field_integer(entry, "bytes"), field_integer(entry, "eager_bytes"), transport,
                     field_has(entry, "device_limit") ? "cuda_" : "", transport);
            return true;
        }
    }
    return false;
}

/* The thread that would have made the missing call may be the one that is locked out. */
static bool tell_locked_out(struct story *story)
{
    for (size_t node = 0; node < story->scene->snapshot.thread_count; node++) {
        size_t holder = story->blame.next[node];
        if (!story->involved[node] && field_has(entry_at(story, node), "holder") &&
            story->involved[holder] && wait_is_in_mpi(&thread_at(story, holder)->wait)) {
            text_add(story->text, " Meanwhile ");
            add_clause(story, node, true);
            text_add(story->text, ".");
            return true;
        }
    }
    return false;
}

static void phrase_stranded(struct text *text, const json_t *entry, const struct style *style)
{
    if (field_is(entry, "reason", "sender-stuck") || field_is(entry, "reason", "never-polled")) {
        phrase_undeliverable(text, entry, style);
    }
}

/* A queue that is not empty though no link is held up is one that nothing will try again. */
static bool tell_idle_queue(struct story *story)
{
    return !field_has(story->scene->result, "undeliverable") &&
           tell_clue(story, "queues", phrase_queue);
}

static void tell_reason(struct story *story)
{
    (void)(tell_clue(story, "broken_links", phrase_broken_link) ||
           tell_clue(story, "shortages", phrase_shortage) ||
           tell_clue(story, "undeliverable", phrase_stranded) ||
           tell_clue(story, "near_misses", phrase_near_miss) ||
           tell_clue(story, "pools", phrase_pool) || tell_idle_queue(story) || tell_size(story) ||
           tell_locked_out(story));
}

void scene_explain_waits(struct scene *scene, bool stuck, struct text *cause)
{
    struct story story = {.scene = scene, .text = cause};
    blame_find(&story.blame, scene, !stuck);
    story.involved = memory_zeroed(scene->snapshot.thread_count + 1, sizeof(bool));
    story.named = memory_zeroed(scene->snapshot.rank_count, sizeof(bool));
    if (story.blame.kind != BLAME_NOTHING) {
        text_add(cause, "%s", cause->length > 0 ? " " : "");
        size_t start = cause->length;
        if (story.blame.kind == BLAME_CYCLE) {
            tell_cycle(&story);
        } else if (story.blame.kind == BLAME_RANK) {
            tell_rank(&story);
        } else {
            tell_thread(&story);
        }
        tell_dependants(&story);
        text_add(cause, ".");
        text_capitalize(cause, start);
    }
    if (stuck) {
        tell_reason(&story);
    }
    free(story.named);
    free(story.involved);
    blame_fini(&story.blame);
}
