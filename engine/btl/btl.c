#include "engine/btl/btl.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/base/notes.h"
#include "engine/base/verbose.h"

void btl_endpoint_init(struct btl_endpoint *endpoint, struct btl *btl, int32_t peer)
{
    const struct world_place *place = &btl->context->place;
    struct board_link *link = board_at(place->board, board_alloc(place->board, sizeof(*link)));
    link->peer = peer;
    note_text(link->transport, sizeof(link->transport), btl->name);
    board_push(place->board, &board_rank(place->board, place->rank)->links, link);
    *endpoint = (struct btl_endpoint){btl, peer, link};
}

void btl_endpoint_describe(struct btl_endpoint *endpoint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(endpoint->link->state, sizeof(endpoint->link->state), format, arguments);
    va_end(arguments);
    verbose_log(VERBOSE_BTL, VERBOSE_EVENTS, "%s to rank %d: %s", endpoint->btl->name,
                endpoint->peer, endpoint->link->state);
}
