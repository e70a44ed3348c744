/* Writes one thread's file, as layout.h describes it. Entries go to mapped memory, so they outlive
 * the process. All of that is reserved at the start: a full disk cuts the log, and raises no
 * signal. */
#ifndef HANGAR_CAPTURE_LOG_H
#define HANGAR_CAPTURE_LOG_H

#include <stdbool.h>
#include <stddef.h>

#include "traces/capture/layout.h"

struct capture_log {
    int fd;
    struct capture_head *head; /* The windows follow it in memory. */
    uint8_t *window, *next;    /* The window in use, and its first free byte. */
    uint64_t chunks_end;       /* In the file. */
    uint64_t turns;            /* Windows begun since the cut. Each forgets an older one. */
    struct ZSTD_CCtx_s *compressor;
};

/* Caps what all the logs of this process take together. Call it before any is opened. */
void capture_log_set_cap(uint64_t bytes);

/* The file must be new. False leaves errno set. The caller sets the head's magic. */
bool capture_log_open(struct capture_log *log, const char *path, const struct capture_head *head);
void capture_log_close(struct capture_log *log);

/* One entry, whose values are `first` and then `rest`. */
void capture_log_append(struct capture_log *log, enum capture_entry type, const int64_t *first,
                        size_t first_count, const int64_t *rest, size_t rest_count);

#endif
