#include "cli/launch/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/base/memory.h"

struct exit_report {
    uint32_t child;
    int wait_status;
};

struct signal_request {
    uint32_t child;
    int signal;
};

/* The keeper's own state. */
struct brood {
    int fd;
    uint32_t count;
    pid_t *pids; /* 0 once reaped. */
};

static pid_t parent_of(const char *pid)
{
    char path[300];
    char line[512] = "";
    snprintf(path, sizeof(path), "/proc/%s/stat", pid);
    FILE *file = fopen(path, "re");
    if (file != NULL) {
        line[fread(line, 1, sizeof(line) - 1, file)] = '\0';
        fclose(file);
    }
    /* "pid (name) state parent", where the name may hold anything. */
    const char *name_end = strrchr(line, ')');
    return name_end != NULL && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

/* Orphans become the keeper's children, so each round reaches one more generation. */
static size_t kill_adopted(void)
{
    size_t killed = 0;
    DIR *processes = opendir("/proc");
    for (struct dirent *entry = NULL; processes != NULL && (entry = readdir(processes)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && parent_of(entry->d_name) == getpid()) {
            killed += kill(pid, SIGKILL) == 0;
        }
    }
    if (processes != NULL) {
        closedir(processes);
    }
    return killed;
}

static void kill_all(const struct brood *brood)
{
    size_t dying = 0;
    for (uint32_t child = 0; child < brood->count; child++) {
        dying += brood->pids[child] > 0 && kill(brood->pids[child], SIGKILL) == 0;
    }
    do {
        for (; dying > 0; dying--) {
            wait(NULL);
        }
    } while (waitpid(-1, NULL, WNOHANG) >= 0 && (dying = kill_adopted()) > 0);
}

static void report_exit(const struct brood *brood, uint32_t child, int wait_status)
{
    struct exit_report report = {child, wait_status};
    send(brood->fd, &report, sizeof(report), MSG_NOSIGNAL);
}

static void report_exits(struct brood *brood)
{
    int wait_status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
        for (uint32_t child = 0; child < brood->count; child++) {
            if (brood->pids[child] == pid) {
                brood->pids[child] = 0;
                report_exit(brood, child, wait_status);
            }
        }
    }
}

/* Returns when the launcher has gone. */
static void serve(struct brood *brood, int signal_fd)
{
    for (;;) {
        struct pollfd sources[] = {{brood->fd, POLLIN, 0}, {signal_fd, POLLIN, 0}};
        poll(sources, ARRAY_LENGTH(sources), -1);
        struct signalfd_siginfo ignored;
        if (sources[1].revents != 0 && read(signal_fd, &ignored, sizeof(ignored)) > 0) {
            report_exits(brood);
        }
        struct signal_request request;
        if (sources[0].revents == 0) {
            continue;
        }
        if (recv(brood->fd, &request, sizeof(request), 0) <= 0) {
            return;
        }
        if (brood->pids[request.child] > 0) {
            kill(brood->pids[request.child], request.signal);
        }
    }
}

/* Undoes what the launcher and the keeper have done to their own signals. */
static void prepare_child(pid_t keeper)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != keeper) {
        _exit(1);
    }
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void keep(struct brood *brood, void (*become)(void *, uint32_t), void *context)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "job-keeper"); /* So that killing the launcher by name spares it. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    int signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);

    pid_t self = getpid();
    int failure = signal_fd < 0 ? errno : 0;
    for (uint32_t child = 0; child < brood->count && failure == 0; child++) {
        brood->pids[child] = fork();
        if (brood->pids[child] == 0) {
            prepare_child(self);
            become(context, child);
        }
        failure = brood->pids[child] < 0 ? errno : 0;
    }
    send(brood->fd, &failure, sizeof(failure), MSG_NOSIGNAL);
    if (failure == 0) {
        serve(brood, signal_fd);
    }
    kill_all(brood);
    _exit(0);
}

static int await_start(const struct keeper *keeper)
{
    int failure = ECHILD;
    while (recv(keeper->fd, &failure, sizeof(failure), 0) < 0 && errno == EINTR) {
    }
    return failure;
}

enum hangar_status keeper_start(struct keeper *keeper, uint32_t child_count,
                                void (*become)(void *context, uint32_t child), void *context,
                                struct hangar_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot start the job: %s",
                                strerror(errno));
    }
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        struct brood brood = {ends[1], child_count, memory_zeroed(child_count, sizeof(pid_t))};
        keep(&brood, become, context);
    }
    int failure = errno;
    close(ends[1]);
    *keeper = (struct keeper){ends[0], pid, child_count, memory_zeroed(child_count, sizeof(bool))};
    if (pid < 0 || (failure = await_start(keeper)) != 0) {
        keeper_stop(keeper);
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot start %u processes: %s",
                                child_count, strerror(failure));
    }
    return HANGAR_OK;
}

bool keeper_reap(struct keeper *keeper, uint32_t *child, int *wait_status)
{
    struct exit_report report = {.wait_status = W_EXITCODE(0, SIGKILL)};
    ssize_t got = recv(keeper->fd, &report, sizeof(report), MSG_DONTWAIT);
    while (got == 0 && report.child < keeper->child_count && keeper->reaped[report.child]) {
        report.child++;
    }
    if (got < 0 || report.child == keeper->child_count) {
        return false;
    }
    keeper->reaped[report.child] = true;
    *child = report.child;
    *wait_status = report.wait_status;
    return true;
}

void keeper_kill(const struct keeper *keeper, uint32_t child, int signal)
{
    struct signal_request request = {child, signal};
    send(keeper->fd, &request, sizeof(request), MSG_NOSIGNAL);
}

void keeper_stop(struct keeper *keeper)
{
    shutdown(keeper->fd, SHUT_RDWR); /* A later keeper may have inherited the descriptor. */
    close(keeper->fd);
    while (keeper->pid > 0 && waitpid(keeper->pid, NULL, 0) < 0 && errno == EINTR) {
    }
    free(keeper->reaped);
    *keeper = (struct keeper){.fd = -1};
}
