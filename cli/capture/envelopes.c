#include "cli/capture/envelopes.h"

#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/text.h"

enum {
    MOST_NAMED = 16
};

void envelopes_describe(const struct thread_log *log, json_t *entry)
{
    const struct capture_envelope *awaited = &log->head.awaited;
    if (!thread_log_waits(log) || !awaited->known) {
        return;
    }
    struct text text = {0};
    text_add(&text, "a message %s rank %d", awaited->sends ? "to" : "from", awaited->peer);
    field_set_string(entry, "direction", awaited->sends ? "send" : "receive");
    field_set_integer(entry, "peer", awaited->peer);
    if (awaited->tag >= 0) {
        text_add(&text, ", tag %d", awaited->tag);
        field_set_integer(entry, "tag", awaited->tag);
    }
    json_object_set_new(entry, "object", text_take(&text));
}

struct node {
    struct capture_envelope awaited;
    uint32_t callers;
    uint32_t walk; /* Which search has passed here, from 1. */
};

/* A send and its receive are a slow transfer, and not a circle. */
static bool leads_on(const struct node *nodes, uint32_t rank_count, uint32_t rank)
{
    const struct capture_envelope *own = &nodes[rank].awaited;
    if (nodes[rank].callers != 1 || !own->known || (uint32_t)own->peer >= rank_count) {
        return false;
    }
    const struct capture_envelope *other = &nodes[own->peer].awaited;
    return !other->known || (uint32_t)other->peer != rank || other->sends == own->sends ||
           (other->tag != own->tag && other->tag >= 0 && own->tag >= 0);
}

static json_t *phrase_cycle(const struct node *nodes, uint32_t start)
{
    struct text text = {0};
    uint32_t rank = start, count = 0;
    text_add(&text, "By their last calls, ranks wait in a circle:");
    do {
        if (count++ < MOST_NAMED) {
            text_add(&text, " %u ->", rank);
        }
        rank = (uint32_t)nodes[rank].awaited.peer;
    } while (rank != start);
    text_add(&text, "%s %u.", count > MOST_NAMED ? " ... ->" : "", start);
    return text_take(&text);
}

json_t *envelopes_find_cycle(const struct capture_logs *logs)
{
    struct node *nodes = memory_zeroed(logs->rank_count, sizeof(*nodes));
    for (const struct thread_log *log = logs->threads; log < logs->threads + logs->count; log++) {
        if (log->head.state == CAPTURE_INSIDE && log->head.lost_errno == 0) {
            nodes[log->rank].awaited = log->head.awaited;
            nodes[log->rank].callers++;
        }
    }
    json_t *sentence = NULL;
    for (uint32_t first = 0; sentence == NULL && first < logs->rank_count; first++) {
        uint32_t rank = first;
        while (nodes[rank].walk == 0 && leads_on(nodes, logs->rank_count, rank)) {
            nodes[rank].walk = first + 1;
            rank = (uint32_t)nodes[rank].awaited.peer;
        }
        sentence = nodes[rank].walk == first + 1 ? phrase_cycle(nodes, rank) : NULL;
    }
    free(nodes);
    return sentence;
}
