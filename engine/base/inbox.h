/* The gate between a transport's two halves. The wire half posts whole events; threads that make
 * progress hand them up to the protocol half, one at a time. Which event comes next, and on which
 * thread, is recorded. An exact replay keeps the wire moving on a thread of its own, and holds
 * each event back until the log asks for it. replay/gate implements this. */
#ifndef HANGAR_BASE_INBOX_H
#define HANGAR_BASE_INBOX_H

#include <stdint.h>

#include "engine/base/list.h"
#include "engine/base/shared.h"
#include "engine/base/wait.h"

struct gate_thread;
struct inbox;
struct inbox_event;

/* The numbers belong to the protocol revision. */
enum inbox_source_id {
    SOURCE_RUNTIME,
    SOURCE_SELF,
    SOURCE_DEVICE,
    SOURCE_OPENIB_EVENTS,
    SOURCE_REFILL,
    SOURCE_FIRST_FROM_PEERS,
    SOURCE_OPENIB = SOURCE_FIRST_FROM_PEERS,
    SOURCE_TCP,
    SOURCE_VADER,
    SOURCE_OFI,
    SOURCE_COUNT
};

struct inbox_source {
    enum inbox_source_id id;
    const char *name;               /* A transport's is also that of its board links. */
    const char *const *event_names; /* By kind; NULL-terminated. */
    /* Both take over the event. `handle` runs with no lock held and must not make progress. */
    void (*handle)(struct inbox_source *source, struct inbox_event *event);
    void (*discard)(struct inbox_event *event);
};

/* Added to a channel's number, it names the channel of that one's end. A replay may take the end
 * before events that a reset had lost. */
enum {
    INBOX_CHANNEL_END = 1 << 30
};

/* An event is named by source, peer and channel, and by its place among the events with that same
 * name. So a channel's events must come in one order in every run and every world. */
struct inbox_event {
    struct inbox_source *source;
    int32_t peer;
    uint32_t channel, kind;
    bool connects;     /* It is a step of a connection, which a fault may single out. */
    bool needs_sender; /* It is an arrival, on a wire that sends only while its rank makes progress.
                        */
    uint64_t delay_ns; /* Of one that a fault posts: it comes this much later. */
    /* For a completion that a replay made up because the recorded send did not leave at once: the
     * send's ordinal on its link. If the log never shows it complete, it does so only when the
     * peer takes the send. That keeps a full socket full, whatever this world's buffers hold. */
    uint64_t withheld_until_received;
    struct list node, channel_node;
};

/* What an inbox polls. One thread at a time calls `poll`. */
struct inbox_wire {
    void (*poll)(struct inbox_wire *wire, bool block);
    void (*wake)(struct inbox_wire *wire); /* Any thread; ends the current or next blocking poll. */
    void (*wake_after)(struct inbox_wire *wire, int64_t ns); /* Only the thread that polls. */
};

enum {
    INBOX_LOOKS_PER_POLL = 64
};

/* A part of the wire that knows where its next event will show, so that looking there finds it
 * sooner than a poll. A wait that spins looks many times for each poll. */
struct inbox_lookout {
    /* As a poll that does not block. Returns how many of INBOX_LOOKS_PER_POLL it counts for. */
    unsigned (*look)(struct inbox_lookout *lookout);
    struct inbox_lookout *next;
};

/* A thread's wait for something that a handler, or another thread, brings about. */
struct waiter {
    /* Fills in what the watcher is told. It runs without locks, on the waiting thread. */
    void (*describe)(struct waiter *waiter, struct wait *wait);
    ATOMIC(bool) done;
    struct gate_thread *thread;
};

/* `spin_ns` is how long a wait polls before it blocks. */
struct inbox *inbox_create(struct inbox_wire *wire, uint64_t spin_ns);
void inbox_add_source(struct inbox *inbox, struct inbox_source *source);

/* Only the thread that polls. It stays until the inbox stops. */
void inbox_add_lookout(struct inbox *inbox, struct inbox_lookout *lookout);

/* Call it once the wire is ready to be polled. */
void inbox_start(struct inbox *inbox);

/* Nothing polls the wire after this, and events that were never handed up are discarded. */
void inbox_stop(struct inbox *inbox);
void inbox_destroy(struct inbox *inbox);

/* ---- For wire halves, from any thread. ---- */

void inbox_post(struct inbox *inbox, struct inbox_event *event);

/* Memory for an event. A thread keeps the last small one that it freed, for its next. Give both the
 * same size; free() also serves. */
__attribute__((returns_nonnull)) void *inbox_event_alloc(size_t bytes);
void inbox_event_free(void *event, size_t bytes);

/* Discards a channel's events that have not been handed up. A handler must have this done when it
 * gives a channel up, or the log would come to hold events that a replay's wire no longer makes. */
void inbox_withdraw(struct inbox *inbox, const struct inbox_source *source, int32_t peer,
                    uint32_t channel);

/* The wire has work for its next poll. */
void inbox_nudge(struct inbox *inbox);

/* Counts what the wire has accepted and not yet sent. An exact replay sends it all before it stops
 * the inbox or lets the process exit, since a peer's log may await it. */
void inbox_count_unsent(struct inbox *inbox, int change);

/* ---- For the engine. ---- */

/* From now on progress stops at this source, as if it always had more to do. */
void inbox_stop_at(struct inbox *inbox, const struct inbox_source *source);

/* Whether the one thread that makes progress may take an arrival straight from the wire: no event
 * waits and no poll is due. It counts as a look. */
bool inbox_may_be_passed_by(struct inbox *inbox);

/* Hands up what has arrived, without blocking. */
void inbox_poll(struct inbox *inbox);

/* For the calling thread to wait on. */
void waiter_init(struct waiter *waiter, void (*describe)(struct waiter *, struct wait *));

/* For a service thread's one wait, which the watcher ignores. */
void waiter_init_idle(struct waiter *waiter);

/* Hands up events until the waiter is signalled. With a NULL inbox it only waits. */
void inbox_wait(struct inbox *inbox, struct waiter *waiter);

/* The waiter may be gone as soon as this is called. */
void waiter_signal(struct waiter *waiter);

/* What `describe` would say has changed. */
void waiter_refresh(struct waiter *waiter);

#endif
