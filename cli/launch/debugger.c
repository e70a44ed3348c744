#include "cli/launch/debugger.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/supervisor.h"
#include "cli/support/layout.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

#define GDB_VARIABLE "HANGAR_GDB"
#define LOOK_NS (10 * NS_PER_MS)

struct debugger {
    struct orders *orders;
    bool started;
    pid_t pid;                  /* 0 unless gdb is running. */
    struct sigaction interrupt; /* The launcher's, while Ctrl-C belongs to gdb. */
};

/* The user's own words come last, so that their commands run once the job has stopped. */
static struct words compose(pid_t simulator)
{
    const char *chosen = getenv(GDB_VARIABLE);
    struct words own = {0};
    words_append_quoted(&own, chosen != NULL ? chosen : "");
    char pid[16];
    snprintf(pid, sizeof(pid), "%d", simulator);
    struct path script = layout_path("lib/hangar/gdb_commands.py");
    const char *ours[] = {own.count > 0 ? own.items[0] : "gdb",
                          "-q",
                          "-iex",
                          "set print symbol-loading off",
                          "-iex", /* Where it attaches is of no interest. */
                          "set suppress-cli-notifications on",
                          "-p",
                          pid,
                          "-x",
                          script.text,
                          "-ex",
                          "hangar begin"};
    struct words line = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(ours); i++) {
        words_append_copy(&line, ours[i], strlen(ours[i]));
    }
    for (size_t i = 1; i < own.count; i++) {
        words_append_copy(&line, own.items[i], strlen(own.items[i]));
    }
    words_append(&line, NULL);
    words_free(&own);
    return line;
}

static void start(struct debugger *debugger)
{
    struct words line = compose(debugger->orders->debug.simulator);
    int failure = posix_spawnp(&debugger->pid, line.items[0], NULL, NULL, line.items, environ);
    debugger->started = true;
    if (failure == 0) {
        sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &debugger->interrupt);
    } else {
        debugger->pid = 0;
        debugger->orders->debug.abandoned = true;
        report_notice("cannot run %s: %s; " GDB_VARIABLE " can name another gdb", line.items[0],
                      strerror(failure));
    }
    words_free(&line);
}

static void reap(struct debugger *debugger, int flags)
{
    if (debugger->pid != 0 && waitpid(debugger->pid, NULL, flags) != 0) {
        debugger->pid = 0;
        debugger->orders->debug.abandoned = true;
        sigaction(SIGINT, &debugger->interrupt, NULL);
    }
}

static void on_look(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct debugger *debugger = argument;
    if (!debugger->started && debugger->orders->debug.simulator != 0) {
        start(debugger);
    }
    if (debugger->pid != 0 && debugger->orders->interrupt_signal != 0) {
        kill(debugger->pid, SIGTERM);
    }
    reap(debugger, WNOHANG);
}

void debugger_accompany(const struct launch *launch, void (*run)(const struct launch *launch))
{
    struct debugger debugger = {.orders = orders_of(launch->board)};
    debugger.orders->debug.launcher = getpid();
    struct timeval period = timeval_of_ns(LOOK_NS);
    struct event *look = event_new(launch->events, -1, EV_PERSIST, on_look, &debugger);
    event_add(look, &period);
    run(launch);
    event_free(look);
    reap(&debugger, 0);
}
