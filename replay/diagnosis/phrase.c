#include "replay/diagnosis/phrase.h"

#include <inttypes.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"

enum {
    HOLDERS_SHOWN = 3
};

static bool has_place(const json_t *frame)
{
    return field_has(frame, "file") || field_has(frame, "module");
}

void phrase_place(struct text *text, const json_t *frame, const struct style *style)
{
    bool has_file = field_has(frame, "file");
    const char *path = field_string(frame, has_file ? "file" : "module");
    text_add(text, "%s", style->full ? path : basename(path));
    if (has_file) {
        text_add(text, ":%" PRId64, field_integer(frame, "line"));
    } else {
        text_add(text, "+0x%" PRIx64, (uint64_t)field_integer(frame, "offset"));
    }
}

static void add_place_after(struct text *text, const char *words, const json_t *frame)
{
    if (has_place(frame)) {
        text_add(text, "%s", words);
        phrase_place(text, frame, &(struct style){0});
    }
}

void phrase_call(struct text *text, const json_t *entry, const struct style *style)
{
    (void)style;
    text_add(text, "%s", field_has(entry, "call") ? field_string(entry, "call") : "a call");
    add_place_after(text, " at ", entry);
}

static void add_frame(struct text *text, const json_t *frame, const struct style *style)
{
    bool named = field_has(frame, "function");
    text_add(text, "%s%s", field_string(frame, "function"), named ? " (" : "");
    phrase_place(text, frame, style);
    text_add(text, "%s", named ? ")" : "");
}

void phrase_stack(struct text *text, const json_t *entry, const struct style *style)
{
    const json_t *stack = json_object_get(entry, "stack");
    size_t shown = min_size(json_array_size(stack), style->frame_limit);
    for (size_t i = 0; i < shown; i++) {
        if (i == 0 || style->full) {
            text_break(text);
            text_add(text, i == 0 ? "in " : " < ");
        } else {
            text_add(text, " < ");
        }
        add_frame(text, json_array_get(stack, i), style);
    }
    if (shown > 0 && shown < json_array_size(stack)) {
        text_add(text, " < ...");
    }
}

void phrase_finding(struct text *text, const json_t *entry, const struct style *style)
{
    text_add(text, "%s: %s", field_string(entry, "kind"), field_string(entry, "text"));
    const json_t *stacks = json_object_get(entry, "stacks");
    for (size_t i = 0; i < json_array_size(stacks); i++) {
        const json_t *stack = json_array_get(stacks, i);
        const json_t *frames = json_object_get(stack, "stack");
        text_break(text);
        text_add(text, "%s%s%s", field_string(stack, "label"),
                 field_has(stack, "call") ? " in " : "", field_string(stack, "call"));
        add_place_after(text, " at ", json_array_get(frames, 0));
        if (json_array_size(frames) > 1) {
            phrase_stack(text, stack, style);
        }
    }
}

static void add_peer(struct text *text, const json_t *entry, const struct style *style)
{
    int64_t peer = field_integer(entry, "peer");
    int64_t count = style->rank_count;
    bool relative = peer >= 0 && peer < count && style->rank >= 0 && style->rank < count;
    if (!field_has(entry, "peer")) {
        text_add(text, "any rank");
    } else if (style->vagueness >= VAGUE_PEERS) {
        text_add(text, "various ranks");
    } else if (style->rule == PEER_ABSOLUTE || !relative) {
        text_add(text, "rank %" PRId64, peer);
    } else if (peer == style->rank) {
        text_add(text, "itself");
    } else if (style->rule == PEER_PAIRED) {
        text_add(text, "rank^%" PRId64, peer ^ style->rank);
    } else {
        int64_t shift = peer - style->rank + (peer < style->rank ? count : 0);
        text_add(text, "rank%+" PRId64, shift > count / 2 ? shift - count : shift);
    }
}

