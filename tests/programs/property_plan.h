/* A round of random traffic. Every rank draws the same one from the same seed. */
#ifndef HANGAR_TESTS_PROPERTY_PLAN_H
#define HANGAR_TESTS_PROPERTY_PLAN_H

#include <stdbool.h>
#include <stdint.h>

#include "mpi_check.h"

enum {
    MOST_MESSAGES = 48,
    TAGS = 3, /* Few, so that messages compete for receives. */
    COMMS = 2,
};

struct message {
    int comm, from, to, tag, bytes;
    unsigned seed;
    bool wild; /* Its receive has the round's wildcards. */
};

struct plan {
    struct message messages[MOST_MESSAGES];
    int count;
    bool any_source, any_tag;
    bool senders_block; /* Otherwise receivers may. If both did, the round could deadlock. */
    int most_bytes;
};

static inline int draw(uint64_t *state, int choices)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (unsigned)choices);
}

/* Of every magnitude, and often just beside a power of two or an eager limit. */
static inline int draw_bytes(uint64_t *state, int most_bytes)
{
    static const int limits[] = {0, 968, 4040, 12232, 32768, 65480, 131072};
    int bytes = draw(state, 3) == 0 ? limits[draw(state, LENGTH(limits))] + draw(state, 3) - 1
                                    : draw(state, 2 << draw(state, 19));
    return bytes < 0 ? 0 : bytes % (most_bytes + 1);
}

static inline void draw_plan(struct plan *plan, uint64_t *state, int most_bytes)
{
    *plan = (struct plan){.count = 1 + draw(state, MOST_MESSAGES)};
    plan->any_source = draw(state, 2);
    plan->any_tag = draw(state, 2);
    plan->senders_block = draw(state, 2);
    int receivers = 1 + draw(state, size);
    for (struct message *message = plan->messages; message < plan->messages + plan->count;
         message++) {
        message->comm = draw(state, COMMS);
        message->from = draw(state, size);
        message->to = draw(state, receivers);
        message->tag = draw(state, TAGS);
        message->bytes = draw_bytes(state, most_bytes);
        message->seed = (unsigned)draw(state, INT32_MAX);
        message->wild = draw(state, 2);
        plan->most_bytes = message->bytes > plan->most_bytes ? message->bytes : plan->most_bytes;
    }
}

#endif
