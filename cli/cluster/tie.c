#include "cli/cluster/tie.h"

#include <errno.h>
#include <event2/buffer.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    SILENCE_SECONDS = 20, /* After which the other node counts as lost. */
    PROBE_SECONDS = 2,
    CHECK_MS = 1000,
    READ_BYTES = 1 << 16,
};

struct header {
    uint64_t kind, subject, bytes;
};

/* It asks whether the other kernel answers, so a process that is stopped, or that waits for its
 * output to be read, is not lost. TCP_USER_TIMEOUT would not tell those apart. */
static bool has_gone_silent(const struct tie *tie)
{
    struct tcp_info info;
    return getsockopt(tie->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}) == 0 &&
           (info.tcpi_retransmits > 0 || info.tcpi_probes > 1) &&
           info.tcpi_last_ack_recv > SILENCE_SECONDS * 1000;
}

static void on_check(evutil_socket_t fd, short what, void *tie)
{
    (void)fd, (void)what;
    if (has_gone_silent(tie)) {
        tie_lose(tie, "it has stopped answering");
    }
}

/* False if no whole message has come, or the tie is now closed. */
static bool hand_up(struct tie *tie)
{
    struct header header;
    if (evbuffer_copyout(tie->input, &header, sizeof(header)) != sizeof(header) ||
        evbuffer_get_length(tie->input) - sizeof(header) < header.bytes) {
        return false;
    }
    size_t bytes = sizeof(header) + header.bytes;
    const uint8_t *whole = evbuffer_pullup(tie->input, (ev_ssize_t)bytes);
    struct tie_message message = {(enum tie_kind)header.kind, header.subject,
                                  whole + sizeof(header), header.bytes};
    if (!tie->on_message(tie->context, &message)) {
        tie_lose(tie, "it sent a message that makes no sense");
    }
    return tie->open && evbuffer_drain(tie->input, bytes) == 0;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct tie *tie = argument;
    char bytes[READ_BYTES];
    ssize_t got = recv(fd, bytes, sizeof(bytes), 0);
    if (got > 0) {
        evbuffer_add(tie->input, bytes, (size_t)got);
        while (hand_up(tie)) {
        }
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        tie_lose(tie, got == 0 || errno == ECONNRESET ? "its `hangar` has ended" : strerror(errno));
    }
}

/* Returns whether anything is left. The reading side finds out about a broken connection. */
static bool write_some(struct tie *tie)
{
    if (evbuffer_get_length(tie->output) > 0 && evbuffer_write(tie->output, tie->fd) < 0 &&
        errno != EAGAIN && errno != EINTR) {
        evbuffer_drain(tie->output, evbuffer_get_length(tie->output));
    }
    return evbuffer_get_length(tie->output) > 0;
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct tie *tie = argument;
    if (write_some(tie)) {
        event_add(tie->writable, NULL);
    }
}

void tie_open(struct tie *tie, struct event_base *events, int fd)
{
    evutil_make_socket_nonblocking(fd);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){PROBE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){PROBE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){SILENCE_SECONDS}, sizeof(int));
    tie->open = true;
    tie->fd = fd;
    tie->input = evbuffer_new();
    tie->output = evbuffer_new();
    tie->readable = event_new(events, fd, EV_READ | EV_PERSIST, on_readable, tie);
    tie->writable = event_new(events, fd, EV_WRITE, on_writable, tie);
    tie->check = event_new(events, -1, EV_PERSIST, on_check, tie);
    event_add(tie->readable, NULL);
    event_add(tie->check, &(struct timeval){.tv_sec = CHECK_MS / 1000});
}

void tie_send(struct tie *tie, enum tie_kind kind, uint64_t subject, const void *payload,
              size_t bytes)
{
    if (!tie->open) {
        return;
    }
    evbuffer_add(tie->output, &(struct header){kind, subject, bytes}, sizeof(struct header));
    if (bytes > 0) {
        evbuffer_add(tie->output, payload, bytes);
    }
    event_add(tie->writable, NULL);
}

void tie_push(struct tie *tie)
{
    if (tie->open) {
        write_some(tie);
    }
}

void tie_flush(struct tie *tie)
{
    while (tie->open && write_some(tie) && !has_gone_silent(tie)) {
        poll(&(struct pollfd){.fd = tie->fd, .events = POLLOUT}, 1, CHECK_MS);
    }
}

void tie_lose(struct tie *tie, const char *why)
{
    if (tie->open) {
        tie_close(tie);
        tie->on_lost(tie->context, why);
    }
}

void tie_close(struct tie *tie)
{
    if (!tie->open) {
        return;
    }
    tie->open = false;
    event_free(tie->check);
    event_free(tie->writable);
    event_free(tie->readable);
    evbuffer_free(tie->output);
    evbuffer_free(tie->input);
    shutdown(tie->fd, SHUT_RDWR); /* The keeper has inherited the descriptor. */
    close(tie->fd);
}
