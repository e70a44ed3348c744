/* The threads that the gate knows: the program's, and the engine's service threads. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/base/races.h"
#include "engine/rcache/index.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/log_writer.h"
#include "replay/gate/park.h"
#include "replay/gate/recursion.h"

static bool is_service(const struct gate_thread *thread)
{
    return thread->record->id >= BOARD_FIRST_SERVICE_THREAD;
}

struct gate_thread *gate_thread_create(struct gate_rank *rank, uint32_t id, int32_t parent)
{
    struct gate_thread *thread = memory_zeroed(1, sizeof(*thread));
    thread->rank = rank;
    thread->board = rank->board;
    thread->record = board_add_thread(rank->board, rank->place.rank, id, parent);
    spin_acquire(&rank->guard);
    list_push_back(&rank->threads, &thread->node);
    spin_release(&rank->guard);
    return thread;
}

/* Both the thread and its creator do this, since either may pass the handle on first. A handle is
 * reused only after its thread has ended, so the later thread always wins. */
static void name_thread(struct gate_thread *thread, pthread_t handle)
{
    struct gate_rank *rank = thread->rank;
    spin_acquire(&rank->turnstiles[TURNS_PROGRAM].guard);
    if (!is_service(thread) && !thread->record->ended) {
        map_put(&rank->handles, handle, thread);
    }
    spin_release(&rank->turnstiles[TURNS_PROGRAM].guard);
}

void gate_thread_enter(struct gate_thread *thread)
{
    const struct job *job = &thread->rank->board->job;
    thread->depth = 1;
    gate_self = thread;
    races_note(RACE_TAKE, thread);
    thread->record->os_id = gettid();
    name_thread(thread, pthread_self());
    thread->signal_stack = world_add_signal_stack();
    pthread_setspecific(thread->rank->exit_key, thread);
    sigset_t inspect;
    sigemptyset(&inspect);
    sigaddset(&inspect, WORLD_INSPECT_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &inspect, NULL);
    if (job->ring_bytes > 0) {
        thread->writer = log_writer_create();
    }
    if (job->trace_fd >= 0) {
        log_reader_open(thread);
    }
    thread->depth = is_service(thread);
}

struct gate_thread *gate_thread_current(void)
{
    struct gate_rank *rank = gate_rank;
    if (gate_self == NULL && rank != NULL) {
        spin_acquire(&rank->turnstiles[TURNS_PROGRAM].guard);
        uint32_t id = rank->program_threads++;
        spin_release(&rank->turnstiles[TURNS_PROGRAM].guard);
        gate_thread_enter(gate_thread_create(rank, id, WAIT_NOBODY));
    }
    return gate_self;
}

bool gate_wants_stacks(void)
{
    return !gate_rank->board->job.is_trial;
}

struct board_thread *gate_thread_record(void)
{
    return (gate_self != NULL ? gate_self : gate_thread_current())->record;
}

void gate_thread_leave(void *thread)
{
    struct gate_thread *self = thread;
    if (gate_self != self) {
        return; /* In a forked child. */
    }
    if (!is_service(self)) {
        self->depth = 0;
        gate_call_begin(CALL_THREAD_EXIT, NULL, NULL, 0, NULL, 0);
    }
    held_fini(&self->engine_locks);
    held_fini(&self->program_locks);
    causality_ended(self);
    log_writer_destroy(self->writer);
    self->writer = NULL;
    log_reader_close(self);
    free(self->spare_event);
    if (self->signal_stack != NULL) {
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
        free(self->signal_stack);
    }
    rcache_forget(NULL, SIZE_MAX); /* glibc drops the pages of its stack, unseen by any hook. */
    park_finish(self);
    races_note(RACE_THREAD_END, self->record);
    gate_self = NULL;
    spin_acquire(&self->rank->guard);
    list_remove(&self->node);
    list_push_back(&self->rank->ended, &self->node);
    spin_release(&self->rank->guard);
    self->record->ended = true;
    gate_wake_awaiting(self->rank, self->record);
}

static void *run_thread(void *argument)
{
    struct gate_thread *self = argument;
    gate_thread_enter(self);
    recursion_set_base(self);
    return self->run(self->argument);
}

int gate_thread_start(struct gate_thread *thread, pthread_t *handle,
                      const pthread_attr_t *attributes)
{
    races_note(RACE_GIVE, thread);
    causality_created(gate_self, thread);
    int error = pthread_create(handle, attributes, run_thread, thread);
    if (error != 0) {
        thread->record->ended = true;
    } else {
        name_thread(thread, *handle);
    }
    return error;
}

static void block_signals(sigset_t *before)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, before);
}

pthread_t gate_start_hidden_thread(void *(*run)(void *), void *argument)
{
    enum {
        STACK_BYTES = 512 * 1024
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t before;
    block_signals(&before);
    pthread_t handle = 0;
    int error = pthread_create(&handle, &attributes, run, argument);
    if (error == EINVAL) { /* The program's thread-local storage needs a larger stack. */
        error = pthread_create(&handle, NULL, run, argument);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (error != 0) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "cannot start a thread: %s", strerror(error));
    }
    return handle;
}

struct gate_thread *gate_service_start(enum gate_service service, const char *name,
                                       void *(*run)(void *argument), void *argument)
{
    struct gate_thread *thread = gate_thread_create(gate_rank, BOARD_FIRST_SERVICE_THREAD + service,
                                                    (int32_t)gate_self->record->id);
    note_text(thread->record->name, sizeof(thread->record->name), name);
    thread->run = run;
    thread->argument = argument;
    races_note(RACE_GIVE, thread);
    causality_created(gate_self, thread);
    thread->handle = gate_start_hidden_thread(run_thread, thread);
    return thread;
}

void gate_thread_await_end(struct gate_thread *self, const struct board_thread *other)
{
    self->awaited = other;
    while (park_prepare(self), !other->ended) {
        park_describe(self, WAIT_JOIN)->thread = (int32_t)other->id;
        park_sleep(self, NULL);
    }
    park_finish(self);
    self->awaited = NULL;
    races_note(RACE_ACQUIRE, other);
    causality_joined(self, other->id);
}

void gate_service_join(struct gate_thread *thread)
{
    gate_thread_await_end(gate_self, thread->record);
    pthread_join(thread->handle, NULL);
}

void gate_wake_awaiting(struct gate_rank *rank, const void *awaited)
{
    spin_acquire(&rank->guard);
    list_for_each (node, &rank->threads) {
        struct gate_thread *thread = container_of(node, struct gate_thread, node);
        if (thread->awaited == awaited) {
            park_wake(thread);
        }
    }
    spin_release(&rank->guard);
}
