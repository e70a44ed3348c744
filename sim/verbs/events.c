#include "sim/verbs/events.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/core/address_wait.h"
#include "sim/core/base.h"
#include "sim/core/pacing.h"
#include "sim/io/descriptor.h"

static struct sim_event_queue *queue_of(const void *file)
{
    return container_of(file, struct sim_event_queue, file);
}

static int poll_queue(struct sim_file *file)
{
    return list_empty(&queue_of(file)->events) ? 0 : POLLIN;
}

static void destroy_queue(struct sim_file *file)
{
    list_for_each (node, &queue_of(file)->events) {
        free(container_of(node, struct sim_event, node));
    }
    free(queue_of(file));
}

static void describe_queue(const void *file, char *text, size_t capacity)
{
    const struct sim_event_queue *queue = queue_of(file);
    if (queue->owner == NULL) {
        snprintf(text, capacity, "on a channel that has been destroyed");
    } else {
        queue->describe(queue->owner, text, capacity);
    }
}

struct sim_event_queue *sim_events_open(void (*describe)(const void *, char *, size_t),
                                        const void *owner)
{
    static const struct sim_file_ops ops = {
        .poll = poll_queue, .destroy = destroy_queue, .describe = describe_queue};
    struct sim_event_queue *queue = sim_alloc(sizeof *queue);
    sim_file_init(&queue->file, &ops);
    list_init(&queue->events);
    queue->describe = describe;
    queue->owner = owner;
    queue->fd = sim_fd_open(sim_file_retain(&queue->file), O_CLOEXEC);
    return queue;
}

void sim_events_close(struct sim_event_queue *queue)
{
    queue->owner = NULL;
    if (!queue->file.process->has_ended && sim_fd_file(queue->fd) == &queue->file) {
        sim_fd_close(queue->fd);
    }
    sim_file_release(&queue->file);
}

void sim_events_post(struct sim_event_queue *queue, struct sim_event *event)
{
    struct sim_event_source *source = event->source;
    event->next_of_source = NULL;
    *(source->oldest != NULL ? &source->newest->next_of_source : &source->oldest) = event;
    source->newest = event;
    list_push_back(&queue->events, &event->node);
    sim_file_notify(&queue->file, POLLIN);
}

struct sim_event *sim_events_take(struct sim_event_queue *queue, const char *call)
{
    sim_interruption_point();
    struct sim_file_hold hold;
    sim_file_hold(&hold, &queue->file);
    uint64_t deadline_ns = sim_file_deadline_ns(&queue->file, 0, SIM_NEVER);
    while (list_empty(&queue->events) && sim_file_wait(&queue->file, POLLIN, call, deadline_ns)) {
    }
    struct list *node = list_pop_front(&queue->events);
    sim_cleanup_pop(sim_self);
    if (node == NULL) {
        errno = EAGAIN;
        return NULL;
    }
    sim_call_was_fruitful();
    struct sim_event *event = container_of(node, struct sim_event, node);
    event->source->oldest = event->next_of_source;
    event->source->unacknowledged++;
    return event;
}

void sim_events_withdraw(struct sim_event_queue *queue, struct sim_event_source *source,
                         struct sim_event_queue *to)
{
    if (to == queue) {
        return;
    }
    struct sim_event *next = source->oldest;
    source->oldest = NULL;
    for (struct sim_event *event; (event = next) != NULL;) {
        next = event->next_of_source;
        list_remove(&event->node);
        if (to != NULL) {
            sim_events_post(to, event);
        } else {
            free(event);
        }
    }
}

void sim_events_acknowledge(struct sim_event_source *source, uint32_t count)
{
    source->unacknowledged -= sim_min(count, source->unacknowledged);
    if (source->unacknowledged == 0) {
        sim_address_wake_all(source);
    }
}

static void describe_unacknowledged(const void *source, char *text, size_t capacity)
{
    uint32_t count = ((const struct sim_event_source *)source)->unacknowledged;
    snprintf(text, capacity, "for %u %s to be acknowledged", count,
             count == 1 ? "event" : "events");
}

void sim_events_await_acknowledgement(struct sim_event_source *source, const char *call)
{
    while (source->unacknowledged > 0) {
        struct sim_wait wait = {call, describe_unacknowledged, source};
        sim_address_wait_bits(source, SIM_ANY_BITS, wait, SIM_NEVER);
    }
}
