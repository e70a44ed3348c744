/* Words for the state of links, pools, queues and credits. */
#include <inttypes.h>

#include "replay/diagnosis/field.h"
#include "replay/diagnosis/phrase.h"

enum {
    HOLDERS_SHOWN = 3
};

void phrase_undeliverable(struct text *text, const json_t *entry, const struct style *style)
{
    bool unsent = field_integer(entry, "unsent") > 0;
    text_add(text, "data for ");
    phrase_peer(text, entry, style);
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
    phrase_peer(text, entry, style);
    text_add(text, " is broken: %s", field_string(entry, "state"));
}

static void add_origin(struct text *text, const json_t *entry, const struct style *style)
{
    const json_t *origin = json_object_get(entry, "taken_at");
    for (size_t i = 0; i < json_array_size(origin); i++) {
        if (i == 0) {
            text_add(text, ", with ");
            phrase_count(text, entry, "taken_there", "item", style);
        }
        text_add(text, i == 0 ? " taken in " : " < ");
        phrase_frame(text, json_array_get(origin, i), style);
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
        phrase_count(text, entry, "count", "item", style);
        text_add(text, " out");
        add_origin(text, entry, style);
    }
}

void phrase_growth(struct text *text, const json_t *entry, const struct style *style)
{
    const json_t *samples = json_object_get(entry, "samples");
    size_t count = json_array_size(samples);
    text_add(text, "pool %s has leaked ", field_string(entry, "name"));
    phrase_count(text, entry, "leaked", "item", style);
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
    phrase_count(text, entry, "count", "item", style);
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
    phrase_peer(text, entry, style);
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
