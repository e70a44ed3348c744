#include "engine/runtime/reactor.h"

#include <errno.h>
#include <event2/event.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/base/clock.h"

/* As in Open MPI: until a transport adds a connection, what the descriptors could bring can wait
 * for the next tick of the clock, so a wait that spins on memory makes no system call. */
static bool descriptors_can_wait(struct reactor *reactor)
{
    if (!reactor->spins_on_memory) {
        return false;
    }
    int count = event_base_get_num_events(reactor->events, EVENT_BASE_COUNT_ADDED);
    int64_t tick_ns = clock_now_ns(CLOCK_MONOTONIC_COARSE);
    bool can_wait = count <= reactor->standing_events && tick_ns == reactor->last_tick_ns;
    reactor->last_tick_ns = tick_ns;
    return can_wait;
}

static void poll_reactor(struct inbox_wire *wire, bool block)
{
    struct reactor *reactor = container_of(wire, struct reactor, wire);
    if (reactor->standing_events == 0) { /* Before a client adds what it has dialled meanwhile. */
        reactor->standing_events =
            event_base_get_num_events(reactor->events, EVENT_BASE_COUNT_ADDED);
    }
    list_for_each (node, &reactor->clients) {
        struct reactor_client *client = container_of(node, struct reactor_client, node);
        block = !client->prepare(client, block) && block;
    }
    if (!descriptors_can_wait(reactor) || block) {
        event_base_loop(reactor->events, block ? EVLOOP_ONCE : EVLOOP_ONCE | EVLOOP_NONBLOCK);
    }
}

static void wake_reactor(struct inbox_wire *wire)
{
    uint64_t one = 1;
    (void)!write(container_of(wire, struct reactor, wire)->wake_fd, &one, sizeof(one));
}

static void on_alarm(evutil_socket_t fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
}

static void wake_reactor_after(struct inbox_wire *wire, int64_t ns)
{
    struct timespec delay = timespec_from_ns(ns + 999);
    event_base_once(container_of(wire, struct reactor, wire)->events, -1, EV_TIMEOUT, on_alarm,
                    NULL, &(struct timeval){delay.tv_sec, delay.tv_nsec / 1000});
}

static void on_wake(evutil_socket_t fd, short what, void *unused)
{
    (void)what;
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

enum hangar_status reactor_init(struct reactor *reactor, struct hangar_error *error)
{
    *reactor = (struct reactor){.wire = {poll_reactor, wake_reactor, wake_reactor_after}};
    list_init(&reactor->clients);
    reactor->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    reactor->events = reactor->wake_fd >= 0 ? new_event_base() : NULL;
    if (reactor->events != NULL) {
        reactor->wake =
            event_new(reactor->events, reactor->wake_fd, EV_READ | EV_PERSIST, on_wake, NULL);
    }
    if (reactor->wake == NULL || event_add(reactor->wake, NULL) != 0) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot make an event loop: %s",
                         strerror(errno));
        reactor_fini(reactor);
        return HANGAR_ERR_SYSTEM;
    }
    return HANGAR_OK;
}

void reactor_fini(struct reactor *reactor)
{
    if (reactor->wake != NULL) {
        event_free(reactor->wake);
    }
    if (reactor->events != NULL) {
        event_base_free(reactor->events);
    }
    if (reactor->wake_fd >= 0) {
        close(reactor->wake_fd);
    }
}

void reactor_add_client(struct reactor *reactor, struct reactor_client *client)
{
    list_push_back(&reactor->clients, &client->node);
}
