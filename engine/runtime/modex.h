/* The keys that ranks have published. The server keeps them on its board, so the ranks that share
 * that board can read a key without asking, once a fence has told them that it is there. */
#ifndef HANGAR_RUNTIME_MODEX_H
#define HANGAR_RUNTIME_MODEX_H

#include "engine/base/board.h"
#include "engine/runtime/protocol.h"

struct modex_entry {
    board_ref next;
    char key[RUNTIME_KEY_BYTES];
    size_t value_bytes;
    uint8_t value[];
};

/* For the server. A key is never overwritten: HANGAR_ERR_EXISTS. */
void modex_open(struct board *board);
enum hangar_status modex_add(struct board *board, uint32_t rank, const char key[RUNTIME_KEY_BYTES],
                             const void *value, size_t value_bytes);

/* NULL too on a board that is not the server's. */
const struct modex_entry *modex_find(const struct board *board, uint32_t rank,
                                     const char key[RUNTIME_KEY_BYTES]);

#endif
