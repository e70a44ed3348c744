/* Reads the folder that a captured job's ranks write to, which they may still be doing. */
#ifndef HANGAR_CLI_CAPTURE_LOGS_H
#define HANGAR_CLI_CAPTURE_LOGS_H

#include "cli/support/layout.h"
#include "traces/capture/layout.h"

struct thread_log {
    uint32_t rank, thread;
    struct capture_head head;
    pid_t process; /* Of thread 0: its id on its own host while it lives; otherwise 0. */
};

static inline bool thread_log_waits(const struct thread_log *log)
{
    return log->head.state == CAPTURE_INSIDE || log->head.state == CAPTURE_POLLING;
}

/* The heads at one moment. What was logged up to then never changes, though a tail may go. */
struct capture_logs {
    struct path folder;
    struct thread_log *threads; /* By rank, then thread. A rank's threads have no gaps. */
    size_t count;
    uint32_t rank_count, ranks_seen, ranks_alive, ranks_ended;
};

struct path capture_folder_of(const char *trace_path);
struct capture_logs capture_logs_read(const struct path *folder);
void capture_logs_free(struct capture_logs *logs);
void capture_logs_remove(const struct path *folder);

/* A descriptor for reading one log, or -1. */
int capture_logs_open(const struct path *folder, uint32_t rank, uint32_t thread);

size_t capture_logs_count(const struct capture_logs *logs, enum capture_state state);

/* The first log that has lost its middle, or NULL. */
const struct thread_log *capture_logs_first_gap(const struct capture_logs *logs);

/* Whether nothing was logged between two readings. */
bool capture_logs_stood_still(const struct capture_logs *before, const struct capture_logs *after);

/* Whether each unfinished rank has a thread in a call, or one that polled between the two. */
bool capture_logs_all_wait(const struct capture_logs *before, const struct capture_logs *after);

/* Why a program was not captured, or "". */
void capture_logs_refusal(const struct path *folder, char *text, size_t capacity);

#endif
