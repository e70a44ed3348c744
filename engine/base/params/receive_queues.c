#include "engine/base/params/receive_queues.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FIELDS = 6,
    MAX_NUMBER = 1 << 30,
    MAX_BUFFERS = 1 << 15,
    DEFAULT_BUFFERS = 256,
    OMITTED = -1
};

struct fields {
    int64_t values[MAX_FIELDS];
    size_t count;
};

/* These return what is wrong with the entry, or NULL. */

static const char *read_fields(const char *text, const char *end, struct fields *fields)
{
    *fields = (struct fields){{OMITTED, OMITTED, OMITTED, OMITTED, OMITTED, OMITTED}, 0};
    for (text += strspn(text, " "); text < end; text += strspn(text, " ")) {
        if (*text++ != ',') {
            return "its numbers must be plain decimal, between commas";
        }
        if (fields->count == MAX_FIELDS) {
            return "it has too many numbers";
        }
        text += strspn(text, " ");
        size_t digits = strspn(text, "0123456789");
        fields->values[fields->count] = digits > 0 ? strtoll(text, NULL, 10) : OMITTED;
        if (fields->values[fields->count++] > MAX_NUMBER) {
            return "a number is too large";
        }
        text += digits;
    }
    return NULL;
}

static uint32_t field_or(const struct fields *fields, size_t index, uint32_t fallback)
{
    if (fields->values[index] != OMITTED) {
        return (uint32_t)fields->values[index];
    }
    return fallback > 0 ? fallback : 1;
}

static const char *fill_per_peer(const struct fields *fields, struct receive_queue *queue)
{
    if (fields->count == MAX_FIELDS) {
        return "P takes 2 to 5 numbers";
    }
    queue->window = field_or(fields, 3, 2 * (queue->count - queue->low_mark));
    if (queue->window == 0) {
        return "the credit window must be above 0";
    }
    queue->reserve = field_or(fields, 4, 2 * queue->count / queue->window);
    return queue->reserve > 2 * MAX_BUFFERS ? "the reserve is too large" : NULL;
}

static const char *fill_shared(const struct fields *fields, struct receive_queue *queue)
{
    queue->max_sends = field_or(fields, 3, queue->low_mark / 4);
    queue->initial = field_or(fields, 4, queue->count / 4);
    queue->growth_limit = field_or(fields, 5, (queue->initial - queue->initial / 4) / 4);
    if (queue->growth_limit == 0) {
        queue->growth_limit = 1;
    }
    if (queue->max_sends == 0 || queue->max_sends > MAX_BUFFERS || queue->initial == 0) {
        return "the sends in flight and the initial buffers must be from 1 to 32768";
    }
    if (queue->initial > queue->count || queue->growth_limit > queue->count) {
        return "the initial buffers and the limit must not exceed the number of buffers";
    }
    return NULL;
}

static const char *read_entry(const char *text, const char *end, struct receive_queue *queue)
{
    text += strspn(text, " ");
    if (*text == 'X') {
        return "XRC queues are not supported; write S for X to get a shared queue of that size";
    }
    if (*text != 'P' && *text != 'S') {
        return "it must start with P or S, in upper case";
    }
    struct fields fields;
    const char *problem = read_fields(text + 1, end, &fields);
    if (problem != NULL || fields.count < 2 || fields.values[0] <= 0) {
        return problem != NULL ? problem : "it needs a buffer size and a number of buffers";
    }
    *queue = (struct receive_queue){.per_peer = *text == 'P', .bytes = (uint32_t)fields.values[0]};
    queue->count = field_or(&fields, 1, DEFAULT_BUFFERS);
    queue->low_mark = field_or(&fields, 2, queue->count - queue->count / 4);
    if (queue->count > MAX_BUFFERS) {
        return "a queue holds at most 32768 buffers";
    }
    if (queue->count <= queue->low_mark) {
        return "the number of buffers must be above the low mark, the third number";
    }
    return queue->per_peer ? fill_per_peer(&fields, queue) : fill_shared(&fields, queue);
}

enum hangar_status receive_queues_parse(const char *text, struct receive_queues *queues,
                                        struct hangar_error *error)
{
    queues->count = 0;
    while (*(text += strspn(text, ": ")) != '\0') {
        const char *end = text + strcspn(text, ":");
        const char *problem = queues->count == RECEIVE_QUEUES_MAX
                                  ? "there may be at most 8 entries"
                                  : read_entry(text, end, &queues->at[queues->count]);
        if (problem != NULL) {
            return hangar_error_set(error, HANGAR_ERR_INVALID,
                                    "entry %u of btl_openib_receive_queues, '%.*s': %s",
                                    queues->count + 1, (int)(end - text), text, problem);
        }
        queues->count++;
        text = end;
    }
    if (queues->count == 0) {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "btl_openib_receive_queues needs an entry, such as S,65536,256");
    }
    return HANGAR_OK;
}

void receive_queue_format(const struct receive_queue *queue, char *text, size_t capacity)
{
    if (queue->per_peer) {
        snprintf(text, capacity, "P,%u,%u,%u,%u,%u", queue->bytes, queue->count, queue->low_mark,
                 queue->window, queue->reserve);
    } else {
        snprintf(text, capacity, "S,%u,%u,%u,%u,%u,%u", queue->bytes, queue->count, queue->low_mark,
                 queue->max_sends, queue->initial, queue->growth_limit);
    }
}
