/* What lies around the stuck threads: queued messages, pools, links and heartbeats. */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/scene.h"

enum {
    MESSAGES_PER_RANK = 16, /* Of each kind. */
    RECEIVES_PER_RANK = 64  /* Compared with the unexpected messages. */
};

/* How a message differs from a receive; the likelier mistakes come last. */
enum miss {
    MISS_NONE,
    MISS_KIND, /* One of them belongs to a collective. */
    MISS_SOURCE,
    MISS_COMMUNICATOR,
    MISS_TAG,
    MISS_COLLECTIVE
};

struct rank_notes {
    uint32_t rank;
    const struct board_note **notes; /* Oldest first. */
    size_t count;
    const struct wait_operation *compared[RECEIVES_PER_RANK];
    size_t compared_count;
};

static json_t *add_entry(struct scene *scene, const char *list, uint32_t rank)
{
    json_t *entry = json_object();
    field_set_integer(entry, "rank", rank);
    field_append(scene->result, list, entry);
    return entry;
}

static enum miss classify(const struct wait_operation *asked, const struct wait_operation *message)
{
    bool asked_collective = asked->tag < WAIT_ANY;
    bool collective = message->tag < WAIT_ANY;
    bool source_fits = asked->peer == WAIT_ANY || asked->peer == message->peer;
    bool tag_fits = asked->tag == message->tag || (asked->tag == WAIT_ANY && !collective);
    bool comm_fits = asked->comm == message->comm;
    if (source_fits + tag_fits + comm_fits != 2) {
        /* Two collectives seldom pair the same ranks. */
        return asked_collective && collective && comm_fits && !tag_fits ? MISS_KIND : MISS_NONE;
    }
    if (!comm_fits) {
        return MISS_COMMUNICATOR;
    }
    if (!source_fits) {
        return collective ? MISS_NONE : MISS_SOURCE;
    }
    if (asked_collective != collective) {
        return MISS_KIND;
    }
    return collective ? MISS_COLLECTIVE : MISS_TAG;
}

static bool is_new_receive(struct rank_notes *notes, const struct wait_operation *asked)
{
    for (size_t i = 0; i < notes->compared_count; i++) {
        const struct wait_operation *other = notes->compared[i];
        if (other->peer == asked->peer && other->tag == asked->tag && other->comm == asked->comm) {
            return false;
        }
    }
    if (notes->compared_count == RECEIVES_PER_RANK) {
        return false;
    }
    notes->compared[notes->compared_count++] = asked;
    return true;
}

static void add_near_miss(struct scene *scene, struct rank_notes *notes,
                          const struct wait_operation *asked)
{
    static const char *const differences[] = {"",    "collective", "source", "communicator",
                                              "tag", "collective"};
    if (!is_new_receive(notes, asked)) {
        return;
    }
    enum miss best = MISS_NONE;
    const struct wait_operation *nearest = NULL;
    for (size_t i = 0; i < notes->count; i++) {
        const struct board_note *note = notes->notes[i];
        if (note->kind == NOTE_UNEXPECTED && classify(asked, &note->message) > best) {
            nearest = &note->message;
            best = classify(asked, nearest);
        }
    }
    if (nearest == NULL) {
        return;
    }
    json_t *entry = add_entry(scene, "near_misses", notes->rank);
    field_set_string(entry, "differs", differences[best]);
    json_object_set_new(entry, "asked", json_object());
    json_object_set_new(entry, "waiting", json_object());
    scene_describe_message(scene, json_object_get(entry, "asked"), asked);
    scene_describe_message(scene, json_object_get(entry, "waiting"), nearest);
}

static void add_near_misses(struct scene *scene, struct rank_notes *notes)
{
    const struct seen_rank *rank = &scene->snapshot.ranks[notes->rank];
    for (size_t i = rank->first_thread; i < rank->first_thread + rank->thread_count; i++) {
        const struct wait *wait = &scene->snapshot.threads[i]->wait;
        for (uint32_t j = 0; scene->entries[i] != NULL && j < wait_listed_count(wait); j++) {
            if (!operation_is_send(&wait->operations[j]) &&
                wait->operations[j].step == STEP_UNMATCHED) {
                add_near_miss(scene, notes, &wait->operations[j]);
            }
        }
    }
    for (size_t i = 0; i < notes->count; i++) {
        if (notes->notes[i]->kind == NOTE_POSTED) {
            add_near_miss(scene, notes, &notes->notes[i]->message);
        }
    }
}

static void add_messages(struct scene *scene, const struct rank_notes *notes,
                         enum board_note_kind kind, const char *list)
{
    json_t *last = NULL;
    int64_t count = 0;
    for (size_t i = 0; i < notes->count; i++) {
        if (notes->notes[i]->kind == kind && count++ < MESSAGES_PER_RANK) {
            last = add_entry(scene, list, notes->rank);
            scene_describe_message(scene, last, &notes->notes[i]->message);
        }
    }
    if (count > MESSAGES_PER_RANK) {
        field_set_integer(last, "more", count - MESSAGES_PER_RANK);
    }
}

static void add_store(struct scene *scene, uint32_t rank, const struct board_note *note)
{
    json_t *entry = add_entry(scene, note->kind == NOTE_POOL ? "pools" : "queues", rank);
    field_set_bytes(entry, "name", note->name, sizeof(note->name));
    field_set_integer(entry, "count", note->count);
    if (note->kind == NOTE_POOL && note->alike > 0) {
        field_set_integer(entry, "taken_there", note->alike);
        json_object_set_new(entry, "taken_at", stacks_of_engine(&scene->stacks, note->sites, 2));
    }
    if (note->kind == NOTE_POOL && note->limit > 0) {
        field_set_integer(entry, "limit", note->limit);
        field_set_bytes(entry, "parameter", note->parameter, sizeof(note->parameter));
        field_set_flag(entry, "exhausted", note->count >= note->limit);
    }
}

