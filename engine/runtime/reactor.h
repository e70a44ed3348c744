/* A loop over descriptors as the wire of an inbox. While `events` has nothing of anybody else's, a
 * turn is one poll() of the watches, which costs much less than a turn of libevent. Only the thread
 * that polls may touch `events`; another thread leaves its work with a client, and calls
 * inbox_nudge().
 */
#ifndef HANGAR_RUNTIME_REACTOR_H
#define HANGAR_RUNTIME_REACTOR_H

#include "engine/base/inbox.h"
#include "engine/base/status.h"

enum {
    REACTOR_MAX_WATCHES = 4
};

struct reactor_client {
    struct list node;
    /* Runs before each turn of the loop. True if it posted an event, so the turn must not block. */
    bool (*prepare)(struct reactor_client *client, bool about_to_block);
};

struct reactor_watch {
    int fd;
    void (*on_readable)(int fd, void *argument);
    void *argument;
    struct event *event; /* Once libevent has had a turn. */
};

struct reactor {
    struct inbox_wire wire;
    struct event_base *events; /* NULL in a plain reactor. */
    struct list clients;
    int wake_fd;
    int watch_count, watches_in_events;
    int64_t block_limit_ns; /* Of the next turn; negative for none. */
    struct event *alarm;

    bool spins_on_memory; /* Set by a client that finds its events without a descriptor. */
    int standing_events;  /* Those of the first poll: listeners and doorbells. */
    int64_t last_tick_ns;

    struct reactor_watch watches[REACTOR_MAX_WATCHES];
};

enum hangar_status reactor_init(struct reactor *reactor, struct hangar_error *error);
enum hangar_status reactor_init_plain(struct reactor *reactor, struct hangar_error *error);
void reactor_fini(struct reactor *reactor);

/* These three only while nothing polls. The last ends every watch that has the argument. */
void reactor_add_client(struct reactor *reactor, struct reactor_client *client);
void reactor_watch(struct reactor *reactor, int fd, void (*on_readable)(int, void *),
                   void *argument);
void reactor_unwatch(struct reactor *reactor, const void *argument);

/* For the thread that polls: the next turn blocks for no longer than this. */
void reactor_limit_block(struct reactor *reactor, int64_t ns);

#endif