static void add_count(struct text *text, const json_t *entry, const char *key, const char *noun,
                      const struct style *style)
{
    if (style->vagueness >= VAGUE_NUMBERS) {
        text_add(text, "some %ss", noun);
    } else {
        text_add_count(text, field_integer(entry, key), noun);
    }
}

static void add_tag(struct text *text, const json_t *entry, const struct style *style)
{
    if (field_has(entry, "collective")) {
        text_add(text, "a message of %s", field_string(entry, "collective"));
    } else if (!field_has(entry, "tag")) {
        text_add(text, "any tag");
    } else if (style->vagueness >= VAGUE_NUMBERS) {
        text_add(text, "some tag");
    } else {
        text_add(text, "tag %" PRId64, field_integer(entry, "tag"));
    }
}

static void add_communicator(struct text *text, const json_t *entry)
{
    const char *name = field_string(entry, "communicator");
    const json_t *made_at = json_object_get(entry, "communicator_made_at");
    if (name[0] == '\0') {
        text_add(text, "a communicator that this rank lacks");
        return;
    }
    text_add(text, "%s%s", has_place(made_at) ? "the communicator from " : "", name);
    add_place_after(text, " at ", made_at);
}

static bool is_send(const json_t *operation)
{
    return strstr(field_string(operation, "direction"), "send") != NULL;
}

static void add_envelope(struct text *text, const json_t *operation, const struct style *style)
{
    if (field_has(operation, "bytes") && !field_is(operation, "collective", "MPI_Barrier")) {
        add_count(text, operation, "bytes", "byte", style);
    } else {
        text_add(text, "a message");
    }
    text_add(text, is_send(operation) ? " to " : " from ");
    add_peer(text, operation, style);
    if (!field_has(operation, "collective")) {
        text_add(text, ", ");
        add_tag(text, operation, style);
    }
    text_add(text, ", on ");
    add_communicator(text, operation);
}

