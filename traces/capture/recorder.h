/* A thread's recorder. A wrapper enters it, adds the call's arguments in their recorded order
 * (docs/mpi.md), commits, makes the real call, and leaves.
 *
 * Entering gives NULL where nothing is recorded: outside MPI_Init and MPI_Finalize, and inside
 * another MPI call. Every function here then does nothing. */
#ifndef HANGAR_CAPTURE_RECORDER_H
#define HANGAR_CAPTURE_RECORDER_H

#include "engine/base/calls.h"
#include "engine/base/map.h"
#include "traces/capture/log.h"
#include "traces/capture/onward.h"
#include "traces/records.h"

#define CALLER __builtin_return_address(0)

enum handle_kind {
    HANDLE_COMM,
    HANDLE_GROUP,
    HANDLE_DATATYPE,
    HANDLE_OP,
    HANDLE_REQUEST,
    HANDLE_MESSAGE,
    HANDLE_KINDS
};

enum {
    RECORDER_POLLS = 64
};

struct recorder {
    struct capture_log log;
    uint32_t thread;
    uint64_t made[HANDLE_KINDS], wildcards;
    int64_t stand_in_op; /* Its name, or 0. */
    int64_t returned_ns, gap_carry_ns;
    struct map sites;
    struct map followed; /* By thread: the offset in its log that this one is known to follow. */
    uint64_t polls[RECORDER_POLLS]; /* Hashes of those that have failed since any other call. */
    size_t poll_count;

    /* The current call. */
    bool entered, makes_request;
    const char *name; /* Set if only this can be recorded. */
    enum call_kind kind;
    const void *caller;
    struct capture_envelope envelope;
    const void *buffers[CALL_MAX_PLACES];
    size_t buffer_count;
    int64_t *arguments;
    size_t argument_count, capacity;
    void *scratch;
    size_t scratch_bytes;
};

/* Begins and ends recording for the process. `head` describes it, and the caller is thread 0. */
void recorder_start(const char *folder, int rank, const struct capture_head *head);
void recorder_stop(struct recorder *recorder);

struct recorder *recorder_enter(enum call_kind kind, const void *caller);
int recorder_leave(struct recorder *recorder, int code);

void recorder_add(struct recorder *recorder, int64_t value);
void recorder_add_array(struct recorder *recorder, const int *values, int count);

/* The call involves something that was not recorded, so it keeps only its name. */
void recorder_give_up(struct recorder *recorder);

/* Before a call that may block. */
void recorder_commit(struct recorder *recorder);
void recorder_commit_nonblocking(struct recorder *recorder); /* It makes a request. */
void recorder_retract(struct recorder *recorder);

/* After a test or probe that found nothing. It is logged once until the thread makes another kind
 * of call, so polling fills no disk. */
void recorder_commit_failed_poll(struct recorder *recorder);

/* Logs a call that the replay needs before the current one. `arguments` begins with the flags. */
void recorder_insert(struct recorder *recorder, enum call_kind kind, const int64_t *arguments,
                     size_t count);

void recorder_found(struct recorder *recorder, int index, int source, int tag);
void recorder_outcome(struct recorder *recorder, enum outcome_record kind, const int64_t *fields,
                      size_t count);

/* Memory that lasts until it is next asked for. `recorder` is not NULL. */
void *recorder_scratch(struct recorder *recorder, size_t bytes);

#endif
