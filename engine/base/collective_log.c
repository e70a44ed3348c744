#include "engine/base/collective_log.h"

#include <stdatomic.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/map.h"
#include "engine/base/meter.h"
#include "engine/base/notes.h"

enum {
    LOGS_PER_RANK = 4096, /* The board frees nothing. */
    FIRST_CAPACITY = 4
};

static uint64_t key_of(uint16_t context, const int32_t *world_ranks, int32_t size)
{
    uint64_t key = hash_mix(hash_mix(0, context), (uint64_t)size);
    for (int32_t i = 0; world_ranks != NULL && i < size; i++) {
        if (world_ranks[i] != i) {
            key = hash_mix(key, (uint64_t)i << 32 | (uint32_t)world_ranks[i]);
        }
    }
    return key;
}

struct collective_log *collective_log_open(uint16_t context, const int32_t *world_ranks,
                                           int32_t size, const char *name)
{
    struct board *board = gate_place()->board;
    struct board_rank *rank = board_rank(board, gate_place()->rank);
    if (size == 1 || rank->collective_log_count++ >= LOGS_PER_RANK) {
        return NULL;
    }
    struct collective_log *log = board_at(board, board_alloc(board, sizeof(*log)));
    log->key = key_of(context, world_ranks, size);
    note_text(log->name, sizeof(log->name), name);
    board_for_each (const struct collective_log, older, board, rank->collective_logs) {
        if (older->key == log->key) {
            log->generation = older->generation + 1;
            break;
        }
    }
    board_push(board, &rank->collective_logs, log);
    METERED(meter_joined(log->key, world_ranks, size));
    return log;
}

void collective_log_close(struct collective_log *log)
{
    if (log != NULL) {
        log->freed = true;
    }
}

static void grow(struct board *board, struct collective_log *log)
{
    uint32_t capacity = log->capacity == 0 ? FIRST_CAPACITY : 2 * log->capacity;
    board_ref entries = board_alloc(board, capacity * sizeof(struct collective_entry));
    memcpy((char *)board + entries, (char *)board + log->entries,
           log->capacity * sizeof(struct collective_entry));
    log->entries = entries;
    log->capacity = capacity;
}

void collective_log_add(struct collective_log *log, struct collective_terms terms)
{
    if (log == NULL) {
        return;
    }
    struct board *board = gate_place()->board;
    const struct board_thread *thread = gate_thread_record();
    uint64_t count = log->count;
    if (collective_log_slot(count) == log->capacity) {
        grow(board, log);
    }
    struct collective_entry *entries = (struct collective_entry *)((char *)board + log->entries);
    uint64_t history = count > 0 ? entries[collective_log_slot(count - 1)].history : 0;
    history = hash_mix(hash_mix(history, thread->call), (uint64_t)terms.bytes);
    history = hash_mix(history, (uint64_t)(uint32_t)terms.root << 32 | (uint32_t)terms.op);
    entries[collective_log_slot(count)] =
        (struct collective_entry){history, terms, thread->call, thread->site, thread->id};
    atomic_store_explicit(&log->count, count + 1, memory_order_release);
    METERED(meter_collective(log->key, terms.root));
}