static void add_rank_notes(struct scene *scene, uint32_t rank)
{
    struct rank_notes notes = {.rank = rank};
    board_ref newest = board_rank(scene->board, rank)->notes;
    board_for_each (struct board_note, note, scene->board, newest) {
        notes.count++;
    }
    notes.notes = memory_zeroed(notes.count + 1, sizeof(void *));
    size_t index = notes.count;
    board_for_each (struct board_note, note, scene->board, newest) {
        notes.notes[--index] = note;
    }
    add_near_misses(scene, &notes);
    add_messages(scene, &notes, NOTE_OUT_OF_ORDER, "out_of_order");
    add_messages(scene, &notes, NOTE_UNEXPECTED, "unexpected");
    add_messages(scene, &notes, NOTE_POSTED, "posted");
    for (size_t i = 0; i < notes.count; i++) {
        const struct board_note *note = notes.notes[i];
        if ((note->kind == NOTE_POOL || note->kind == NOTE_QUEUE) && note->count > 0) {
            add_store(scene, rank, note);
        }
    }
    free((void *)notes.notes);
}

void scene_add_notes(struct scene *scene)
{
    for (uint32_t rank = 0; rank < scene->snapshot.rank_count; rank++) {
        add_rank_notes(scene, rank);
    }
}

static bool has_stuck_thread(const struct scene *scene, uint32_t number)
{
    const struct seen_rank *rank = &scene->snapshot.ranks[number];
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct seen_thread *thread = scene->snapshot.threads[rank->first_thread + i];
        if (!thread_is_service(thread) && thread->record->stuck) {
            return true;
        }
    }
    return false;
}

/* NULL if the data may yet arrive. */
static const char *why_undeliverable(const struct scene *scene, const struct flow *flow)
{
    const struct seen_rank *receiver = &scene->snapshot.ranks[flow->to];
    if (receiver->exited || receiver->phase == PHASE_FINALIZED) {
        return "peer-gone";
    }
    if (flow->broken) {
        return "broken-link";
    }
    if (has_stuck_thread(scene, flow->to) && !receiver->progresses) {
        return "peer-stuck";
    }
    if (has_stuck_thread(scene, flow->to) && flow->completed > flow->received) {
        return "never-polled";
    }
    bool sender_stuck =
        has_stuck_thread(scene, flow->from) && !scene->snapshot.ranks[flow->from].progresses;
    return sender_stuck && flow->sent > flow->completed ? "sender-stuck" : NULL;
}

static json_t *add_link_entry(struct scene *scene, const char *list, uint32_t rank,
                              const struct board_link *link, uint32_t peer)
{
    json_t *entry = add_entry(scene, list, rank);
    field_set_integer(entry, "peer", peer);
    field_set_bytes(entry, "transport", link->transport, sizeof(link->transport));
    return entry;
}

static void add_undeliverable(struct scene *scene, const struct flow *flow)
{
    uint64_t unsent = flow->sent - min_size(flow->sent, flow->completed);
    uint64_t unread = flow->completed - min_size(flow->completed, flow->received);
    const char *reason = unsent + unread > 0 ? why_undeliverable(scene, flow) : NULL;
    if (reason != NULL) {
        json_t *entry = add_link_entry(scene, "undeliverable", flow->from, flow->link, flow->to);
        field_set_string(entry, "reason", reason);
        field_set_integer(entry, "unsent", (int64_t)unsent);
        field_set_integer(entry, "unread", (int64_t)unread);
        if (flow->link->sent == 0 && flow->link->underway > 0) { /* It is still connecting. */
            field_set_bytes(entry, "state", flow->link->state, sizeof(flow->link->state));
        }
    }
}

void scene_add_links(struct scene *scene)
{
    const struct board *board = scene->board;
    for (size_t i = 0; i < scene->snapshot.flow_count; i++) {
        add_undeliverable(scene, scene->snapshot.flows[i]);
    }
    for (uint32_t rank = 0; rank < scene->snapshot.rank_count; rank++) {
        board_for_each (struct board_link, link, board, board_rank(board, rank)->links) {
            if (link->broken && (uint32_t)link->peer < scene->snapshot.rank_count) {
                json_t *entry = add_link_entry(scene, "broken_links", rank, link, link->peer);
                field_set_bytes(entry, "state", link->state, sizeof(link->state));
            }
        }
    }
}

/* Had the watcher counted on such a thread, it would have found nothing in the rank stuck. */
static void add_heartbeats(struct scene *scene, uint32_t number)
{
    const struct seen_rank *rank = &scene->snapshot.ranks[number];
    struct seen_thread *const *threads = &scene->snapshot.threads[rank->first_thread];
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct wait *wait = &threads[i]->wait;
        if (wait->kind == WAIT_FENCE || (!rank->concurrent && wait_is_in_mpi(wait))) {
            return;
        }
    }
    for (size_t i = 0; i < rank->thread_count; i++) {
        if (!threads[i]->record->stuck && threads[i]->repeated_sleeps >= 2) {
            field_set_integer(add_entry(scene, "heartbeats", number), "thread", threads[i]->id);
        }
    }
}

void scene_add_assumptions(struct scene *scene)
{
    for (uint32_t number = 0; number < scene->snapshot.rank_count; number++) {
        const struct seen_rank *rank = &scene->snapshot.ranks[number];
        if (rank->phase == PHASE_INITIALIZED && rank->any_thread &&
            has_stuck_thread(scene, number)) {
            add_heartbeats(scene, number);
        }
    }
}
