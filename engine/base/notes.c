#include "engine/base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/pool_audit.h"
#include "engine/base/sites.h"

void note_text(char *field, size_t capacity, const char *text)
{
    size_t length = strnlen(text, capacity - 1);
    memcpy(field, text, length);
    field[length] = '\0';
}

static void publish(const struct world_place *place, const struct board_note *note)
{
    struct board_note *copy = board_at(place->board, board_alloc(place->board, sizeof(*copy)));
    *copy = *note;
    board_push(place->board, &board_rank(place->board, place->rank)->notes, copy);
}

void note_message(const struct world_place *place, enum board_note_kind kind,
                  const struct wait_operation *message)
{
    publish(place, &(struct board_note){.kind = kind, .message = *message});
}

static void add_origin(const struct world_place *place, struct board_note *note,
                       const struct pool *pool)
{
    struct pool_origin origin;
    note->alike = (int64_t)pool_audit_commonest(pool, &origin);
    if (note->alike > 0) {
        note->sites[0] = site_intern(place->board, (const char *)origin.taken_at - 1);
        note->sites[1] = site_intern(place->board, (const char *)origin.called_from - 1);
    }
}

void note_pool(const struct world_place *place, const struct pool *pool)
{
    if (pool->out > 0) {
        struct board_note note = {.kind = NOTE_POOL, .count = (int64_t)pool->out};
        note.limit = pool->limits.max > 0 ? pool->limits.max : -1;
        note_text(note.name, sizeof(note.name), pool->name);
        note_text(note.parameter, sizeof(note.parameter), pool->parameter);
        add_origin(place, &note, pool);
        publish(place, &note);
    }
}

void note_queue(const struct world_place *place, const char *name, size_t count)
{
    if (count > 0) {
        struct board_note note = {.kind = NOTE_QUEUE, .count = (int64_t)count, .limit = -1};
        note_text(note.name, sizeof(note.name), name);
        publish(place, &note);
    }
}

void note_stock(const struct world_place *place, struct board_stock stock, int64_t limit,
                int64_t out, const char *parameter, const char *setting)
{
    struct board_note note = {.kind = NOTE_STOCK, .stock = stock, .count = out, .limit = limit};
    note_text(note.name, sizeof(note.name), setting);
    note_text(note.parameter, sizeof(note.parameter), parameter);
    publish(place, &note);
}

void note_holding(const struct world_place *place, struct board_stock stock, int32_t holder,
                  int64_t count, const char *how, ...)
{
    if (count != 0) {
        struct board_note note = {
            .kind = NOTE_HOLDING, .stock = stock, .peer = holder, .count = count};
        va_list arguments;
        va_start(arguments, how);
        vsnprintf(note.text, sizeof(note.text), how, arguments);
        va_end(arguments);
        publish(place, &note);
    }
}

void note_shortage(const struct world_place *place, struct board_stock stock, int32_t peer,
                   int64_t count)
{
    if (count > 0) {
        publish(place, &(struct board_note){
                           .kind = NOTE_SHORTAGE, .stock = stock, .peer = peer, .count = count});
    }
}
