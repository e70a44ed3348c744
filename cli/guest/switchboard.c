#include "cli/guest/switchboard.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/memory.h"

struct line {
    struct switchboard *board;
    struct line *next;
    uint32_t session;
    int fd;
    struct event *readable;
};

static struct line **find_line(struct switchboard *board, uint32_t session)
{
    struct line **link = &board->lines;
    while (*link != NULL && (*link)->session != session) {
        link = &(*link)->next;
    }
    return link;
}

static void drop_line(struct line **link)
{
    struct line *line = *link;
    *link = line->next;
    event_free(line->readable);
    close(line->fd);
    free(line);
}

void switchboard_tell_port(struct switchboard *board, uint32_t session, enum message_kind kind)
{
    struct message_header header = {.session = session, .kind = kind};
    if (board->port != NULL) {
        bufferevent_write(board->port, &header, sizeof(header));
    }
}

void switchboard_tell_lines(const struct switchboard *board, enum message_kind kind,
                            const char *text)
{
    for (const struct line *line = board->lines; line != NULL; line = line->next) {
        message_send(line->fd, kind, 0, text, strlen(text));
    }
}

static void on_line_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct switchboard *board = ((struct line *)argument)->board;
    uint32_t session = ((struct line *)argument)->session;
    struct message message;
    if (!message_receive(fd, &message)) {
        switchboard_tell_port(board, session, MESSAGE_CLOSE);
        drop_line(find_line(board, session));
    } else if (message.header.kind == MESSAGE_BOOT) {
        board->on_control(board, &message);
    } else if (board->port != NULL) {
        message.header.session = session;
        bufferevent_write(board->port, &message,
                          sizeof(message.header) + message.header.length_bytes);
    }
}

void switchboard_add_line(struct switchboard *board, uint32_t session, int fd)
{
    struct line *line = memory_alloc(sizeof(*line));
    *line =
        (struct line){board, board->lines, session, fd,
                      event_new(board->events, fd, EV_READ | EV_PERSIST, on_line_readable, line)};
    event_add(line->readable, NULL);
    board->lines = line;
}

/* A stream has one message under way at a time, so a line whose reader stalls never fills. */
static void deliver(struct switchboard *board, const struct message *message)
{
    const struct message_header *header = &message->header;
    struct line **link = find_line(board, header->session);
    if (header->kind == MESSAGE_READY || header->kind == MESSAGE_OPEN) {
        board->on_control(board, message);
    } else if (*link != NULL && header->kind == MESSAGE_CLOSE) {
        drop_line(link);
    } else if (*link != NULL) {
        message_send((*link)->fd, header->kind, header->number, message->bytes,
                     header->length_bytes);
    }
}

static void on_port_readable(struct bufferevent *port, void *argument)
{
    struct switchboard *board = argument;
    struct evbuffer *input = bufferevent_get_input(port);
    struct message message;
    while (evbuffer_copyout(input, &message, sizeof(message.header)) == sizeof(message.header)) {
        size_t length = sizeof(message.header) + message.header.length_bytes;
        if (length > sizeof(message)) {
            board->on_port_lost(board);
            return;
        }
        if (evbuffer_get_length(input) < length) {
            return;
        }
        evbuffer_remove(input, &message, length);
        deliver(board, &message);
    }
}

static void on_port_ended(struct bufferevent *port, short what, void *argument)
{
    (void)port, (void)what;
    struct switchboard *board = argument;
    board->on_port_lost(board);
}

void switchboard_attach_port(struct switchboard *board, int fd)
{
    evutil_make_socket_nonblocking(fd);
    board->port = bufferevent_socket_new(board->events, fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(board->port, on_port_readable, NULL, on_port_ended, board);
    bufferevent_enable(board->port, EV_READ | EV_WRITE);
}

void switchboard_reset(struct switchboard *board)
{
    while (board->lines != NULL) {
        drop_line(&board->lines);
    }
    if (board->port != NULL) {
        bufferevent_free(board->port);
        board->port = NULL;
    }
}
