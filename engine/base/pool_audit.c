/* An item has leaked if its owner went back without it, or if it is still out when a rank with no
 * work left closes its pool. Growth alone proves nothing: a backlog looks the same. */
#include "engine/base/pool_audit.h"

#include "engine/base/findings.h"
#include "engine/base/gate.h"
#include "engine/base/notes.h"

enum {
    ORIGIN_LIMIT = 16
};

static struct board_pool *record_of(struct pool *pool)
{
    if (pool->record == NULL) {
        const struct world_place *place = gate_place();
        pool->record = board_at(place->board, board_alloc(place->board, sizeof(*pool->record)));
        note_text(pool->record->name, sizeof(pool->record->name), pool->name);
        board_push(place->board, &board_rank(place->board, place->rank)->pools, pool->record);
    }
    return pool->record;
}

void pool_audit_growth(struct pool *pool)
{
    struct board_pool *record = record_of(pool);
    if (record->sample_count < BOARD_POOL_SAMPLES) {
        record->samples[record->sample_count].calls = gate_thread_record()->mpi_calls;
        record->samples[record->sample_count++].out = pool->out;
    }
    pool->next_sample = pool->out + pool->out / 2;
}

static void report(struct pool_tag *tag, const char *why)
{
    struct finding finding = {FINDING_LEAK, .in_engine = true, .stacks[0].label = "taken"};
    const void *frames[] = {tag->origin.taken_at, tag->origin.called_from};
    finding.stacks[0].thread = gate_thread_record()->id;
    finding_add_frames(&finding.stacks[0], frames, 2);
    finding_publish(&finding, "pool %s has leaked an item, which %s", tag->pool->name, why);
    tag->leaked = true;
    record_of(tag->pool)->leaked++;
}

void pool_audit_orphans(struct pool_tag *owner)
{
    list_for_each (node, &owner->dependants) {
        list_remove(node);
        report(container_of(node, struct pool_tag, owner_node), "outlived its owner");
    }
}

static bool has_work_left(const struct world_place *place)
{
    const struct board_rank *rank = board_rank(place->board, place->rank);
    bool left = rank->abandons_work || rank->backlog > 0;
    board_for_each (const struct board_link, link, place->board, rank->links) {
        left |= link->sent != link->completed || link->underway > 0 || link->broken;
    }
    return left;
}

void pool_audit_leftovers(struct pool *pool)
{
    if (has_work_left(gate_place())) {
        return;
    }
    struct pool_cursor cursor = {0};
    for (void *item = NULL; (item = pool_next_out(pool, &cursor)) != NULL;) {
        if (!pool_tag_of(item)->leaked) {
            report(pool_tag_of(item), "is still out at the end with no work left");
        }
    }
}

static bool same_origin(struct pool_origin a, struct pool_origin b)
{
    return a.taken_at == b.taken_at && a.called_from == b.called_from;
}

size_t pool_audit_commonest(const struct pool *pool, struct pool_origin *origin)
{
    struct pool_origin origins[ORIGIN_LIMIT];
    size_t counts[ORIGIN_LIMIT] = {0};
    size_t most = 0;
    struct pool_cursor cursor = {0};
    for (void *item = NULL; (item = pool_next_out(pool, &cursor)) != NULL;) {
        size_t i = 0;
        while (i < ORIGIN_LIMIT && counts[i] > 0 &&
               !same_origin(origins[i], pool_tag_of(item)->origin)) {
            i++;
        }
        if (i < ORIGIN_LIMIT) {
            origins[i] = pool_tag_of(item)->origin;
            if (++counts[i] > most) {
                most = counts[i];
                *origin = origins[i];
            }
        }
    }
    return most;
}
