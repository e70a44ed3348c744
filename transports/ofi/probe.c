#include "transports/ofi/probe.h"

#include <errno.h>
#include <event2/event.h>
#include <unistd.h>

static void on_answer(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct ofi_probe *probe = argument;
    socklen_t bytes = sizeof(probe->error);
    if (probe->error == 0) {
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &probe->error, &bytes);
    }
    probe->on_end(probe, probe->error);
}

void ofi_probe_start(struct ofi_probe *probe, struct event_base *events, struct sockaddr_in to)
{
    int fd =
        probe->has_started ? -1 : socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return;
    }
    probe->has_started = true;
    probe->event = event_new(events, fd, EV_WRITE, on_answer, probe);
    if (connect(fd, (const struct sockaddr *)&to, sizeof(to)) == 0 || errno == EINPROGRESS) {
        event_add(probe->event, NULL);
    } else {
        probe->error = errno;
        event_active(probe->event, EV_WRITE, 0);
    }
}

void ofi_probe_stop(struct ofi_probe *probe)
{
    if (probe->event != NULL) {
        int fd = event_get_fd(probe->event);
        event_free(probe->event);
        close(fd);
        probe->event = NULL;
    }
}
