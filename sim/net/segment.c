#include "sim/net/segment.h"

#include <stdlib.h>

#include "sim/core/base.h"

/* Small writes that find a backlog share segments of this size. */
#define COALESCING_BYTES 1024

static struct sim_segment *segment_at(struct list *node)
{
    return container_of(node, struct sim_segment, transfer.node);
}

struct sim_segment *sim_segment_create(size_t capacity)
{
    struct sim_segment *segment = sim_realloc(NULL, sizeof *segment + capacity);
    *segment = (struct sim_segment){.capacity = capacity};
    return segment;
}

void sim_queue_init(struct sim_segment_queue *queue)
{
    list_init(&queue->segments);
    queue->bytes = 0;
}

void sim_queue_clear(struct sim_segment_queue *queue)
{
    list_for_each (node, &queue->segments) {
        free(segment_at(node));
    }
    sim_queue_init(queue);
}

void sim_queue_push(struct sim_segment_queue *queue, struct sim_segment *segment)
{
    list_push_back(&queue->segments, &segment->transfer.node);
    queue->bytes += segment->end - segment->start;
}

struct sim_segment *sim_queue_first(const struct sim_segment_queue *queue)
{
    return segment_at(queue->segments.next);
}

struct sim_segment *sim_queue_pop(struct sim_segment_queue *queue)
{
    struct sim_segment *segment = segment_at(list_pop_front(&queue->segments));
    queue->bytes -= segment->end - segment->start;
    return segment;
}

static struct sim_segment *tail_with_room(struct sim_segment_queue *queue, size_t wanted_bytes,
                                          size_t segment_bytes)
{
    if (!list_empty(&queue->segments)) {
        struct sim_segment *tail = segment_at(queue->segments.prev);
        if (tail->end < tail->capacity) {
            return tail;
        }
        wanted_bytes = sim_max(wanted_bytes, COALESCING_BYTES);
    }
    struct sim_segment *fresh = sim_segment_create(sim_min(wanted_bytes, segment_bytes));
    sim_queue_push(queue, fresh);
    return fresh;
}

void sim_queue_write(struct sim_segment_queue *queue, struct sim_buffer *from, size_t bytes,
                     size_t segment_bytes)
{
    while (bytes > 0) {
        struct sim_segment *tail = tail_with_room(queue, bytes, segment_bytes);
        size_t piece = sim_min(bytes, tail->capacity - tail->end);
        sim_buffer_take(from, tail->data + tail->end, piece);
        tail->end += piece;
        queue->bytes += piece;
        bytes -= piece;
    }
}

size_t sim_queue_read(struct sim_segment_queue *queue, struct sim_buffer *to, bool peek)
{
    size_t total = 0;
    list_for_each (node, &queue->segments) {
        struct sim_segment *segment = segment_at(node);
        size_t piece = sim_min(to->remaining, segment->end - segment->start);
        sim_buffer_put(to, segment->data + segment->start, piece);
        total += piece;
        if (!peek) {
            segment->start += piece;
            queue->bytes -= piece;
        }
        if (segment->start == segment->end) {
            list_remove(node);
            free(segment);
        }
        if (to->remaining == 0) {
            break;
        }
    }
    return total;
}
