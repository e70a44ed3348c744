#include "replay/measure/coverage.h"

#include <string.h>

#include "engine/base/memory.h"

/* An interval that spans more pieces than this is cut short, which bounds the memory. */
enum {
    MOST_PIECES = 1024
};

static void make_room(struct coverage *coverage)
{
    if (coverage->count == MOST_PIECES) {
        coverage->count /= 2;
        coverage->floor = coverage->pieces[coverage->count - 1].end;
        memcpy(coverage->pieces, coverage->pieces + coverage->count,
               coverage->count * sizeof(*coverage->pieces));
    } else if (coverage->count == coverage->capacity) {
        coverage->capacity = max_size(8, 2 * coverage->capacity);
        coverage->pieces =
            memory_resize(coverage->pieces, coverage->capacity, sizeof(*coverage->pieces));
    }
}

void coverage_add(struct coverage *coverage, uint64_t begin, uint64_t end)
{
    begin = max_size(begin, coverage->floor);
    if (begin >= end) {
        return;
    }
    while (coverage->count > 0 && coverage->pieces[coverage->count - 1].end >= begin) {
        struct coverage_piece last = coverage->pieces[--coverage->count];
        coverage->length -= last.end - last.begin;
        begin = min_size(begin, last.begin);
    }
    make_room(coverage);
    coverage->pieces[coverage->count++] = (struct coverage_piece){begin, end};
    coverage->length += end - begin;
}
