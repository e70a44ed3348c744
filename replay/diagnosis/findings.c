/* The result's `findings`, in an order that depends on no timing: by kind, rank and thread. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/calls.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/scene.h"

static const char *const kind_names[FINDING_KIND_COUNT] = {
    [FINDING_RACE] = "race",
    [FINDING_USE_AFTER_TEARDOWN] = "use-after-teardown",
    [FINDING_UNHELD_UNLOCK] = "unheld-unlock",
    [FINDING_LOCK_LEFT_HELD] = "lock-left-held",
    [FINDING_LOCK_ORDER] = "lock-order",
    [FINDING_RECURSION] = "recursion",
    [FINDING_LEAK] = "leak",
    [FINDING_COLLECTIVE_MISMATCH] = "collective-mismatch",
    [FINDING_UNRECEIVED_MESSAGE] = "unreceived-message",
    [FINDING_UNFINISHED_REQUEST] = "unfinished-request",
};

static json_t *describe_stack(struct scene *scene, uint32_t rank,
                              const struct board_finding *record, size_t index)
{
    const struct finding_stack *stack = &record->finding.stacks[index];
    json_t *entry = json_object();
    field_set_bytes(entry, "label", stack->label, sizeof(stack->label));
    field_set_integer(entry, "thread", stack->thread);
    field_set_string(entry, "call", call_name(stack->call));
    json_object_set_new(entry, "stack", stacks_of_finding(&scene->stacks, rank, record, index));
    return entry;
}

void scene_add_finding(struct scene *scene, uint32_t rank, const struct board_finding *record)
{
    json_t *entry = json_object();
    field_set_string(entry, "kind", kind_names[record->finding.kind % FINDING_KIND_COUNT]);
    field_set_integer(entry, "rank", rank);
    field_set_integer(entry, "thread", record->thread);
    field_set_bytes(entry, "text", record->text, sizeof(record->text));
    for (size_t i = 0; i < FINDING_STACKS && record->finding.stacks[i].label[0] != '\0'; i++) {
        json_t *stack = describe_stack(scene, rank, record, i);
        if (i == 0) {
            json_object_update(entry, json_array_get(json_object_get(stack, "stack"), 0));
        }
        field_append(entry, "stacks", stack);
    }
    field_append(scene->result, "findings", entry);
}

static int compare_findings(const void *left, const void *right)
{
    const struct board_finding *a = *(const struct board_finding *const *)left;
    const struct board_finding *b = *(const struct board_finding *const *)right;
    if (a->thread != b->thread) {
        return a->thread < b->thread ? -1 : 1;
    }
    return (a->ordinal > b->ordinal) - (a->ordinal < b->ordinal);
}

static bool repeats_earlier(const struct board_finding *const *records, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (records[i]->identity == records[index]->identity) {
            return true;
        }
    }
    return false;
}

static void add_published(struct scene *scene, uint32_t rank, enum finding_kind kind)
{
    board_ref first = board_rank(scene->board, rank)->findings;
    size_t count = 0;
    board_for_each (struct board_finding, record, scene->board, first) {
        count++;
    }
    const struct board_finding **records = memory_zeroed(count + 1, sizeof(void *));
    count = 0;
    board_for_each (struct board_finding, record, scene->board, first) {
        if (record->finding.kind == kind) {
            records[count++] = record;
        }
    }
    qsort((void *)records, count, sizeof(void *), compare_findings);
    for (size_t i = 0; i < count; i++) {
        if (!repeats_earlier(records, i)) {
            scene_add_finding(scene, rank, records[i]);
        }
    }
    free((void *)records);
}

/* A rank reports what has reached it. Only the counts show what was still on its way. */
static void add_messages_due(struct scene *scene)
{
    const struct board *board = scene->board;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        if (board_rank(board, rank)->phase != PHASE_FINALIZED) {
            return;
        }
    }
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        unsigned due = board_rank(board, rank)->messages_due;
        if (due != 0) {
            struct board_finding record = {.finding.kind = FINDING_UNRECEIVED_MESSAGE};
            snprintf(record.text, sizeof(record.text),
                     "%u message%s to it had not even arrived when it finalized", due,
                     due == 1 ? "" : "s");
            scene_add_finding(scene, rank, &record);
        }
    }
}

static void add_leaking_pool(struct scene *scene, uint32_t rank, const struct board_pool *pool)
{
    json_t *entry = json_object();
    field_set_integer(entry, "rank", rank);
    field_set_bytes(entry, "name", pool->name, sizeof(pool->name));
    field_set_integer(entry, "leaked", (int64_t)pool->leaked);
    for (size_t i = 0; i < min_size(pool->sample_count, BOARD_POOL_SAMPLES); i++) {
        field_append(entry, "samples",
                     json_pack("{sIsI}", "calls", (json_int_t)pool->samples[i].calls, "out",
                               (json_int_t)pool->samples[i].out));
    }
    field_append(scene->result, "leaking_pools", entry);
}

static void add_measures(struct scene *scene)
{
    const struct board *board = scene->board;
    size_t deepest_bytes = 0;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
            deepest_bytes = max_size(deepest_bytes, thread->engine_stack_bytes);
        }
        board_for_each (struct board_pool, pool, board, board_rank(board, rank)->pools) {
            if (pool->leaked > 0) {
                add_leaking_pool(scene, rank, pool);
            }
        }
    }
    field_set_integer(scene->result, "engine_stack_bytes", (int64_t)deepest_bytes);
}

void scene_add_findings(struct scene *scene)
{
    add_measures(scene);
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        for (uint32_t rank = 0; rank < scene->board->job.rank_count; rank++) {
            add_published(scene, rank, kind);
        }
        if (kind == FINDING_COLLECTIVE_MISMATCH) {
            scene_compare_collectives(scene);
        } else if (kind == FINDING_UNRECEIVED_MESSAGE) {
            add_messages_due(scene);
        }
    }
}
