#include "cli/guest/server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/guest/machine.h"
#include "cli/guest/switchboard.h"
#include "cli/support/report.h"
#include "engine/base/list.h"

enum {
    LISTENER_FD = 3,
    OWNER_FD = 4,
    BOOT_LIMIT_SECONDS = 300,
    LAST_WORDS_BYTES = 4096
};

struct server {
    struct switchboard board;
    struct machine machine;
    struct event *boot_overdue;
    bool ready;
    uint32_t last_session;
};

static socklen_t name_socket(struct sockaddr_un *name, const char *address)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(name->sun_path + 1, sizeof(name->sun_path) - 1, "%s", address);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name->sun_path + 1));
}

static bool peer_is_our_user(int fd)
{
    struct ucred peer;
    socklen_t length = sizeof(peer);
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

static void give_up(struct server *server, const char *reason)
{
    char last_words[LAST_WORDS_BYTES];
    char text[2 * LAST_WORDS_BYTES];
    machine_stop(&server->machine, last_words, sizeof(last_words));
    snprintf(text, sizeof(text), "%s\n%s", reason, last_words);
    switchboard_tell_lines(&server->board, MESSAGE_FAILURE, text);
    switchboard_reset(&server->board);
    event_del(server->boot_overdue);
    server->ready = false;
}

static void on_port_lost(struct switchboard *board)
{
    struct server *server = container_of(board, struct server, board);
    give_up(server, server->ready ? "the guest has died" : "the guest failed to boot");
}

static void on_boot_overdue(evutil_socket_t fd, short what, void *server)
{
    (void)fd, (void)what;
    give_up(server, "the guest did not finish booting");
}

static void boot(struct server *server, const struct message *message)
{
    struct machine_spec spec;
    memcpy(&spec, message->bytes, sizeof(spec));
    struct hangar_error error;
    int port = -1;
    if (machine_start(&server->machine, &spec, &port, &error) != HANGAR_OK) {
        give_up(server, error.text);
        return;
    }
    switchboard_attach_port(&server->board, port);
    event_add(server->boot_overdue, &(struct timeval){.tv_sec = BOOT_LIMIT_SECONDS});
}

static void on_control(struct switchboard *board, const struct message *message)
{
    struct server *server = container_of(board, struct server, board);
    if (message->header.kind == MESSAGE_BOOT && server->machine.pid == 0) {
        boot(server, message);
    } else if (message->header.kind == MESSAGE_READY) {
        server->ready = true;
        event_del(server->boot_overdue);
        switchboard_tell_lines(board, MESSAGE_READY, "");
    }
}

static void on_client(evutil_socket_t listener, short what, void *argument)
{
    (void)what;
    struct server *server = argument;
    int fd = accept(listener, NULL, NULL);
    if (fd >= 0 && peer_is_our_user(fd)) {
        message_send(fd, server->ready ? MESSAGE_READY : MESSAGE_COLD, 0, NULL, 0);
        switchboard_add_line(&server->board, ++server->last_session, fd);
    } else if (fd >= 0) {
        close(fd);
    }
}

static void on_dismissed(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    give_up(argument, "the guest was stopped");
    _exit(0);
}

/* Out of reach of the terminal's signals, and holding nothing open that another may wait on. */
static void withdraw(int listener, int owner)
{
    setsid();
    prctl(PR_SET_NAME, "guest-keeper");
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    owner = fcntl(owner, F_DUPFD, OWNER_FD + 1);
    dup2(listener, LISTENER_FD);
    dup2(owner, OWNER_FD);
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        dup2(null, fd);
    }
    closefrom(OWNER_FD + 1);
}

static _Noreturn void serve(void)
{
    struct event_base *events = event_base_new();
    struct server server = {.board = {events, on_control, on_port_lost, NULL, NULL}};
    server.boot_overdue = evtimer_new(events, on_boot_overdue, &server);
    event_add(event_new(events, LISTENER_FD, EV_READ | EV_PERSIST, on_client, &server), NULL);
    event_add(event_new(events, OWNER_FD, EV_READ, on_dismissed, &server), NULL);
    event_add(evsignal_new(events, SIGTERM, on_dismissed, &server), NULL);
    event_base_dispatch(events);
    _exit(1);
}

static bool listen_at_new_address(int listener, struct server_handle *handle)
{
    uint64_t number = 0;
    if (getrandom(&number, sizeof(number), 0) != sizeof(number)) {
        return false;
    }
    snprintf(handle->address, sizeof(handle->address), "hangar-%016" PRIx64, number);
    struct sockaddr_un name;
    socklen_t length = name_socket(&name, handle->address);
    return bind(listener, (struct sockaddr *)&name, length) == 0 &&
           listen(listener, SOMAXCONN) == 0;
}

bool server_start(struct server_handle *handle, bool detached)
{
    signal(SIGCHLD, SIG_DFL);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    int owner = (int)syscall(SYS_pidfd_open, getpid(), 0);
    handle->pid = -1;
    if (listener >= 0 && owner >= 0 && listen_at_new_address(listener, handle) &&
        (handle->pid = fork()) == 0) {
        withdraw(listener, owner);
        if (detached && fork() != 0) {
            _exit(0);
        }
        serve();
    }
    bool started = handle->pid > 0 || report_refusal("cannot keep a guest: %s", strerror(errno));
    close(listener);
    close(owner);
    if (started && detached) {
        waitpid(handle->pid, NULL, 0);
        handle->pid = 0;
    }
    return started;
}

int server_connect(const char *address)
{
    struct sockaddr_un name;
    socklen_t length = name_socket(&name, address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool connected = fd >= 0 && connect(fd, (struct sockaddr *)&name, length) == 0;
    if (connected && peer_is_our_user(fd)) {
        return fd;
    }
    report_notice("the guest that " SERVER_VARIABLE " names, %s, %s; unset it to boot another",
                  address, connected ? "is another user's" : "has gone");
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

const char *server_shared_address(void)
{
    const char *address = getenv(SERVER_VARIABLE);
    return address != NULL && address[0] != '\0' ? address : NULL;
}

void server_stop(const struct server_handle *handle)
{
    if (handle->pid > 0) {
        kill(handle->pid, SIGTERM);
        while (waitpid(handle->pid, NULL, 0) < 0 && errno == EINTR) {
        }
    }
}
