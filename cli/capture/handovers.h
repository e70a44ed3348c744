/* The steps that keep a captured rank's threads in order in a replay: thread 0 creates the others,
 * and a call that followed another thread's waits for a semaphore which that thread posts. */
#ifndef HANGAR_CLI_CAPTURE_HANDOVERS_H
#define HANGAR_CLI_CAPTURE_HANDOVERS_H

#include "cli/capture/logs.h"
#include "engine/base/calls.h"

struct handover_step {
    enum call_kind kind; /* A creation, a post or a wait. */
    uint32_t thread, other;
    uint64_t offset; /* It comes before the thread's calls from here on. */
    uint64_t time;   /* A tick. Once finished: the turns of others since the thread's last step. */
};

struct handovers {
    struct handover_step *steps; /* Once finished: by thread, each one's in order. */
    size_t count, capacity;
};

/* `fields` are those of an ENTRY_FOLLOW at this offset of the thread's log. */
void handovers_add(struct handovers *handovers, uint32_t thread, uint64_t offset,
                   const int64_t *fields);

/* `logs` are the rank's. */
void handovers_finish(struct handovers *handovers, const struct thread_log *logs,
                      uint32_t thread_count);

#endif
