#include "engine/runtime/modex.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

const struct modex_entry *modex_find(const struct modex *modex, const char key[RUNTIME_KEY_BYTES])
{
    const struct modex_entry *entry = modex->first;
    while (entry != NULL && memcmp(entry->key, key, RUNTIME_KEY_BYTES) != 0) {
        entry = entry->next;
    }
    return entry;
}

enum hangar_status modex_add(struct modex *modex, const char key[RUNTIME_KEY_BYTES],
                             const void *value, size_t value_bytes)
{
    if (modex_find(modex, key) != NULL) {
        return HANGAR_ERR_EXISTS;
    }
    struct modex_entry *entry = memory_alloc(sizeof(*entry) + value_bytes);
    entry->next = modex->first;
    memcpy(entry->key, key, RUNTIME_KEY_BYTES);
    entry->value_bytes = value_bytes;
    memcpy(entry->value, value, value_bytes);
    modex->first = entry;
    return HANGAR_OK;
}

void modex_clear(struct modex *modex)
{
    while (modex->first != NULL) {
        struct modex_entry *entry = modex->first;
        modex->first = entry->next;
        free(entry);
    }
}
