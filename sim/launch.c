#include "sim/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/fault.h"
#include "sim/core/module.h"
#include "sim/core/random.h"
#include "sim/core/scheduler.h"
#include "sim/io/descriptor.h"
#include "sim/io/real_file.h"
#include "sim/io/stdio.h"
#include "sim/posix/environment.h"
#include "sim/posix/pthread.h"

#define MAX_START_DELAY_NS 200

struct command {
    char **argv;
    char **env;
    bool is_first;
};

static sim_main_fn *main_of_program;
static bool has_spawned;

static struct sim_process **ended; /* In the order in which they ended. */
static size_t ended_count, ended_capacity, reaped_count;
static struct sim_file *reap_file;

static int poll_reap_file(struct sim_file *file)
{
    (void)file;
    return reaped_count < ended_count ? POLLIN : 0;
}

static void destroy_reap_file(struct sim_file *file)
{
    free(file);
    reap_file = NULL;
}

int sim_reap_fd(void)
{
    static const struct sim_file_ops ops = {.poll = poll_reap_file, .destroy = destroy_reap_file};
    static int fd;
    if (reap_file == NULL) {
        reap_file = sim_alloc(sizeof *reap_file);
        sim_file_init(reap_file, &ops);
        fd = sim_fd_open(reap_file, O_CLOEXEC);
    }
    return fd;
}

bool sim_reap(void **context, int *wait_status)
{
    if (reaped_count == ended_count) {
        return false;
    }
    const struct sim_process *process = ended[reaped_count++];
    *context = process->context;
    *wait_status = process->wait_status;
    return true;
}

static void on_program_end(struct sim_process *process)
{
    ended = sim_grow(ended, &ended_capacity, ended_count, sizeof(void *));
    ended[ended_count++] = process;
    if (reap_file != NULL) {
        sim_file_notify(reap_file, POLLIN);
    }
}

static size_t count_strings(char *const *strings)
{
    size_t count = 0;
    while (strings != NULL && strings[count] != NULL) {
        count++;
    }
    return count;
}

static char **copy_strings(char *const *strings)
{
    size_t count = count_strings(strings);
    char **copy = sim_alloc((count + 1) * sizeof *copy);
    for (size_t i = 0; i < count; i++) {
        copy[i] = sim_strdup(strings[i]);
    }
    return copy;
}

static void *run_program(void *argument)
{
    struct command command = *(struct command *)argument;
    free(argument);
    sim_stdio_open(command.is_first);
    sim_environment_create(command.env);
    free(command.env);
    int argc = (int)count_strings(command.argv);
    if (argc > 0) {
        program_invocation_name = command.argv[0];
        program_invocation_short_name = basename(command.argv[0]);
    }
    sim_modules_construct(argc, command.argv, environ);
    /* As in libc, returning from main() passes no library that interposes exit(). */
    exit(main_of_program(argc, command.argv, environ));
}

struct sim_process *sim_spawn(const struct sim_spawn_options *options)
{
    struct command *command = sim_alloc(sizeof *command);
    *command = (struct command){copy_strings(options->argv), copy_strings(options->env),
                                .is_first = !has_spawned};
    if (!has_spawned) {
        has_spawned = true;
        sim_real_fds_share();
    }
    struct sim_process *process = sim_process_create(options->host, options->context);
    process->on_end = on_program_end;
    struct sim_thread *thread =
        sim_pthread_create(process, SIM_DEFAULT_STACK_BYTES, run_program, command);
    sim_wake_at(thread, sim_after_ns(1 + sim_random_below(MAX_START_DELAY_NS)));
    return process;
}

void sim_kill(struct sim_process *process, int signal)
{
    sim_process_end(process, signal);
}

static void on_driver_end(struct sim_process *driver)
{
    fflush(NULL);
    if (WIFSIGNALED(driver->wait_status)) {
        sim_die_of(WTERMSIG(driver->wait_status));
    }
    SIM_REAL(_exit)(WEXITSTATUS(driver->wait_status));
}

static void *run_driver(void *unused)
{
    (void)unused;
    sim_stdio_open(true);
    exit(sim_driver_main());
}

void sim_launch_driver(sim_main_fn *program_main)
{
    main_of_program = program_main;
    struct sim_process *driver = sim_process_create(0, NULL);
    driver->on_end = on_driver_end;
    sim_wake_at(sim_pthread_create(driver, SIM_DEFAULT_STACK_BYTES, run_driver, NULL), 0);
}
