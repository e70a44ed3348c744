#include "cli/guest/session.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/guest/relay.h"
#include "cli/guest/request.h"
#include "engine/base/memory.h"

struct session {
    int line;
    int exits; /* Readable when a child has ended. */
    struct request request;
    struct relay relays[RELAY_COUNT];
    int command_fds[RELAY_COUNT];
    pid_t command; /* 0 once it has ended. */
    int status;
};

static bool fail(const struct session *session, const char *action, const char *object)
{
    char text[1024];
    snprintf(text, sizeof(text), "cannot %s %s in the guest: %s", action, object, strerror(errno));
    message_send(session->line, MESSAGE_FAILURE, 0, text, strlen(text));
    return false;
}

static bool move_in(const struct session *session)
{
    if (mount("proc", "/proc", "proc", 0, NULL) != 0 ||
        mount("shm", "/dev/shm", "tmpfs", 0, NULL) != 0) {
        return fail(session, "mount", "/proc and /dev/shm");
    }
    if (!request_assume_identity(&session->request)) {
        return fail(session, "become", "the user");
    }
    return chdir(session->request.folder) == 0 || fail(session, "enter", session->request.folder);
}

/* `ends` are as a pipe's. The user's own terminal does the processing. */
static bool open_terminal(int ends[2])
{
    struct termios raw = {.c_cflag = CREAD | B38400};
    cfmakeraw(&raw);
    return openpty(&ends[0], &ends[1], NULL, &raw, NULL) == 0;
}

static bool open_relay(struct session *session, enum relay_id id)
{
    const struct request_traits *traits = &session->request.traits;
    struct relay *relay = &session->relays[id];
    *relay = (struct relay){.id = id, .line = session->line, .fd = -1, .source = id != RELAY_INPUT};
    if (id >= traits->relay_count) {
        return true;
    }
    int ends[2];
    if (!(id == RELAY_OUTPUT && traits->output_is_terminal ? open_terminal(ends)
                                                           : pipe(ends) == 0)) {
        return fail(session, "open", "a pipe");
    }
    relay->fd = ends[relay->source ? 0 : 1];
    fcntl(relay->fd, F_SETFL, O_NONBLOCK);
    /* Above the numbers that they will take in the command. */
    session->command_fds[id] = fcntl(ends[relay->source ? 1 : 0], F_DUPFD, RELAY_COUNT);
    close(ends[relay->source ? 1 : 0]);
    return true;
}

static _Noreturn void become_command(const struct session *session)
{
    const struct request *request = &session->request;
    for (uint32_t id = 0; id < request->traits.relay_count; id++) {
        bool joined = id == RELAY_ERROR && request->traits.error_joins_output;
        dup2(session->command_fds[joined ? RELAY_OUTPUT : id], (int)id);
    }
    closefrom((int)request->traits.relay_count);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    environ = request->environment;
    execvp(request->argv[0], request->argv);
    int failure = errno;
    fprintf(stderr, "hangar: cannot run %s: %s\n", request->argv[0], strerror(failure));
    _exit(failure == ENOENT ? 127 : 126);
}

/* Keeps the command's end of its input, to count what it leaves unread. */
static bool start_command(struct session *session)
{
    for (enum relay_id id = 0; id < RELAY_COUNT; id++) {
        if (!open_relay(session, id)) {
            return false;
        }
    }
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    session->exits = signalfd(-1, &signals, 0);
    if ((session->command = fork()) == 0) {
        become_command(session);
    }
    if (session->command < 0) {
        return fail(session, "start", session->request.argv[0]);
    }
    setpgid(session->command, 0);
    for (uint32_t id = RELAY_OUTPUT; id < session->request.traits.relay_count; id++) {
        close(session->command_fds[id]);
    }
    return message_send(session->line, MESSAGE_STARTED, 0, NULL, 0);
}

/* Stragglers are killed with the command, or they would hold its streams open. */
static void reap(struct session *session)
{
    struct signalfd_siginfo ignored;
    if (read(session->exits, &ignored, sizeof(ignored)) < 0) {
        return;
    }
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == session->command) {
            session->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            session->command = 0;
            kill(-1, SIGKILL);
        }
    }
}

static bool take_message(struct session *session)
{
    struct message message;
    if (!message_receive(session->line, &message)) {
        return false;
    }
    if (message.header.kind == MESSAGE_SIGNAL && session->command > 0) {
        kill(-session->command, (int)message.header.number);
    }
    relays_take(session->relays, &message);
    return true;
}

/* Returns false if the client has gone. */
static bool step(struct session *session)
{
    struct pollfd waits[RELAY_COUNT + 2] = {[RELAY_COUNT] = {session->exits, POLLIN, 0},
                                            {session->line, POLLIN, 0}};
    for (size_t id = 0; id < RELAY_COUNT; id++) {
        waits[id] = relay_interest(&session->relays[id]);
    }
    poll(waits, ARRAY_LENGTH(waits), -1);
    for (size_t id = 0; id < RELAY_COUNT; id++) {
        if (waits[id].revents != 0) {
            relay_advance(&session->relays[id]);
        }
    }
    if (waits[RELAY_COUNT].revents != 0) {
        reap(session);
    }
    return waits[RELAY_COUNT + 1].revents == 0 || take_message(session);
}

static bool is_over(const struct session *session)
{
    bool over = session->command == 0;
    for (size_t id = RELAY_OUTPUT; id < RELAY_COUNT; id++) {
        over = over && session->relays[id].fd < 0;
    }
    return over;
}

static void report_exit(const struct session *session)
{
    int unread = 0;
    ioctl(session->command_fds[RELAY_INPUT], FIONREAD, &unread);
    uint64_t consumed_bytes = session->relays[RELAY_INPUT].passed_bytes - (uint64_t)unread;
    message_send(session->line, MESSAGE_EXIT, (uint32_t)session->status, &consumed_bytes,
                 sizeof(consumed_bytes));
}

void session_serve(int line)
{
    static struct session session;
    session.line = line;
    if (!request_receive(line, &session.request) || !move_in(&session) ||
        !start_command(&session)) {
        return;
    }
    while (!is_over(&session)) {
        if (!step(&session)) {
            return;
        }
    }
    report_exit(&session);
}
