/* The ranges that a cache can find again, in order of address and never overlapping, and the one
 * place where a process says that memory has gone. The cache's lock guards an index; forgetting
 * takes no such lock, since it runs inside free(), and only marks entries as stale. */
#ifndef HANGAR_RCACHE_INDEX_H
#define HANGAR_RCACHE_INDEX_H

#include "engine/rcache/rcache.h"

struct rcache_index {
    struct rcache_index *next;
    struct rcache_entry **entries;
    size_t count, capacity;
    _Atomic(bool) has_stale;
};

void rcache_index_open(struct rcache_index *index);
void rcache_index_close(struct rcache_index *index);

/* The lowest entry that overlaps the range, or NULL. */
struct rcache_entry *rcache_index_find(const struct rcache_index *index, uintptr_t start,
                                       uintptr_t end);
void rcache_index_add(struct rcache_index *index, struct rcache_entry *entry);
void rcache_index_remove(struct rcache_index *index, struct rcache_entry *entry);

/* ---- For whatever sees memory go. ---- */

/* False while there is nothing to forget, so that the size of a block need not be found. */
bool rcache_is_watching(void);
void rcache_forget(const void *base, size_t bytes);

/* Whether the process's free() calls rcache_forget(). One that the program defines does not. */
bool rcache_sees_frees(void);

#endif
