#include "replay/player/player.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/sites.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/park.h"
#include "replay/player/posix_calls.h"

enum {
    TRAILING_POLL_LIMIT = 16
};

/* The different tests and probes that have found nothing since the thread last got anywhere. */
struct trailing_polls {
    struct call calls[TRAILING_POLL_LIMIT];
    size_t count;
};

/* The reader moves on as soon as the call begins, so the player works from a copy. */
static struct call copy_call(const struct call *call)
{
    struct call copy = *call;
    copy.arguments = memory_copy(call->arguments, call->argument_count * sizeof(int64_t));
    return copy;
}

static void free_call(struct call *call)
{
    free((void *)call->arguments);
}

static bool is_same_call(const struct call *a, const struct call *b)
{
    return a->kind == b->kind && a->argument_count == b->argument_count &&
           memcmp(a->arguments, b->arguments, a->argument_count * sizeof(int64_t)) == 0;
}

static void remember_poll(struct trailing_polls *polls, const struct call *call)
{
    for (size_t i = 0; i < polls->count; i++) {
        if (is_same_call(&polls->calls[i], call)) {
            return;
        }
    }
    if (polls->count < TRAILING_POLL_LIMIT) {
        polls->calls[polls->count++] = copy_call(call);
    }
}

static void forget_polls(struct trailing_polls *polls)
{
    while (polls->count > 0) {
        free_call(&polls->calls[--polls->count]);
    }
}

static void *play_thread(void *mpi);

static void play(struct mpi_player *mpi, const struct call *call, struct trailing_polls *polls)
{
    const struct board_thread *record = gate_self->record;
    uint64_t failed_polls = record->failed_polls;
    uint64_t moves = record->moves;
    bool sound = call->kind >= CALL_FIRST_MPI ? mpi_player_play(mpi, call)
                                              : player_play_posix(call, play_thread, mpi);
    if (!sound) {
        gate_fail(FAILURE_BAD_TRACE, 2, "a recorded %s has the wrong arguments",
                  call_name(call->kind));
    }
    if (record->failed_polls != failed_polls) {
        remember_poll(polls, call);
    } else if (record->moves != moves || mpi_player_is_poll(call->kind)) {
        forget_polls(polls);
    }
}

/* A livelock counts only if it lasts: the polls go on until one of them finds something. */
static void poll_on(struct mpi_player *mpi, struct trailing_polls *polls)
{
    for (size_t next = 0; polls->count > 0; next++) {
        struct call call = copy_call(&polls->calls[next % polls->count]);
        gate_self->record->site = call.site | SITE_RECORDED;
        play(mpi, &call, polls);
        free_call(&call);
    }
}

const struct call *player_play_until(struct mpi_player *mpi, enum call_kind stop)
{
    struct gate_thread *self = gate_self;
    struct trailing_polls polls = {0};
    const struct call *next = NULL;
    while ((next = log_next_call(self)) != NULL) {
        if (next->kind == stop) {
            forget_polls(&polls);
            return next;
        }
        struct call call = copy_call(next);
        play(mpi, &call, &polls);
        free_call(&call);
    }
    log_await_open(self);
    if (self->rank->board->job.polls_on) {
        poll_on(mpi, &polls);
    }
    forget_polls(&polls);
    park_for_good(self, WAIT_RAN_OUT);
}

/* It ends the thread itself, so that no copy of a call is left allocated. */
static void *play_thread(void *mpi)
{
    player_play_until(mpi, CALL_THREAD_EXIT);
    pthread_exit(NULL);
}

int hangar_play(void)
{
    if (gate_rank == NULL || !gate_rank->board->job.played) {
        fprintf(stderr, "hangar-player is started by `hangar replay`\n");
        return 2;
    }
    play_thread(mpi_player_create());
    return 0;
}
