/* How a process joins its job, and how it leaves. */
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/memory.h"
#include "engine/base/meter.h"
#include "engine/base/notes.h"
#include "replay/gate/faults.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/park.h"

struct gate_rank *gate_rank;
_Thread_local struct gate_thread *gate_self;

const struct world_place *gate_place(void)
{
    return gate_rank != NULL ? &gate_rank->place : NULL;
}

static void await_as_recorded(struct gate_thread *self, const void *awaited,
                              bool (*done)(const struct gate_rank *), const char *what)
{
    self->awaited = awaited;
    self->record->at_gate = true;
    while (park_prepare(self), !done(self->rank) && !self->rank->board->open) {
        struct wait *wait = park_describe(self, WAIT_RECORDED);
        note_text(wait->text, sizeof(wait->text), what);
        park_sleep(self, NULL);
    }
    park_finish(self);
    self->awaited = NULL;
}

static bool all_sent(const struct gate_rank *rank)
{
    return rank->unsent == 0;
}

static bool logs_finished(const struct gate_rank *rank)
{
    return rank->record->logs_unfinished == 0;
}

void gate_await_unsent(struct gate_thread *self)
{
    await_as_recorded(self, (const void *)&self->rank->unsent, all_sent,
                      "its peers to take what it has sent");
}

/* Exit cuts the other threads short, so a replay first lets them get as far as they did. */
static void on_process_exit(int status, void *unused)
{
    (void)unused;
    struct gate_thread *self = gate_self;
    if (self == NULL) {
        return;
    }
    self->rank->record->is_exiting = true;
    gate_call_begin(CALL_EXIT, NULL, &(int64_t){status}, 1, NULL, 0);
    await_as_recorded(self, self->rank->record, logs_finished,
                      "its other threads to use up their logs");
    gate_await_unsent(self);
}

static void forget_job(void)
{
    gate_rank = NULL;
    gate_self = NULL;
}

static void join(const struct world_place *place)
{
    struct gate_rank *rank = memory_zeroed(1, sizeof(*rank));
    rank->place = *place;
    rank->board = place->board;
    rank->record = board_rank(place->board, place->rank);
    int32_t nobody = 0;
    if (!atomic_compare_exchange_strong(&rank->record->os_id, &nobody, getpid())) {
        fprintf(stderr, "hangar: rank %u has already started a process that uses MPI\n",
                place->rank);
        _exit(EXIT_FAILURE);
    }
    list_init(&rank->threads);
    list_init(&rank->ended);
    pthread_key_create(&rank->exit_key, gate_thread_leave);
    pthread_atfork(NULL, NULL, forget_job);
    on_exit(on_process_exit, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0); /* A rank that hangs must not sit on its last words. */
    faults_arm(rank);
    gate_rank = rank;
    meter_attach();
    gate_hide_linked_libraries();
    gate_catch_crashes();
    world_on_inspect(place, gate_inspect_thread);
    gate_thread_enter(gate_thread_create(rank, rank->program_threads++, WAIT_NOBODY));
    if (rank->board->job.forcing == JOB_LOOSE) {
        gate_self->depth++;
        log_reader_load_wildcards(rank);
        gate_self->depth--;
    }
}

static struct world_place make_lone_job(void)
{
    struct job job = {.rank_count = 1, .host_count = 1, .trace_fd = -1};
    struct hangar_error error;
    params_init(&job.params);
    params_set(&job.params, param_find("btl"), "self", &error);
    params_resolve(&job.params, &error);
    int fd = -1;
    struct board *board = board_create(&job, &fd);
    if (board == NULL) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "cannot map shared memory: %s", strerror(errno));
    }
    close(fd);
    gethostname(board_host(board, 0)->name, JOB_HOST_NAME_BYTES - 1);
    return (struct world_place){board, 0};
}

void gate_attach(void)
{
    if (gate_rank == NULL) {
        struct world_place place;
        if (!world_attach(&place)) {
            place = make_lone_job();
        }
        join(&place);
    }
}

static bool needs_mpi(const struct link_map *object)
{
    const char *strings = NULL;
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        strings = entry->d_tag == DT_STRTAB ? (const char *)entry->d_un.d_ptr : strings;
    }
    for (const ElfW(Dyn) *entry = object->l_ld; strings != NULL && entry->d_tag != DT_NULL;
         entry++) {
        if (entry->d_tag == DT_NEEDED && strncmp(strings + entry->d_un.d_val, "libmpi", 6) == 0) {
            return true;
        }
    }
    return false;
}

/* A program's threads and clocks matter from its first instruction, so join before its own
 * constructors run. The library is also preloaded into the shells and tools that a rank starts;
 * those do not link to MPI, and stay out of the job. */
__attribute__((constructor)) static void join_if_linked_to_mpi(void)
{
    for (const struct link_map *object = _r_debug.r_map; object != NULL; object = object->l_next) {
        struct world_place place;
        if (object->l_ld != NULL && needs_mpi(object)) {
            if (gate_rank == NULL && world_attach(&place)) {
                join(&place);
            }
            return;
        }
    }
}
