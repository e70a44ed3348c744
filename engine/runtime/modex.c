#include "engine/runtime/modex.h"

#include <string.h>

static _Atomic(board_ref) *keys_of(const struct board *board, uint32_t rank)
{
    return (_Atomic(board_ref) *)board_at(board, board->modex) + rank;
}

void modex_open(struct board *board)
{
    board->modex = board_alloc(board, board->job.rank_count * sizeof(board_ref));
}

const struct modex_entry *modex_find(const struct board *board, uint32_t rank,
                                     const char key[RUNTIME_KEY_BYTES])
{
    if (board->modex == 0 || rank >= board->job.rank_count) {
        return NULL;
    }
    board_for_each (const struct modex_entry, entry, board, *keys_of(board, rank)) {
        if (memcmp(entry->key, key, RUNTIME_KEY_BYTES) == 0) {
            return entry;
        }
    }
    return NULL;
}

enum hangar_status modex_add(struct board *board, uint32_t rank, const char key[RUNTIME_KEY_BYTES],
                             const void *value, size_t value_bytes)
{
    if (modex_find(board, rank, key) != NULL) {
        return HANGAR_ERR_EXISTS;
    }
    board_ref ref = board_alloc(board, sizeof(struct modex_entry) + value_bytes);
    struct modex_entry *entry = (struct modex_entry *)((char *)board + ref);
    memcpy(entry->key, key, RUNTIME_KEY_BYTES);
    entry->value_bytes = value_bytes;
    memcpy(entry->value, value, value_bytes);
    board_push(board, keys_of(board, rank), entry);
    return HANGAR_OK;
}
