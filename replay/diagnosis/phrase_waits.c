/* Words for what a thread waits for, and for messages. */
#include <inttypes.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/phrase.h"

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
    text_add(text, "%s%s", phrase_has_place(made_at) ? "the communicator from " : "", name);
    phrase_place_after(text, " at ", made_at);
}

static bool is_send(const json_t *operation)
{
    return strstr(field_string(operation, "direction"), "send") != NULL;
}

static void add_envelope(struct text *text, const json_t *operation, const struct style *style)
{
    if (field_has(operation, "bytes") && !field_is(operation, "collective", "MPI_Barrier")) {
        phrase_count(text, operation, "bytes", "byte", style);
    } else {
        text_add(text, "a message");
    }
    text_add(text, is_send(operation) ? " to " : " from ");
    phrase_peer(text, operation, style);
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
        phrase_place_after(text, " at ", json_object_get(operation, "started_at"));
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
        phrase_count(text, entry, "operation_count", "operation", style);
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
        phrase_place_after(text, " (taken at ", json_object_get(entry, "taken_at"));
        phrase_place_after(text, ", wanted at ", json_object_get(entry, "wanted_at"));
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
        phrase_place_after(text, " since ", json_object_get(entry, "held_since"));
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
        phrase_peer(text, entry, style);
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
    } else if (field_flag(entry, "outside_mpi")) {
        text_add(text, "outside MPI");
    } else {
        text_add(text, field_is(entry, "state", "running") ? "computing" : "blocked");
    }
    phrase_place_after(text, " at ", entry);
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
    phrase_peer(text, waiting, style);
    text_add(text, " is waiting");
    if (field_is(entry, "differs", "communicator")) {
        text_add(text, " on ");
        add_communicator(text, waiting);
        text_add(text, ", you asked on ");
        add_communicator(text, asked);
    } else if (field_is(entry, "differs", "source")) {
        text_add(text, ", you asked for it from ");
        phrase_peer(text, asked, style);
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
