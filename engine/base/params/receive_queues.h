/* The value of btl_openib_receive_queues. Entry n is queue pair n of every connection. */
#ifndef HANGAR_PARAMS_RECEIVE_QUEUES_H
#define HANGAR_PARAMS_RECEIVE_QUEUES_H

#include <stddef.h>

#include "engine/base/params/limits.h"
#include "engine/base/status.h"

enum {
    RECEIVE_QUEUES_MAX = 8
};

struct receive_queue {
    bool per_peer; /* P; otherwise S. */
    uint32_t bytes, count, low_mark;
    uint32_t window, reserve;                  /* Of P. */
    uint32_t max_sends, initial, growth_limit; /* Of S. */
};

struct receive_queues {
    uint32_t count;
    struct receive_queue at[RECEIVE_QUEUES_MAX];
};

/* Fills in the fields that `text` leaves out. */
enum hangar_status receive_queues_parse(const char *text, struct receive_queues *queues,
                                        struct hangar_error *error);

/* Writes one entry with every field. */
void receive_queue_format(const struct receive_queue *queue, char *text, size_t capacity);

#endif