static void add_step(struct text *text, const json_t *operation)
{
    static const char *const steps[][2] = {
        {"unmatched", "nothing that matches has arrived"},
        {"no-descriptor", "queued until the transport or a pool has room"},
        {"in-transport", "the transport has not been able to send it"},
        {"awaiting-match", "rendezvous: no matching receive has answered"},
        {"sending-data", "matched, still sending the data"},
        {"receiving-data", "matched, still receiving the data"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++) {
        if (field_is(operation, "step", steps[i][0])) {
            text_add(text, "%s", steps[i][1]);
        }
    }
    if (field_has(operation, "eager_bytes")) {
        text_add(text, " (%s is eager up to %" PRId64 " bytes)",
                 field_string(operation, "transport"), field_integer(operation, "eager_bytes"));
    } else if (field_has(operation, "transport")) {
        text_add(text, " (%s)", field_string(operation, "transport"));
    }
}

/* A blocking call starts its own operation. */
static bool was_started_earlier(const json_t *entry, const json_t *operation)
{
    return field_has(operation, "started_by") &&
           !field_is(operation, "started_by", field_string(entry, "call"));
}

static void add_operation(struct text *text, const json_t *entry, const json_t *operation,
                          const struct style *style)
{
    text_break(text);
    if (was_started_earlier(entry, operation)) {
        text_add(text, "%s", field_string(operation, "started_by"));
        add_place_after(text, " at ", json_object_get(operation, "started_at"));
        text_add(text, ": ");
    }
    add_envelope(text, operation, style);
    text_add(text, "; ");
    add_step(text, operation);
}

static void add_operations(struct text *text, const json_t *entry, const struct style *style)
{
    const json_t *operations = json_object_get(entry, "operations");
    int64_t count = field_integer(entry, "operation_count");
    if (count == 1 && !was_started_earlier(entry, entry)) {
        text_add(text, ": ");
        add_envelope(text, entry, style);
        text_break(text);
        add_step(text, entry);
        return;
    }
    if (count > 1) {
        text_add(text, ", for %s", field_flag(entry, "any") ? "any of " : "");
        add_count(text, entry, "operation_count", "operation", style);
    }
    if (json_array_size(operations) > style->operation_limit) {
        text_add(text, ", among them");
        add_operation(text, entry, entry, style);
        return;
    }
    for (size_t i = 0; i < json_array_size(operations); i++) {
        add_operation(text, entry, json_array_get(operations, i), style);
    }
}

void phrase_lock_sites(struct text *text, const json_t *entry, const struct style *style)
{
    (void)style;
    if (field_has(entry, "taken_at")) {
        add_place_after(text, " (taken at ", json_object_get(entry, "taken_at"));
        add_place_after(text, ", wanted at ", json_object_get(entry, "wanted_at"));
        text_add(text, ")");
    }
}

void phrase_lock(struct text *text, const json_t *entry, const struct style *style)
{
    (void)style;
    bool nameless = field_is(entry, "object", "mutex") || field_is(entry, "object", "spin lock") ||
                    field_is(entry, "object", "read-write lock");
    text_add(text, "%s %s", nameless ? "a" : "the", field_string(entry, "object"));
}

static void add_lock(struct text *text, const json_t *entry)
{
    text_add(text, ": waits for ");
    phrase_lock(text, entry, &(struct style){0});
    if (field_has(entry, "holder")) {
        text_add(text, ", held by thread %" PRId64, field_integer(entry, "holder"));
        add_place_after(text, " since ", json_object_get(entry, "held_since"));
        phrase_lock_sites(text, entry, &(struct style){0});
        text_add(text, "%s", field_flag(entry, "holder_ended") ? ", which has ended" : "");
    }
}

static void add_awaited(struct text *text, const json_t *entry, const struct style *style)
{
    const char *object = field_string(entry, "object");
    if (field_has(entry, "operation_count")) {
        add_operations(text, entry, style);
    } else if (field_is(entry, "state", "lock")) {
        add_lock(text, entry);
    } else if (field_is(entry, "state", "fence")) {
        text_add(text, ": waits for every rank to get here");
    } else if (field_is(entry, "state", "modex")) {
        text_add(text, ": waits for ");
        add_peer(text, entry, style);
        text_add(text, " to publish %s", object);
    } else if (field_is(entry, "state", "pool")) {
        text_add(text, ": waits for a free item of pool %s", object);
    } else if (field_has(entry, "joins")) {
        text_add(text, ": waits for thread %" PRId64 " to end", field_integer(entry, "joins"));
    } else if (field_is(entry, "state", "trace-end")) {
        text_add(text, ": at the end of its trace");
    } else if (field_is(entry, "state", "recorded")) {
        text_add(text, ": the trace has next: %s", object);
    } else if (object[0] != '\0' && !field_is(entry, "state", "sleeping")) {
        text_add(text, ": waits %s %s", field_is(entry, "state", "system") ? "in" : "on", object);
    }
}

void phrase_wait(struct text *text, const json_t *entry, const struct style *style)
{
    if (field_is(entry, "state", "polling")) {
        text_add(text, "polling%s%s", field_has(entry, "call") ? " with " : "",
                 field_string(entry, "call"));
    } else if (field_is(entry, "state", "sleeping")) {
        text_add(text, "sleeping");
    } else if (field_has(entry, "call")) {
        text_add(text, "%s", field_string(entry, "call"));
    } else {
        text_add(text, field_is(entry, "state", "running") ? "computing" : "blocked");
    }
    add_place_after(text, " at ", entry);
    add_awaited(text, entry, style);
    if (json_array_size(json_object_get(entry, "stack")) > 1 || style->full) {
        phrase_stack(text, entry, style);
    }
}

void phrase_near_miss(struct text *text, const json_t *entry, const struct style *style)
{
    const json_t *waiting = json_object_get(entry, "waiting");
    const json_t *asked = json_object_get(entry, "asked");
    add_tag(text, waiting, style);
    text_add(text, " from ");
    add_peer(text, waiting, style);
    text_add(text, " is waiting");
    if (field_is(entry, "differs", "communicator")) {
        text_add(text, " on ");
        add_communicator(text, waiting);
        text_add(text, ", you asked on ");
        add_communicator(text, asked);
    } else if (field_is(entry, "differs", "source")) {
        text_add(text, ", you asked for it from ");
        add_peer(text, asked, style);
    } else if (field_has(asked, "collective")) {
        text_add(text, ", you called %s", field_string(asked, "collective"));
    } else {
        text_add(text, ", you asked for ");
        add_tag(text, asked, style);
    }
}

void phrase_message(struct text *text, const json_t *entry, const struct style *style)
{
    add_envelope(text, entry, style);
    if (field_has(entry, "collective")) {
        text_add(text, ", for %s", field_string(entry, "collective"));
    }
    if (field_has(entry, "more")) {
        text_add(text, "; and %" PRId64 " more", field_integer(entry, "more"));
    }
}

void phrase_undeliverable(struct text *text, const json_t *entry, const struct style *style)
{
    bool unsent = field_integer(entry, "unsent") > 0;
    text_add(text, "data for ");
    add_peer(text, entry, style);
    text_add(text, " over %s ", field_string(entry, "transport"));
    if (field_is(entry, "reason", "peer-gone")) {
        text_add(text, "will never be read: that rank has finished with MPI");
    } else if (field_is(entry, "reason", "broken-link")) {
        text_add(text, "is lost: the link is broken");
    } else if (field_is(entry, "reason", "never-polled")) {
        text_add(text, "has left, but that rank makes progress without ever taking it");
    } else if (field_is(entry, "reason", "sender-stuck")) {
        text_add(text, "cannot leave: the sender is stuck where it makes no progress");
    } else if (field_has(entry, "state")) {
        text_add(text, "cannot leave: the link is %s", field_string(entry, "state"));
    } else if (unsent) {
        text_add(text, "cannot leave: a full %s to a stuck rank",
                 field_is(entry, "transport", "tcp") ? "socket" : "queue");
    } else {
        text_add(text, "lies unread: that rank is stuck where it makes no progress");
    }
}

void phrase_broken_link(struct text *text, const json_t *entry, const struct style *style)
{
    text_add(text, "the %s link to ", field_string(entry, "transport"));
    add_peer(text, entry, style);
    text_add(text, " is broken: %s", field_string(entry, "state"));
}

static void add_origin(struct text *text, const json_t *entry, const struct style *style)
{
    const json_t *origin = json_object_get(entry, "taken_at");
    for (size_t i = 0; i < json_array_size(origin); i++) {
        if (i == 0) {
            text_add(text, ", with ");
            add_count(text, entry, "taken_there", "item", style);
        }
        text_add(text, i == 0 ? " taken in " : " < ");
        add_frame(text, json_array_get(origin, i), style);
    }
}

void phrase_pool(struct text *text, const json_t *entry, const struct style *style)
{
    if (field_flag(entry, "exhausted")) {
        text_add(text, "pool %s is at its ceiling of %" PRId64 " (%s)", field_string(entry, "name"),
                 field_integer(entry, "limit"), field_string(entry, "parameter"));
        add_origin(text, entry, style);
    } else if (style->full) {
        text_add(text, "pool %s has ", field_string(entry, "name"));
        add_count(text, entry, "count", "item", style);
        text_add(text, " out");
        add_origin(text, entry, style);
    }
}

void phrase_growth(struct text *text, const json_t *entry, const struct style *style)
{
    const json_t *samples = json_object_get(entry, "samples");
    size_t count = json_array_size(samples);
    text_add(text, "pool %s has leaked ", field_string(entry, "name"));
    add_count(text, entry, "leaked", "item", style);
    for (size_t i = 0; i < count && style->vagueness == VAGUE_NOTHING; i++) {
        const json_t *sample = json_array_get(samples, i);
        if (style->full || (count - 1 - i) % (count / 4 + 1) == 0) {
            text_add(text, "; %" PRId64 " out by call %" PRId64, field_integer(sample, "out"),
                     field_integer(sample, "calls"));
        }
    }
}

void phrase_queue(struct text *text, const json_t *entry, const struct style *style)
{
    text_add(text, "queue %s holds ", field_string(entry, "name"));
    add_count(text, entry, "count", "item", style);
}

static void add_holders(struct text *text, const json_t *holders, const struct style *style)
{
    size_t count = json_array_size(holders);
    size_t shown = style->full || count <= HOLDERS_SHOWN + 1 ? count : HOLDERS_SHOWN;
    int64_t previous = -1;
    for (size_t i = 0; i < shown; i++) {
        const json_t *holder = json_array_get(holders, i);
        text_add(text, "%s", i == 0 ? "; " : i + 1 == count ? ", and " : ", ");
        if (field_integer(holder, "rank") != previous) {
            previous = field_integer(holder, "rank");
            text_add(text, "rank %" PRId64 " holds ", previous);
        }
        text_add(text, "%" PRId64 " %s", field_integer(holder, "count"),
                 field_string(holder, "how"));
    }
    if (shown < count) {
        text_add(text, ", and so on in %zu more places", count - shown);
    }
}

void phrase_shortage(struct text *text, const json_t *entry, const struct style *style)
{
    bool memory = field_is(entry, "resource", "registered-memory");
    text_add(text, "sending to ");
    add_peer(text, entry, style);
    text_add(text, " waits for %s queue %" PRId64,
             memory                                   ? "registrable memory, for a send buffer of"
             : field_is(entry, "resource", "credits") ? "a credit of"
                                                      : "a receive buffer of its shared",
             field_integer(entry, "queue"));
    if (field_has(entry, "setting")) {
        text_add(text, " (%s in %s)", field_string(entry, "setting"),
                 field_string(entry, "parameter"));
    }
    if (style->vagueness >= VAGUE_NUMBERS) {
        return;
    }
    text_add(text, ": %" PRId64, field_integer(entry, "out"));
    if (field_has(entry, "limit")) {
        text_add(text, " of %" PRId64, field_integer(entry, "limit"));
    }
    if (memory) {
        text_add(text, " bytes are registered (%s)", field_string(entry, "parameter"));
    } else {
        text_add(text, " are out");
    }
    add_holders(text, json_object_get(entry, "holders"), style);
}

static uint64_t rank_at(const json_t *ranks, size_t index)
{
    return (uint64_t)json_integer_value(json_array_get(ranks, index));
}

/* Adds the evenly spaced run that starts at `first`, and says how long it was. */
static size_t add_run(struct text *text, const json_t *ranks, size_t first)
{
    uint64_t start = rank_at(ranks, first);
    uint64_t stride = rank_at(ranks, first + 1) - start;
    size_t length = 1;
    while (first + length < json_array_size(ranks) &&
           rank_at(ranks, first + length) == start + length * stride) {
        length++;
    }
    uint64_t last = rank_at(ranks, first + length - 1);
    if (stride == 1 && length > 1) {
        text_add(text, "%" PRIu64 "-%" PRIu64, start, last);
    } else if (length > 4) {
        text_add(text, "%" PRIu64 ", %" PRIu64 ", ..., %" PRIu64, start, start + stride, last);
    } else {
        text_add(text, "%" PRIu64, start);
        length = 1;
    }
    return length;
}

void phrase_ranks(struct text *text, const json_t *ranks, size_t run_limit)
{
    size_t count = json_array_size(ranks);
    if (count == 2) {
        text_add(text, "ranks %" PRIu64 " and %" PRIu64, rank_at(ranks, 0), rank_at(ranks, 1));
        return;
    }
    text_add(text, count == 1 ? "rank " : "ranks ");
    size_t done = 0;
    for (size_t run = 0; done < count && run < run_limit; run++) {
        text_add(text, "%s", run > 0 ? ", " : "");
        done += add_run(text, ranks, done);
    }
    if (done < count) {
        text_add(text, " and %zu more", count - done);
    }
}
