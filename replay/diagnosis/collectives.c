/* Lays the members' logs of each communicator side by side, and reports the first difference. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/calls.h"
#include "engine/base/collective_log.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/scene.h"

#define NO_DIFFERENCE UINT64_MAX

struct member {
    const struct board *board;
    const struct collective_log *log;
    uint32_t rank;
};

/* The members of one communicator, in the order of their ranks. */
struct team {
    const struct member *members;
    size_t size;
};

/* NULL if it was never made or is no longer kept. The oldest may have been half overwritten. */
static const struct collective_entry *entry_of(const struct member *member, uint64_t ordinal)
{
    uint64_t count = member->log->count;
    if (ordinal >= count ||
        (ordinal >= COLLECTIVE_LOG_HALF && ordinal + COLLECTIVE_LOG_HALF <= count)) {
        return NULL;
    }
    const struct collective_entry *entries = board_at(member->board, member->log->entries);
    return &entries[collective_log_slot(ordinal)];
}

static bool makes_no_more(const struct member *member)
{
    return member->log->freed || board_rank(member->board, member->rank)->finalizing;
}

static uint64_t first_difference(const struct member *member, const struct member *longest)
{
    uint64_t count = member->log->count;
    for (uint64_t ordinal = 0; ordinal < count; ordinal++) {
        if (ordinal == COLLECTIVE_LOG_HALF && count > (uint64_t)2 * COLLECTIVE_LOG_HALF) {
            ordinal = count - COLLECTIVE_LOG_HALF;
        }
        const struct collective_entry *own = entry_of(member, ordinal);
        const struct collective_entry *other = entry_of(longest, ordinal);
        if (own != NULL && other != NULL && own->history != other->history) {
            return ordinal;
        }
    }
    return count < longest->log->count && makes_no_more(member) ? count : NO_DIFFERENCE;
}

/* ---- The finding. ---- */

static void add_call(struct text *text, const struct collective_entry *entry,
                     const struct collective_entry *other)
{
    const struct collective_terms *terms = &entry->terms;
    text_add(text, "%s", call_name(entry->call));
    if (entry->call != other->call) {
        return;
    }
    if (terms->root != other->terms.root) {
        text_add(text, " with root %d", terms->root);
    } else if (terms->bytes != other->terms.bytes) {
        text_add(text, " of ");
        text_add_count(text, terms->bytes, "byte");
    } else {
        const char *op = call_constant_name(terms->op);
        text_add(text, " with %s", op != NULL ? op : "an operation of its own");
    }
}

static void add_communicator(struct text *text, const struct member *member)
{
    bool predefined = strncmp(member->log->name, "MPI_COMM_", strlen("MPI_COMM_")) == 0;
    text_add(text, " on %s%.*s", predefined ? "" : "a communicator from ",
             (int)sizeof(member->log->name), member->log->name);
}

static void add_stack(struct board_finding *record, const struct member *member, uint64_t ordinal)
{
    const struct collective_entry *entry = entry_of(member, ordinal);
    struct finding_stack *stack = &record->finding.stacks[record->finding.stacks[0].label[0] != 0];
    if (entry != NULL) {
        *stack = (struct finding_stack){
            .thread = entry->thread, .call = entry->call, .site = entry->site};
        snprintf(stack->label, sizeof(stack->label), "rank %u", member->rank);
    }
}

static bool agreed_before(const struct member *a, const struct member *b, uint64_t ordinal)
{
    const struct collective_entry *own = entry_of(a, ordinal - 1);
    const struct collective_entry *other = entry_of(b, ordinal - 1);
    return ordinal == 0 || (own != NULL && other != NULL && own->history == other->history);
}

