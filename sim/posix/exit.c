#include "sim/posix/exit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/glibc.h"
#include "sim/core/module.h"
#include "sim/core/thread.h"

int __cxa_atexit(void (*function)(void *), void *argument, void *module);
void __cxa_finalize(void *module);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);

/* One of the two functions is set. */
struct handler {
    void (*plain)(void *argument);
    void (*with_status)(int status, void *argument);
    void *argument;
};

struct handlers {
    struct handler *stack;
    size_t count, capacity;
    bool modules_are_destructed;
};

static void free_handlers(void *state)
{
    free(((struct handlers *)state)->stack);
}

static struct sim_local exit_handlers = {.bytes = sizeof(struct handlers),
                                         .release = free_handlers};

static int push(struct handler handler)
{
    struct handlers *own = sim_local(sim_self->process, &exit_handlers);
    own->stack = sim_grow(own->stack, &own->capacity, own->count, sizeof handler);
    own->stack[own->count++] = handler;
    return 0;
}

/* What a shared library sets up serves every process, so it must outlive the one that asked. */
static bool belongs_to_process(const void *module)
{
    return sim_self != NULL &&
           (module == NULL || sim_self->process->is_driver || sim_module_is_private(module));
}

SIM_EXPORT int __cxa_atexit(void (*function)(void *), void *argument, void *module)
{
    return belongs_to_process(module)
               ? push((struct handler){.plain = function, .argument = argument})
               : SIM_REAL(__cxa_atexit)(function, argument, module);
}

SIM_EXPORT int on_exit(void (*function)(int, void *), void *argument)
{
    return sim_self != NULL ? push((struct handler){.with_status = function, .argument = argument})
                            : SIM_REAL(on_exit)(function, argument);
}

/* A private module calls this only at exit, when its handlers have run. */
SIM_EXPORT void __cxa_finalize(void *module)
{
    if (!belongs_to_process(module)) {
        SIM_REAL(__cxa_finalize)(module);
    }
}

/* A simulated process cannot fork, so its handlers would never run. */
SIM_EXPORT int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                                 void *module)
{
    return sim_self != NULL ? 0 : SIM_REAL(__register_atfork)(prepare, parent, child, module);
}

static _Noreturn void end_process(int status)
{
    sim_process_end(sim_self->process, W_EXITCODE(status & 0xff, 0));
    __builtin_unreachable();
}

void sim_exit(int status)
{
    sim_glibc_destroy_thread_locals();
    struct handlers *own = sim_local(sim_self->process, &exit_handlers);
    while (own->count > 0) {
        struct handler handler = own->stack[--own->count];
        if (handler.plain != NULL) {
            handler.plain(handler.argument);
        } else {
            handler.with_status(status, handler.argument);
        }
    }
    if (!sim_self->process->is_driver && !own->modules_are_destructed) {
        own->modules_are_destructed = true;
        sim_modules_destruct();
    }
    fflush(NULL);
    end_process(status);
}

SIM_EXPORT void _exit(int status)
{
    if (sim_self != NULL) {
        end_process(status);
    }
    SIM_REAL(_exit)(status);
    __builtin_unreachable();
}
SIM_ALIAS(_Exit, _exit);
SIM_ALIAS(quick_exit, _exit);

/* Outside the simulation no process's destructors are safe to run. */
SIM_EXPORT void exit(int status)
{
    if (sim_self != NULL) {
        sim_exit(status);
    }
    fflush(NULL);
    _exit(status);
}
