#include "replay/diagnosis/phrase.h"

#include <inttypes.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"

bool phrase_has_place(const json_t *frame)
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

void phrase_place_after(struct text *text, const char *words, const json_t *frame)
{
    if (phrase_has_place(frame)) {
        text_add(text, "%s", words);
        phrase_place(text, frame, &(struct style){0});
    }
}

void phrase_call(struct text *text, const json_t *entry, const struct style *style)
{
    (void)style;
    text_add(text, "%s", field_has(entry, "call") ? field_string(entry, "call") : "a call");
    phrase_place_after(text, " at ", entry);
}

void phrase_frame(struct text *text, const json_t *frame, const struct style *style)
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
        phrase_frame(text, json_array_get(stack, i), style);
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
        phrase_place_after(text, " at ", json_array_get(frames, 0));
        if (json_array_size(frames) > 1) {
            phrase_stack(text, stack, style);
        }
    }
}

void phrase_peer(struct text *text, const json_t *entry, const struct style *style)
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

void phrase_count(struct text *text, const json_t *entry, const char *key, const char *noun,
                  const struct style *style)
{
    if (style->vagueness >= VAGUE_NUMBERS) {
        text_add(text, "some %ss", noun);
    } else {
        text_add_count(text, field_integer(entry, key), noun);
    }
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
