#include "replay/races/shadow.h"

#include <assert.h>
#include <stdlib.h>

#include "engine/base/memory.h"

enum {
    WORD_BYTES = 8
};

/* An access to some bytes of a word. It stays until a later one conflicts with all that it would.
 */
struct mark {
    struct mark *next;
    unsigned byte_mask;
    struct access access;
};

static size_t word_count(const struct shadow *shadow)
{
    return (shadow->bytes + WORD_BYTES - 1) / WORD_BYTES;
}

static bool came_before(const struct access *access, const struct vector *now)
{
    return access->epoch <= vector_at(now, access->slot);
}

static const struct access *find_conflict(const struct mark *mark, unsigned byte_mask,
                                          enum access_kind kind, const struct vector *now)
{
    for (; mark != NULL; mark = mark->next) {
        bool only_reads = kind == ACCESS_READ && mark->access.kind == ACCESS_READ;
        if ((mark->byte_mask & byte_mask) != 0 && !only_reads && !came_before(&mark->access, now)) {
            return &mark->access;
        }
    }
    return NULL;
}

static void add_mark(struct mark **word, unsigned byte_mask, const struct access *access,
                     const struct vector *now)
{
    struct mark *spare = NULL;
    for (struct mark **link = word; *link != NULL;) {
        struct mark *mark = *link;
        bool weaker = access->kind == ACCESS_WRITE || mark->access.kind == ACCESS_READ;
        if (weaker && came_before(&mark->access, now) && (mark->byte_mask &= ~byte_mask) == 0) {
            *link = mark->next;
            if (spare != NULL) {
                free(spare);
            }
            spare = mark;
        } else {
            link = &mark->next;
        }
    }
    struct mark *mark = spare != NULL ? spare : memory_alloc(sizeof(*mark));
    *mark = (struct mark){*word, byte_mask, *access};
    *word = mark;
}

static const struct access *add_range(struct shadow *shadow, size_t offset, size_t end,
                                      const struct access *access, const struct vector *now)
{
    if (shadow->words == NULL) {
        shadow->words = memory_zeroed(word_count(shadow), sizeof(void *));
    }
    while (offset < end) {
        size_t bytes = min_size(end - offset, WORD_BYTES - offset % WORD_BYTES);
        unsigned byte_mask = ((1U << bytes) - 1) << offset % WORD_BYTES;
        struct mark **word = &shadow->words[offset / WORD_BYTES];
        const struct access *other = find_conflict(*word, byte_mask, access->kind, now);
        if (other != NULL) {
            return other;
        }
        add_mark(word, byte_mask, access, now);
        offset += bytes;
    }
    return NULL;
}

static const struct access *add_free(struct shadow *shadow, const struct access *access,
                                     const struct vector *now)
{
    assert(shadow->freed == NULL); /* The allocator will not see this second free. */
    for (size_t i = 0; shadow->words != NULL && i < word_count(shadow); i++) {
        const struct access *other = find_conflict(shadow->words[i], ~0U, ACCESS_FREE, now);
        if (other != NULL) {
            return other;
        }
    }
    shadow_clear(shadow);
    shadow->freed = memory_copy(access, sizeof(*access));
    return NULL;
}

const struct access *shadow_add(struct shadow *shadow, size_t offset, size_t bytes,
                                const struct access *access, const struct vector *now)
{
    if (shadow->freed != NULL && !came_before(shadow->freed, now)) {
        return shadow->freed;
    }
    return access->kind == ACCESS_FREE
               ? add_free(shadow, access, now)
               : add_range(shadow, offset, min_size(offset + bytes, shadow->bytes), access, now);
}

void shadow_clear(struct shadow *shadow)
{
    for (size_t i = 0; shadow->words != NULL && i < word_count(shadow); i++) {
        while (shadow->words[i] != NULL) {
            struct mark *mark = shadow->words[i];
            shadow->words[i] = mark->next;
            free(mark);
        }
    }
    free((void *)shadow->words);
    free(shadow->freed);
    *shadow = (struct shadow){.bytes = shadow->bytes};
}
