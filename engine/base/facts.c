#include "engine/base/facts.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/calls.h"
#include "engine/base/memory.h"

struct fact_type {
    const char *name;
    const char *fields[FACT_MAX_FIELDS];
    const char *(*symbol)(int64_t value); /* Names the first field, if it can. */
};

static const char *pick(const char *const *names, size_t count, int64_t index)
{
    return index >= 0 && (size_t)index < count ? names[index] : NULL;
}

static const char *header_symbol(int64_t value)
{
    static const char *const names[] = {"MATCH", "RNDV", "RGET", "ACK", NULL,
                                        "FRAG",  NULL,   "PUT",  "FIN"};
    return value < HEADER_MATCH ? NULL : pick(names, ARRAY_LENGTH(names), value - HEADER_MATCH);
}

static const char *transfer_symbol(int64_t value)
{
    static const char *const names[] = {"put", "get", "from-device", "to-device"};
    return pick(names, ARRAY_LENGTH(names), value);
}

static const char *connection_symbol(int64_t value)
{
    static const char *const names[] = {"closed", "connecting", "connected", "failed"};
    return pick(names, ARRAY_LENGTH(names), value);
}

static const char *call_symbol(int64_t value)
{
    return call_name((enum call_kind)value);
}

static const struct fact_type fact_types[FACT_KIND_COUNT] = {
    [FACT_SENT] = {"sent",
                   {"header", "peer", "comm", "tag", "sequence", "length", "offset"},
                   header_symbol},
    [FACT_ARRIVED] = {"arrived",
                      {"header", "peer", "comm", "tag", "sequence", "length", "offset"},
                      header_symbol},
    [FACT_MATCHED] = {"matched", {"receive", "source", "comm", "tag", "sequence", "length"}, NULL},
    [FACT_TRANSFER] = {"transfer", {"direction", "peer", "length", "offset"}, transfer_symbol},
    [FACT_CONNECTION] = {"connection", {"state", "peer", "attempt", "link"}, connection_symbol},
    [FACT_FENCE] = {"fence", {"ordinal", "ranks"}, NULL},
    [FACT_SYNC] = {"synchronised", {"call", "turn", "result"}, call_symbol},
    [FACT_CREDITS] = {"returned", {"peer", "queue", "credits", "acknowledgements"}, NULL},
};

void fact_format(enum fact_kind kind, const int64_t fields[FACT_MAX_FIELDS], char *text,
                 size_t capacity)
{
    const struct fact_type *type = &fact_types[kind];
    size_t used = (size_t)snprintf(text, capacity, "%s", type->name);
    for (size_t i = 0; i < FACT_MAX_FIELDS && type->fields[i] != NULL && used < capacity; i++) {
        const char *symbol = i == 0 && type->symbol != NULL ? type->symbol(fields[0]) : NULL;
        char number[24];
        snprintf(number, sizeof(number), "%" PRId64, fields[i]);
        used += (size_t)snprintf(text + used, capacity - used, " %s=%s", type->fields[i],
                                 symbol != NULL ? symbol : number);
    }
}

const char *fact_field_name(enum fact_kind kind, size_t field)
{
    const char *name = fact_types[kind].fields[field];
    return name != NULL ? name : "unused field";
}

const char *choice_name(enum choice_kind kind)
{
    static const char *const names[CHOICE_KIND_COUNT] = {
        [CHOICE_SENT_AT_ONCE] = "whether a send left at once",
        [CHOICE_REGISTERED] = "whether memory could be registered",
        [CHOICE_WORK_STATUS] = "how a work request ended",
        [CHOICE_QUEUE_RAN_LOW] = "whether a shared queue had run low",
        [CHOICE_LARGEST_TRANSFER] = "the largest transfer of a port",
        [CHOICE_LINK_COUNT] = "the number of links to a peer",
        [CHOICE_FAULT] = "whether a fault struck",
        [CHOICE_SOCKET_ERROR] = "why a connection ended",
        [CHOICE_LINK_WEIGHT] = "the weight of a link",
        [CHOICE_KEY_COLLECTED] = "whether a peer's key had been collected",
    };
    return names[kind];
}