static void tell_difference(struct text *text, struct board_finding *record,
                            const struct member *odd, const struct member *usual, uint64_t ordinal)
{
    const struct collective_entry *own = entry_of(odd, ordinal);
    const struct collective_entry *other = entry_of(usual, ordinal);
    if (own == NULL) {
        text_add(text, "it skips collective %" PRIu64, ordinal + 1);
        add_communicator(text, odd);
        text_add(text, ", where rank %u calls %s", usual->rank,
                 other != NULL ? call_name(other->call) : "one");
    } else if (other == NULL || !agreed_before(odd, usual, ordinal)) {
        text_add(text, "its collectives");
        add_communicator(text, odd);
        text_add(text, " differ from rank %u's, somewhere after the first %d and before this one",
                 usual->rank, COLLECTIVE_LOG_HALF);
    } else {
        text_add(text, "its collective %" PRIu64, ordinal + 1);
        add_communicator(text, odd);
        text_add(text, " is ");
        add_call(text, own, other);
        text_add(text, ", where rank %u calls ", usual->rank);
        add_call(text, other, own);
    }
    record->thread = own != NULL ? own->thread : 0;
    add_stack(record, odd, ordinal);
    add_stack(record, usual, ordinal);
}

static void report(struct scene *scene, const struct member *odd, const struct member *usual,
                   uint64_t ordinal)
{
    struct board_finding record = {.ordinal = UINT32_MAX,
                                   .finding.kind = FINDING_COLLECTIVE_MISMATCH};
    struct text text = {0};
    tell_difference(&text, &record, odd, usual, ordinal);
    snprintf(record.text, sizeof(record.text), "%s", text_string(&text));
    text_clear(&text);
    scene_add_finding(scene, odd->rank, &record);
}

/* ---- Who is the odd one. ---- */

/* Counts the members that made the same call as `sample`, and gives the first. */
static size_t find_alike(const struct team *team, const struct member **sample, uint64_t ordinal)
{
    const struct collective_entry *wanted = entry_of(*sample, ordinal);
    size_t count = 0;
    for (size_t i = team->size; wanted != NULL && i-- > 0;) {
        const struct collective_entry *entry = entry_of(&team->members[i], ordinal);
        if (entry != NULL && entry->history == wanted->history) {
            *sample = &team->members[i];
            count++;
        }
    }
    return count;
}

static void report_minority(struct scene *scene, const struct team *team, const struct member *a,
                            const struct member *b, uint64_t ordinal)
{
    size_t like_a = find_alike(team, &a, ordinal);
    size_t like_b = find_alike(team, &b, ordinal);
    bool b_is_odd = like_b < like_a || (like_b == like_a && b->rank > a->rank);
    if (b_is_odd && like_b > 0) {
        report(scene, b, a, ordinal);
    } else {
        report(scene, a, b, ordinal);
    }
}

static void compare_team(struct scene *scene, const struct team *team)
{
    const struct member *longest = team->members;
    for (size_t i = 1; i < team->size; i++) {
        longest = team->members[i].log->count > longest->log->count ? &team->members[i] : longest;
    }
    const struct member *first = NULL;
    uint64_t earliest = NO_DIFFERENCE;
    for (size_t i = 0; i < team->size; i++) {
        uint64_t ordinal = first_difference(&team->members[i], longest);
        if (ordinal < earliest) {
            earliest = ordinal;
            first = &team->members[i];
        }
    }
    if (first != NULL) {
        report_minority(scene, team, first, longest, earliest);
    }
}

static int compare_communicators(const struct member *a, const struct member *b)
{
    if (a->log->key != b->log->key) {
        return a->log->key < b->log->key ? -1 : 1;
    }
    return (a->log->generation > b->log->generation) - (a->log->generation < b->log->generation);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = compare_communicators(a, b);
    return order != 0 ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

static struct member *list_members(const struct board *board, size_t *count)
{
    size_t capacity = 0;
    struct member *members = NULL;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        board_for_each (struct collective_log, log, board,
                        board_rank(board, rank)->collective_logs) {
            if (*count == capacity) {
                capacity = 2 * capacity + board->job.rank_count;
                members = memory_resize(members, capacity, sizeof(*members));
            }
            members[(*count)++] = (struct member){board, log, rank};
        }
    }
    return members;
}

void scene_compare_collectives(struct scene *scene)
{
    size_t count = 0;
    struct member *members = list_members(scene->board, &count);
    if (members == NULL) {
        return;
    }
    qsort(members, count, sizeof(*members), compare_members);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_communicators(&members[first], &members[end]) == 0) {
            end++;
        }
        compare_team(scene, &(struct team){members + first, end - first});
    }
    free(members);
}
