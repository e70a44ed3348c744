/* Writes one thread's file through a window of mapped memory, so that what has been appended
 * outlives the process. Room is reserved before it is mapped: a full disk ends the log, and does
 * not raise a signal. */
#ifndef HANGAR_CAPTURE_LOG_H
#define HANGAR_CAPTURE_LOG_H

#include <stdbool.h>
#include <stddef.h>

#include "traces/capture/layout.h"

struct capture_log {
    int fd;
    struct capture_head *head;
    uint8_t *window;
    size_t window_offset, window_bytes;
};

/* The file must be new. False leaves errno set. The caller fills in the head. */
bool capture_log_open(struct capture_log *log, const char *path);
void capture_log_close(struct capture_log *log);

/* One entry, whose values are `first` and then `rest`. Does nothing once the log is lost. */
void capture_log_append(struct capture_log *log, enum capture_entry type, const int64_t *first,
                        size_t first_count, const int64_t *rest, size_t rest_count);

#endif
