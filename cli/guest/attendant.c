/* The guest's first process, once it is set up: starts a session for each client. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/guest/session.h"
#include "cli/guest/switchboard.h"
#include "engine/base/memory.h"

enum {
    SESSION_STACK_BYTES = 1 << 20,
    SESSION_LINE = 3
};

static int begin_session(void *line)
{
    dup2(*(int *)line, SESSION_LINE);
    closefrom(SESSION_LINE + 1);
    signal(SIGCHLD, SIG_DFL);
    session_serve(SESSION_LINE);
    return 0;
}

static void on_open(struct switchboard *board, const struct message *message)
{
    static _Alignas(16) char stack[SESSION_STACK_BYTES]; /* Each session has its own copy. */
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0) {
        switchboard_tell_port(board, message->header.session, MESSAGE_CLOSE);
        return;
    }
    clone(begin_session, stack + sizeof(stack), CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, &ends[1]);
    close(ends[1]);
    switchboard_add_line(board, message->header.session, ends[0]);
}

static void on_port_lost(struct switchboard *board)
{
    event_base_loopbreak(board->events);
}

/* A name that is held open is not looked up on the host again, and each library is behind one. */
static void hold_system_links(void)
{
    static const char *const links[] = {"/bin", "/lib", "/lib64"};
    for (size_t i = 0; i < ARRAY_LENGTH(links); i++) {
        open(links[i], O_PATH | O_NOFOLLOW);
    }
}

int main(int argc, char **argv)
{
    int port = argc == 2 ? open(argv[1], O_RDWR) : -1;
    if (port < 0) {
        fputs("the attendant runs in Hangar's guest, and needs the port to its host\n", stderr);
        return EXIT_FAILURE;
    }
    signal(SIGCHLD, SIG_IGN);
    hold_system_links();
    struct switchboard board = {event_base_new(), on_open, on_port_lost, NULL, NULL};
    switchboard_attach_port(&board, port);
    switchboard_tell_port(&board, 0, MESSAGE_READY);
    return event_base_dispatch(board.events);
}
