/* A libevent loop as the wire of an inbox. Only the thread that polls may touch `events`; another
 * thread leaves its work with a client, and calls inbox_nudge(). */
#ifndef HANGAR_RUNTIME_REACTOR_H
#define HANGAR_RUNTIME_REACTOR_H

#include "engine/base/inbox.h"
#include "engine/base/status.h"

struct reactor_client {
    struct list node;
    /* Runs before each turn of the loop. True if it posted an event, so the turn must not block. */
    bool (*prepare)(struct reactor_client *client, bool about_to_block);
};

struct reactor {
    struct inbox_wire wire;
    struct event_base *events;
    struct list clients;
    int wake_fd;
    struct event *wake;

    bool spins_on_memory; /* Set by a client that finds its events without a descriptor. */
    int standing_events;  /* Those of the first poll: listeners and doorbells. */
    int64_t last_tick_ns;
};

enum hangar_status reactor_init(struct reactor *reactor, struct hangar_error *error);
void reactor_fini(struct reactor *reactor);

/* Only while nothing polls. */
void reactor_add_client(struct reactor *reactor, struct reactor_client *client);

#endif
