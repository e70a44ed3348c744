#include "replay/diagnosis/fold.h"

#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"

enum {
    LEAST_RELATIVE_GROUP = 3
};

struct wordings {
    struct text by_rule[PEER_RULE_COUNT];
};

static const char *commonest(const struct wordings *wordings, json_t *const counts[PEER_RULE_COUNT])
{
    const char *best = text_string(&wordings->by_rule[PEER_ABSOLUTE]);
    int64_t best_count = field_integer(counts[PEER_ABSOLUTE], best);
    for (size_t rule = PEER_ABSOLUTE + 1; rule < PEER_RULE_COUNT; rule++) {
        const char *wording = text_string(&wordings->by_rule[rule]);
        int64_t count = field_integer(counts[rule], wording);
        if (count > best_count && count >= LEAST_RELATIVE_GROUP) {
            best = wording;
            best_count = count;
        }
    }
    return best;
}

static void join_group(json_t *groups, const char *wording, int64_t rank)
{
    const json_t *ranks = json_object_get(groups, wording);
    const json_t *last = json_array_get(ranks, json_array_size(ranks) - 1);
    if (wording[0] != '\0' && (last == NULL || json_integer_value(last) != rank)) {
        field_append(groups, wording, json_integer(rank));
    }
}

static json_t *fold_exactly(const json_t *entries, phrase_fn *phrase, struct style style)
{
    size_t count = json_array_size(entries);
    struct wordings *wordings = memory_zeroed(count + 1, sizeof(*wordings));
    json_t *counts[PEER_RULE_COUNT];
    for (size_t rule = 0; rule < PEER_RULE_COUNT; rule++) {
        counts[rule] = json_object();
        for (size_t i = 0; i < count; i++) {
            style.rule = (enum peer_rule)rule;
            style.rank = field_integer(json_array_get(entries, i), "rank");
            phrase(&wordings[i].by_rule[rule], json_array_get(entries, i), &style);
            const char *wording = text_string(&wordings[i].by_rule[rule]);
            field_set_integer(counts[rule], wording, field_integer(counts[rule], wording) + 1);
        }
    }
    json_t *groups = json_object();
    for (size_t i = 0; i < count; i++) {
        join_group(groups, commonest(&wordings[i], counts),
                   field_integer(json_array_get(entries, i), "rank"));
    }
    for (size_t rule = 0; rule < PEER_RULE_COUNT; rule++) {
        json_decref(counts[rule]);
        for (size_t i = 0; i < count; i++) {
            text_clear(&wordings[i].by_rule[rule]);
        }
    }
    free(wordings);
    return groups;
}

json_t *fold_entries(const json_t *entries, phrase_fn *phrase, struct style style, size_t wanted)
{
    static const enum vagueness steps[] = {VAGUE_NUMBERS, VAGUE_PEERS};
    json_t *groups = fold_exactly(entries, phrase, style);
    for (size_t i = 0; i < ARRAY_LENGTH(steps) && json_object_size(groups) > wanted; i++) {
        style.vagueness = steps[i];
        json_t *vaguer = fold_exactly(entries, phrase, style);
        if (json_object_size(vaguer) <= wanted) {
            json_decref(groups);
            return vaguer;
        }
        json_decref(vaguer);
    }
    return groups;
}
