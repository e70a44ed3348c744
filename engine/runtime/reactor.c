#include "engine/runtime/reactor.h"

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/base/gate.h"

enum {
    NO_LIMIT = -1
};

static void poll_watches(struct reactor *reactor, int64_t limit_ns)
{
    struct pollfd queries[REACTOR_MAX_WATCHES];
    int count = reactor->watch_count;
    for (int i = 0; i < count; i++) {
        queries[i] = (struct pollfd){.fd = reactor->watches[i].fd, .events = POLLIN};
    }
    struct timespec limit = timespec_from_ns(limit_ns);
    if (ppoll(queries, (nfds_t)count, limit_ns != NO_LIMIT ? &limit : NULL, NULL) <= 0) {
        return;
    }
    for (int i = 0; i < count; i++) {
        if (queries[i].revents != 0) {
            reactor->watches[i].on_readable(queries[i].fd, reactor->watches[i].argument);
        }
    }
}

static void on_watched(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    const struct reactor_watch *watch = argument;
    watch->on_readable(fd, watch->argument);
}

static void on_alarm(evutil_socket_t fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
}

static void give_watches_to_events(struct reactor *reactor)
{
    while (reactor->watches_in_events < reactor->watch_count) {
        struct reactor_watch *watch = &reactor->watches[reactor->watches_in_events++];
        watch->event =
            event_new(reactor->events, watch->fd, EV_READ | EV_PERSIST, on_watched, watch);
        if (watch->event == NULL || event_add(watch->event, NULL) != 0) {
            gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "cannot watch a descriptor: %s",
                      strerror(errno));
        }
    }
}

static void take_watches_from_events(struct reactor *reactor)
{
    while (reactor->watches_in_events > 0) {
        event_free(reactor->watches[--reactor->watches_in_events].event);
    }
}

static void poll_events(struct reactor *reactor, int64_t limit_ns)
{
    give_watches_to_events(reactor);
    if (limit_ns > 0) {
        struct timespec limit = timespec_from_ns(limit_ns + 999);
        event_add(reactor->alarm, &(struct timeval){limit.tv_sec, limit.tv_nsec / 1000});
    }
    event_base_loop(reactor->events, limit_ns != 0 ? EVLOOP_ONCE : EVLOOP_ONCE | EVLOOP_NONBLOCK);
    if (limit_ns > 0) {
        event_del(reactor->alarm);
    }
}

/* Those that are not the reactor's own. */
static int count_events(const struct reactor *reactor)
{
    if (reactor->events == NULL) {
        return 0;
    }
    return event_base_get_num_events(reactor->events, EVENT_BASE_COUNT_ADDED) -
           reactor->watches_in_events;
}

/* As in Open MPI: until a transport adds a connection, what the descriptors could bring can wait
 * for the next tick of the clock, so a wait that spins on memory makes no system call. */
static bool descriptors_can_wait(struct reactor *reactor)
{
    if (!reactor->spins_on_memory) {
        return false;
    }
    int count = count_events(reactor);
    int64_t tick_ns = clock_now_ns(CLOCK_MONOTONIC_COARSE);
    bool can_wait = count <= reactor->standing_events && tick_ns == reactor->last_tick_ns;
    reactor->last_tick_ns = tick_ns;
    return can_wait;
}

static void poll_reactor(struct inbox_wire *wire, bool block)
{
    struct reactor *reactor = container_of(wire, struct reactor, wire);
    if (reactor->standing_events < 0) { /* Before a client adds what it has dialled meanwhile. */
        reactor->standing_events = count_events(reactor);
    }
    list_for_each (node, &reactor->clients) {
        struct reactor_client *client = container_of(node, struct reactor_client, node);
        block = !client->prepare(client, block) && block;
    }
    int64_t limit_ns = block ? reactor->block_limit_ns : 0;
    reactor->block_limit_ns = NO_LIMIT;
    if (descriptors_can_wait(reactor) && !block) {
        return;
    }
    if (reactor->watches_in_events > 0 || count_events(reactor) > 0) {
        poll_events(reactor, limit_ns);
    } else {
        poll_watches(reactor, limit_ns);
    }
}

static void wake_reactor(struct inbox_wire *wire)
{
    uint64_t one = 1;
    (void)!write(container_of(wire, struct reactor, wire)->wake_fd, &one, sizeof(one));
}

void reactor_limit_block(struct reactor *reactor, int64_t ns)
{
    if (reactor->block_limit_ns == NO_LIMIT || ns < reactor->block_limit_ns) {
        reactor->block_limit_ns = ns;
    }
}

static void wake_reactor_after(struct inbox_wire *wire, int64_t ns)
{
    reactor_limit_block(container_of(wire, struct reactor, wire), ns > 0 ? ns : 1);
}

static void on_wake(int fd, void *unused)
{
    (void)unused;
    uint64_t count = 0;
    (void)!read(fd, &count, sizeof(count));
}

static struct event_base *new_event_base(void)
{
    struct event_config *config = event_config_new();
    if (config == NULL) {
        return NULL;
    }
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV |
                                      EVENT_BASE_FLAG_NO_CACHE_TIME);
    struct event_base *events = event_base_new_with_config(config);
    event_config_free(config);
    return events;
}

static enum hangar_status give_up(struct reactor *reactor, struct hangar_error *error)
{
    hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot make an event loop: %s", strerror(errno));
    reactor_fini(reactor);
    return HANGAR_ERR_SYSTEM;
}

enum hangar_status reactor_init_plain(struct reactor *reactor, struct hangar_error *error)
{
    *reactor = (struct reactor){.wire = {poll_reactor, wake_reactor, wake_reactor_after},
                                .wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                                .block_limit_ns = NO_LIMIT,
                                .standing_events = -1};
    list_init(&reactor->clients);
    reactor_watch(reactor, reactor->wake_fd, on_wake, reactor);
    return reactor->wake_fd >= 0 ? HANGAR_OK : give_up(reactor, error);
}

enum hangar_status reactor_init(struct reactor *reactor, struct hangar_error *error)
{
    if (reactor_init_plain(reactor, error) != HANGAR_OK) {
        return HANGAR_ERR_SYSTEM;
    }
    reactor->events = new_event_base();
    if (reactor->events != NULL) {
        reactor->alarm = evtimer_new(reactor->events, on_alarm, NULL);
    }
    return reactor->alarm != NULL ? HANGAR_OK : give_up(reactor, error);
}

void reactor_fini(struct reactor *reactor)
{
    take_watches_from_events(reactor);
    if (reactor->alarm != NULL) {
        event_free(reactor->alarm);
    }
    if (reactor->events != NULL) {
        event_base_free(reactor->events);
    }
    if (reactor->wake_fd >= 0) {
        close(reactor->wake_fd);
    }
}

void reactor_watch(struct reactor *reactor, int fd, void (*on_readable)(int, void *),
                   void *argument)
{
    assert(reactor->watch_count < REACTOR_MAX_WATCHES);
    reactor->watches[reactor->watch_count++] =
        (struct reactor_watch){.fd = fd, .on_readable = on_readable, .argument = argument};
}

void reactor_unwatch(struct reactor *reactor, const void *argument)
{
    take_watches_from_events(reactor);
    int kept = 0;
    for (int i = 0; i < reactor->watch_count; i++) {
        if (reactor->watches[i].argument != argument) {
            reactor->watches[kept++] = reactor->watches[i];
        }
    }
    reactor->watch_count = kept;
}

void reactor_add_client(struct reactor *reactor, struct reactor_client *client)
{
    list_push_back(&reactor->clients, &client->node);
}
