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

/* Copies as much of `text` as fits, and ends it. */
void note_text(char *field, size_t capacity, const char *text);

#endif
