/* What a rank says about itself when it is inspected. All are safe in a signal handler. */
#ifndef HANGAR_BASE_NOTES_H
#define HANGAR_BASE_NOTES_H

#include "engine/base/pool.h"
#include "engine/base/world.h"

void note_message(const struct world_place *place, enum board_note_kind kind,
                  const struct wait_operation *message);

/* These two say nothing of an idle pool or an empty queue. */
void note_pool(const struct world_place *place, const struct pool *pool);
void note_queue(const struct world_place *place, const char *name, size_t count);

/* `limit` is -1 if unknown, and `out` 0 if it is just the sum of the holdings. */
void note_stock(const struct world_place *place, struct board_stock stock, int64_t limit,
                int64_t out, const char *parameter, const char *setting);

/* These two say nothing of a count of 0. `how` continues "rank 1 holds 7 ...". */
__attribute__((format(printf, 5, 6))) void note_holding(const struct world_place *place,
                                                        struct board_stock stock, int32_t holder,
                                                        int64_t count, const char *how, ...);
void note_shortage(const struct world_place *place, struct board_stock stock, int32_t peer,
                   int64_t count);

/* Copies as much of `text` as fits, and ends it. */
void note_text(char *field, size_t capacity, const char *text);

#endif
