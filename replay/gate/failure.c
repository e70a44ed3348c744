/* How a rank fails, stops, and is inspected. */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/futex.h"
#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/base/sites.h"
#include "replay/gate/park.h"

bool gate_has_launcher(void)
{
    return gate_rank != NULL && gate_rank->board->job.server_port != 0;
}

static _Noreturn void sleep_for_good(void)
{
    for (;;) {
        static const struct timespec long_time = {.tv_sec = 1 << 30};
        _Atomic(uint32_t) never = 0;
        futex_wait(&never, 0, &long_time);
    }
}

void gate_stop(void)
{
    if (gate_self == NULL) {
        sleep_for_good();
    }
    gate_self->depth++;
    park_for_good(gate_self, WAIT_STOPPED);
}

void gate_stop_if_frozen(struct gate_thread *self)
{
    if (atomic_load_explicit(&self->rank->board->frozen, memory_order_relaxed)) {
        sleep_for_good(); /* What it has published stays, for the diagnosis. */
    }
}

static struct board_failure *new_failure(int status)
{
    struct board *board = gate_rank->board;
    struct board_failure *failure = board_at(board, board_alloc(board, sizeof(*failure)));
    failure->status = status;
    if (gate_self != NULL) {
        failure->thread = gate_self->record->id;
        failure->call = gate_self->record->call;
        failure->site = gate_self->record->site;
    }
    return failure;
}

/* Only a rank's first failure counts. */
static _Noreturn void publish_failure(struct board_failure *failure, enum board_failure_kind kind)
{
    struct board *board = gate_rank->board;
    failure->order = board->failures;
    failure->kind = kind;
    board_ref none = 0;
    if (atomic_compare_exchange_strong(&gate_rank->record->failure, &none,
                                       board_ref_of(board, failure))) {
        board->failures++;
    }
    gate_stop();
}

void gate_fail(enum board_failure_kind kind, int status, const char *format, ...)
{
    char text[BOARD_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fflush(stdout);
    if (!gate_has_launcher()) {
        fprintf(stderr, "hangar: %s\n", text);
        _exit(status);
    }
    struct board_failure *failure = new_failure(status);
    note_text(failure->text, sizeof(failure->text), text);
    publish_failure(failure, kind);
}

void gate_diverge(const char *what, const char *recorded, const char *seen)
{
    struct board_failure *failure = new_failure(0);
    note_text(failure->text, sizeof(failure->text), what);
    note_text(failure->recorded, sizeof(failure->recorded), recorded);
    note_text(failure->seen, sizeof(failure->seen), seen);
    publish_failure(failure, FAILURE_DIVERGED);
}

static void write_notes_once(struct gate_rank *rank)
{
    if (atomic_exchange(&rank->noted, true)) {
        return;
    }
    for (size_t i = 0; i < INSPECTOR_LIMIT; i++) {
        if (rank->inspectors[i].inspect != NULL) {
            rank->inspectors[i].inspect(rank->inspectors[i].argument);
        }
    }
}

static void take_stack(struct gate_thread *self)
{
    struct board_thread *record = self->record;
    const struct polling_loop *loop = &self->polling_loop;
    if (record->stuck && record->wait.polling && loop->call != CALL_NONE) {
        record->call = loop->call;
        record->site = loop->site;
        record->frame_count = loop->frame_count;
    } else if (record->frame_count == 0) {
        site_capture_stack(self->rank->board, record);
    }
}

void gate_inspect_thread(const char *system_wait)
{
    struct gate_thread *self = gate_self;
    if (self == NULL || self->record->inspected) {
        return;
    }
    if (system_wait != NULL && self->record->wait.kind == WAIT_NONE) {
        struct wait *wait = park_describe(self, WAIT_SYSTEM);
        note_text(wait->text, sizeof(wait->text), system_wait);
        self->record->woken = 0;
        park_publish(self);
    }
    take_stack(self);
    write_notes_once(self->rank);
    self->record->inspected = true;
}

void gate_on_inspect(void (*inspect)(void *argument), void *argument)
{
    struct gate_rank *rank = gate_rank;
    spin_acquire(&rank->guard);
    for (size_t i = 0; i < INSPECTOR_LIMIT; i++) {
        if (rank->inspectors[i].argument == (inspect != NULL ? NULL : argument)) {
            rank->inspectors[i].argument = inspect != NULL ? argument : NULL;
            rank->inspectors[i].inspect = inspect;
            break;
        }
    }
    spin_release(&rank->guard);
}

static void on_crash(int number)
{
    if (!gate_has_launcher() || gate_rank->board->frozen) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    if (gate_self != NULL) {
        site_capture_stack(gate_rank->board, gate_self->record);
        gate_self->record->inspected = true;
    }
    publish_failure(new_failure(number), FAILURE_SIGNAL);
}

void gate_catch_crashes(void)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction ours = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < ARRAY_LENGTH(crashes); i++) {
        struct sigaction present;
        if (sigaction(crashes[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL) {
            sigaction(crashes[i], &ours, NULL);
        }
    }
}
