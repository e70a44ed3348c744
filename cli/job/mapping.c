#include "cli/job/mapping.h"

#include <ctype.h>
#include <string.h>

#include "cli/support/report.h"
#include "cli/support/words.h"
#include "engine/base/memory.h"
#include "traces/format.h"

#define CORE_OBJECTS "slot,hwthread,core,l1cache,l2cache"
#define SOCKET_OBJECTS "l3cache,socket,package,numa,board"
#define OBJECTS "node," CORE_OBJECTS "," SOCKET_OBJECTS
#define BINDING_MODIFIERS "hwtcpus,corecpus,nolocal,ordered,inherit,noinherit,display,fill"

struct policy_text {
    struct mapping *mapping;
    const char *flag, *text;
    struct words words; /* In lower case. */
};

static struct policy_text split_policy(struct mapping *mapping, const char *flag, const char *text)
{
    struct policy_text policy = {mapping, flag, text, {0}};
    words_append_split(&policy.words, text, ":, ");
    for (size_t i = 0; i < policy.words.count; i++) {
        for (char *c = policy.words.items[i]; *c != '\0'; c++) {
            *c = (char)tolower((unsigned char)*c);
        }
    }
    return policy;
}

static const char *word_at(const struct policy_text *policy, size_t index)
{
    return index < policy->words.count ? policy->words.items[index] : "";
}

static bool refuse_word(const struct policy_text *policy, const char *word, const char *choices)
{
    struct words names = {0};
    words_append_split(&names, choices, ",");
    const char *nearest = words_nearest(names, word);
    if (nearest != NULL) {
        report_notice("%s %s: '%s' is unknown; did you mean %s?", policy->flag, policy->text, word,
                      nearest);
    } else {
        report_notice("%s %s: '%s' is not one of %s", policy->flag, policy->text, word, choices);
    }
    words_free(&names);
    return false;
}

static bool take_count(const struct policy_text *policy, const char *word, uint32_t *field)
{
    uint64_t count = 0;
    if (!parse_count(word, 1, TRACE_MAX_RANKS, &count)) {
        return report_refusal("%s %s: '%s' is not a number from 1 to %d", policy->flag,
                              policy->text, word, TRACE_MAX_RANKS);
    }
    *field = (uint32_t)count;
    return true;
}

static bool take_pattern(const struct policy_text *policy)
{
    struct mapping *mapping = policy->mapping;
    const char *object = word_at(policy, 2);
    mapping->policy = list_has(CORE_OBJECTS, object) ? MAP_PER_CORE : MAP_PER_NODE;
    mapping->counts_sockets = list_has(SOCKET_OBJECTS, object);
    return take_count(policy, word_at(policy, 1), &mapping->per_object) &&
           (list_has(OBJECTS, object) || refuse_word(policy, object, OBJECTS));
}

static bool take_modifier(const struct policy_text *policy, const char *word)
{
    struct mapping *mapping = policy->mapping;
    if (after_prefix(word, "pe=") != NULL) {
        return take_count(policy, after_prefix(word, "pe="), &mapping->cores_per_rank);
    }
    if (strcmp(word, "span") == 0) {
        bool spans = mapping->policy == MAP_FILL && strcmp(word_at(policy, 0), "slot") != 0;
        mapping->policy = spans ? MAP_SPAN : mapping->policy;
    } else if (list_has("oversubscribe,nooversubscribe", word)) {
        mapping->within_slots = word[0] == 'n';
    } else if (!list_has(BINDING_MODIFIERS, word)) {
        return refuse_word(policy, word, "pe=N,span,oversubscribe,nooversubscribe");
    }
    return true;
}

bool mapping_parse(struct mapping *mapping, const char *flag, const char *text)
{
    struct policy_text policy = split_policy(mapping, flag, text);
    const char *object = word_at(&policy, 0);
    size_t next = text[0] == ':' ? 0 : 1;
    bool good = true;
    if (strcmp(object, "ppr") == 0) {
        good = take_pattern(&policy);
        next = 3;
    } else if (next > 0) {
        mapping->policy = strcmp(object, "node") == 0 ? MAP_BY_NODE : MAP_FILL;
        mapping->per_object = 0;
        mapping->counts_sockets = false;
        good = list_has(OBJECTS, object) || refuse_word(&policy, object, "ppr," OBJECTS);
    }
    for (; good && next < policy.words.count; next++) {
        good = take_modifier(&policy, word_at(&policy, next));
    }
    words_free(&policy.words);
    return good;
}

bool mapping_parse_ranking(struct mapping *mapping, const char *flag, const char *text)
{
    struct policy_text policy = split_policy(mapping, flag, text);
    const char *object = word_at(&policy, 0);
    bool across = list_has("node,span", object) || strcmp(word_at(&policy, 1), "span") == 0;
    mapping->ranking = across ? RANK_BY_NODE : RANK_BY_SLOT;
    bool good = list_has(OBJECTS ",span,fill", object) || refuse_word(&policy, object, OBJECTS);
    words_free(&policy.words);
    return good;
}

/* Each host takes up to `turn` ranks at a time. Returns the ranks that found no place. */
static uint32_t deal(struct mapping_share *shares, size_t share_count, uint32_t left, uint32_t turn,
                     bool to_limit)
{
    for (uint32_t before = 0; left > 0 && left != before;) {
        before = left;
        for (struct mapping_share *share = shares; share < shares + share_count; share++) {
            uint32_t space = (to_limit ? share->limit : share->room) - share->ranks;
            uint32_t taken = (uint32_t)min_size(min_size(space, turn), left);
            share->ranks += taken;
            left -= taken;
        }
    }
    return left;
}

static void count_ranks(enum mapping_policy policy, struct mapping_share *shares,
                        size_t share_count, uint32_t rank_count)
{
    bool round_robin = policy == MAP_BY_NODE || policy == MAP_SPAN;
    uint32_t left = deal(shares, share_count, rank_count, round_robin ? 1 : UINT32_MAX, false);
    if (left > 0 && policy == MAP_BY_NODE) { /* Slots that do not suffice are disregarded. */
        for (size_t i = 0; i < share_count; i++) {
            shares[i].ranks = 0;
        }
        left = rank_count;
    }
    deal(shares, share_count, left, 1, true);
}

void mapping_assign(const struct mapping *mapping, struct mapping_share *shares, size_t share_count,
                    uint32_t *assigned, uint32_t rank_count)
{
    count_ranks(mapping->policy, shares, share_count, rank_count);
    bool alternates = mapping->ranking == RANK_AS_MAPPED ? mapping->policy == MAP_BY_NODE
                                                         : mapping->ranking == RANK_BY_NODE;
    for (uint32_t rank = 0, index = 0; rank < rank_count; index = (index + 1) % share_count) {
        for (size_t turn = alternates ? 1 : rank_count; turn > 0 && shares[index].ranks > 0;
             turn--) {
            shares[index].ranks--;
            assigned[rank++] = index;
        }
    }
}
