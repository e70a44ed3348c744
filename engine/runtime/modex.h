/* One rank's published keys. All zeroes is an empty set. */
#ifndef HANGAR_RUNTIME_MODEX_H
#define HANGAR_RUNTIME_MODEX_H

#include "engine/base/status.h"
#include "engine/runtime/protocol.h"

struct modex_entry {
    struct modex_entry *next;
    char key[RUNTIME_KEY_BYTES];
    size_t value_bytes;
    uint8_t value[];
};

struct modex {
    struct modex_entry *first;
};

/* A key is never overwritten: HANGAR_ERR_EXISTS. */
enum hangar_status modex_add(struct modex *modex, const char key[RUNTIME_KEY_BYTES],
                             const void *value, size_t value_bytes);
const struct modex_entry *modex_find(const struct modex *modex, const char key[RUNTIME_KEY_BYTES]);
void modex_clear(struct modex *modex);

#endif
