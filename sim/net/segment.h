/* The bytes of a stream, in pieces that pass from sender to receiver without being copied. */
#ifndef HANGAR_SIM_NET_SEGMENT_H
#define HANGAR_SIM_NET_SEGMENT_H

#include "sim/core/buffer.h"
#include "sim/net/channel.h"

struct sim_segment {
    struct sim_transfer transfer; /* Its node also links the segment into a queue. */
    void *sender;
    void (*deliver)(struct sim_transfer *transfer); /* Once the receiving host is awake. */
    size_t start, end, capacity;                    /* Unread data lies between start and end. */
    char data[];
};

struct sim_segment_queue {
    struct list segments;
    size_t bytes;
};

struct sim_segment *sim_segment_create(size_t capacity);

void sim_queue_init(struct sim_segment_queue *queue);
void sim_queue_clear(struct sim_segment_queue *queue);
void sim_queue_push(struct sim_segment_queue *queue, struct sim_segment *segment);

/* The queue must not be empty. */
struct sim_segment *sim_queue_first(const struct sim_segment_queue *queue);
struct sim_segment *sim_queue_pop(struct sim_segment_queue *queue);

/* Appends `bytes` from the buffer, in segments of at most `segment_bytes`. */
void sim_queue_write(struct sim_segment_queue *queue, struct sim_buffer *from, size_t bytes,
                     size_t segment_bytes);

/* Fills the buffer as far as the data goes, and returns how far that was. */
size_t sim_queue_read(struct sim_segment_queue *queue, struct sim_buffer *to, bool peek);

#endif
