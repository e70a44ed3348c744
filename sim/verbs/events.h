/* Queues of events behind a descriptor: completion channels, asynchronous events and the
 * connection manager's channels. An event that has been taken must be acknowledged before the
 * object that it is about can be destroyed. */
#ifndef HANGAR_SIM_VERBS_EVENTS_H
#define HANGAR_SIM_VERBS_EVENTS_H

#include "sim/io/file.h"

/* Part of whatever events are about. */
struct sim_event_source {
    struct sim_event *oldest, *newest; /* Of those that have not been taken, all in one queue. */
    uint32_t unacknowledged;
};

/* The first member of a block from the heap. */
struct sim_event {
    struct list node;
    struct sim_event_source *source;
    struct sim_event *next_of_source;
};

struct sim_event_queue {
    struct sim_file file;
    int fd;
    struct list events;
    void (*describe)(const void *owner, char *text, size_t capacity);
    const void *owner; /* NULL once it has let go. */
};

/* Opens a descriptor in the calling process. `describe` follows the name of a call that waits. */
struct sim_event_queue *sim_events_open(void (*describe)(const void *, char *, size_t),
                                        const void *owner);

/* The owner lets go. The descriptor is closed too, unless its process has ended. */
void sim_events_close(struct sim_event_queue *queue);

/* Takes over the event. May be called from a timer. */
void sim_events_post(struct sim_event_queue *queue, struct sim_event *event);

/* Waits unless the descriptor says not to; then NULL, with errno set. The caller frees it. */
struct sim_event *sim_events_take(struct sim_event_queue *queue, const char *call);

/* Moves the events of one source that have not been taken, or frees them if `to` is NULL. */
void sim_events_withdraw(struct sim_event_queue *queue, struct sim_event_source *source,
                         struct sim_event_queue *to);

void sim_events_acknowledge(struct sim_event_source *source, uint32_t count);
void sim_events_await_acknowledgement(struct sim_event_source *source, const char *call);

#endif
