#include "sim/core/thread.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/core/glibc.h"
#include "sim/core/sanitizer.h"

/* A main thread's ID is its process's; the others count from here. */
#define FIRST_TID 10000000

/* Boost.Context's assembly routines, whose header is C++. */
struct fcontext_transfer {
    void *from;
    void *data;
};
struct fcontext_transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *stack_top, size_t bytes, void (*entry)(struct fcontext_transfer));

struct departure {
    void (*last_rites)(void *);
    void *argument;
};

_Thread_local struct sim_thread *sim_self;

static void *real_tcb;
static FILE *real_stdout, *real_stderr;
static int next_tid = FIRST_TID;

void sim_threads_init(void)
{
    real_tcb = __builtin_thread_pointer();
    real_stdout = stdout;
    real_stderr = stderr;
}

static void serve_visits(struct sim_thread *self)
{
    while (self->visit != NULL) {
        int saved_errno = errno;
        self->visit(self->visit_argument);
        errno = saved_errno;
        self->resumer = jump_fcontext(self->resumer, NULL).from;
    }
}

static void enter_fiber(struct fcontext_transfer transfer)
{
    struct sim_thread *self = transfer.data;
    sim_self = self;
    errno = 0;
    self->resumer = transfer.from;
    serve_visits(self);
    self->body(self->argument);
    __builtin_trap();
}

struct sim_thread *sim_thread_create(struct sim_process *process, size_t stack_bytes,
                                     size_t extension_bytes, void (*body)(void *), void *argument)
{
    struct sim_thread *thread = sim_alloc(sizeof *thread + extension_bytes);
    thread->process = process;
    thread->tid = list_empty(&process->threads) ? process->pid : next_tid++;
    thread->state = SIM_THREAD_WAITING;
    thread->body = body;
    thread->argument = argument;
    thread->polling_since_ns = SIM_NEVER;
    list_init(&thread->wait_node);
    list_push_back(&process->threads, &thread->process_node);
    process->live_threads++;

    thread->stack = sim_stack_create(stack_bytes + sim_tcb_bytes());
    char *top = thread->stack.bottom + thread->stack.bytes;
    thread->tcb = sim_tcb_create(&top, thread);
    thread->fiber = make_fcontext(top, (size_t)(top - thread->stack.bottom), enter_fiber);
    return thread;
}

void sim_thread_destroy(struct sim_thread *thread)
{
    list_remove(&thread->process_node);
    sim_tcb_destroy(thread->tcb);
    if (sim_sanitized) {
        sim_sanitizer_clear_stack(thread->stack);
    }
    sim_stack_destroy(thread->stack);
    free(thread);
}

void sim_thread_resume(struct sim_thread *thread)
{
    sim_process_activate(thread->process);
    struct sim_stack own_stack = {0};
    if (sim_sanitized) {
        own_stack = sim_sanitizer_use_stack(thread->stack);
    }
    void *own_tcb = sim_tcb_switch(thread->tcb);
    struct fcontext_transfer back = jump_fcontext(thread->fiber, thread);
    sim_tcb_switch(own_tcb);
    if (sim_sanitized) {
        sim_sanitizer_use_stack(own_stack);
    }
    thread->fiber = back.from;
    if (back.data != NULL) {
        struct departure departure = *(struct departure *)back.data;
        departure.last_rites(departure.argument);
    }
}

void sim_thread_suspend(void)
{
    struct sim_thread *self = sim_self;
    if (self->visit != NULL) {
        sim_refuse("a visit to a thread tried to wait in %s", self->wait.call);
    }
    self->resumer = jump_fcontext(self->resumer, NULL).from;
    serve_visits(self);
}

void sim_thread_leave(void (*last_rites)(void *), void *argument)
{
    struct departure departure = {last_rites, argument};
    jump_fcontext(sim_self->resumer, &departure);
    __builtin_unreachable();
}

void sim_call_outside(void (*function)(void *), void *argument)
{
    if (real_tcb == NULL) {
        function(argument);
        return;
    }
    FILE *own_stdout = stdout;
    FILE *own_stderr = stderr;
    stdout = real_stdout;
    stderr = real_stderr;
    void *own_tcb = sim_tcb_switch(real_tcb);
    function(argument);
    sim_tcb_switch(own_tcb);
    stdout = own_stdout;
    stderr = own_stderr;
}

void sim_visit_thread(struct sim_thread *thread, void (*visit)(void *), void *argument)
{
    if (thread == sim_self) {
        visit(argument);
        return;
    }
    struct sim_process *process = thread->process;
    thread->visit = visit;
    thread->visit_argument = argument;
    sim_thread_resume(thread);
    if (!process->has_ended) { /* A visit that faults may take the thread with it. */
        thread->visit = NULL;
    }
    sim_process_activate(sim_self->process);
}

struct sim_thread *sim_next_thread(struct sim_process *process, struct sim_thread *previous)
{
    struct list *node = previous == NULL ? process->threads.next : previous->process_node.next;
    for (; node != &process->threads; node = node->next) {
        struct sim_thread *thread = container_of(node, struct sim_thread, process_node);
        if (thread->state != SIM_THREAD_ENDED) {
            return thread;
        }
    }
    return NULL;
}

bool sim_thread_polls(const struct sim_thread *thread)
{
    return thread->state == SIM_THREAD_POLLING && thread->poll.call != NULL;
}

bool sim_process_is_waiting(struct sim_process *process)
{
    for (struct sim_thread *thread = NULL; (thread = sim_next_thread(process, thread)) != NULL;) {
        if (thread->state != SIM_THREAD_WAITING && thread->state != SIM_THREAD_POLLING) {
            return false;
        }
    }
    return true;
}

bool sim_describe_wait(const struct sim_thread *thread, char *text, size_t capacity)
{
    const struct sim_wait *wait = sim_thread_polls(thread) ? &thread->poll : &thread->wait;
    if (thread->state != SIM_THREAD_WAITING && !sim_thread_polls(thread)) {
        return false;
    }
    char detail[128] = "";
    if (wait->describe != NULL) {
        wait->describe(wait->subject, detail, sizeof detail);
    }
    snprintf(text, capacity, "%s%s%s", wait->call, detail[0] == '\0' ? "" : " ", detail);
    return true;
}
