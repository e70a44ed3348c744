#include "cli/cluster/meeting.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/support/report.h"
#include "engine/base/list.h"
#include "engine/base/memory.h"

enum {
    DIAL_SECONDS = 4,
    MEETING_SECONDS = 20 + DIAL_SECONDS * MEETING_MOST_ADDRESSES,
};

struct answer {
    uint8_t password[JOB_SECRET_BYTES];
    uint32_t rank;
};

struct meeting {
    const struct invitation *invitation;
    const struct trace_header *job;
    int *fds;
    uint32_t absent_count;
    struct event_base *events;
    struct list callers;
};

/* A connection that has yet to prove itself. */
struct caller {
    struct list node;
    struct meeting *meeting;
    struct event *readable;
    struct answer answer;
    size_t answer_bytes;
};

static bool is_wanted(const struct ifaddrs *entry, struct in_addr address, const char *list)
{
    if (list == NULL) {
        return (entry->ifa_flags & IFF_LOOPBACK) == 0;
    }
    struct tcp_subnet own = tcp_subnet_of_ipv4(address, 32);
    for (char item[PARAM_TEXT_BYTES]; tcp_list_next(&list, item);) {
        struct tcp_subnet listed;
        if (tcp_subnet_parse(item, &listed) ? tcp_subnet_contains(&listed, &own.address)
                                            : strcmp(item, entry->ifa_name) == 0) {
            return true;
        }
    }
    return false;
}

static void list_addresses(struct invitation *invitation, const char *interfaces)
{
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0) {
        return;
    }
    for (const struct ifaddrs *entry = all; entry != NULL; entry = entry->ifa_next) {
        const struct sockaddr_in *own = (const struct sockaddr_in *)entry->ifa_addr;
        if (own != NULL && own->sin_family == AF_INET && (entry->ifa_flags & IFF_UP) != 0 &&
            invitation->address_count < MEETING_MOST_ADDRESSES &&
            is_wanted(entry, own->sin_addr, interfaces)) {
            invitation->addresses[invitation->address_count++] = own->sin_addr.s_addr;
        }
    }
    freeifaddrs(all);
}

int meeting_open(struct invitation *invitation, const char *interfaces)
{
    list_addresses(invitation, interfaces);
    if (invitation->address_count == 0) {
        report_notice("rank 0's node has no IPv4 address for the others to reach%s%s",
                      interfaces != NULL ? " in oob_tcp_if_include " : "",
                      interfaces != NULL ? interfaces : "");
        return -1;
    }
    invitation->bound = invitation->address_count == 1 ? invitation->addresses[0] : INADDR_ANY;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {invitation->bound}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}) != 0 ||
        getrandom(invitation->greeting, JOB_SECRET_BYTES, 0) != JOB_SECRET_BYTES ||
        getrandom(invitation->password, JOB_SECRET_BYTES, 0) != JOB_SECRET_BYTES) {
        report_notice("cannot listen for the other nodes: %s", strerror(errno));
        evutil_closesocket(fd);
        return -1;
    }
    invitation->port = address.sin_port;
    return fd;
}

static bool admit(struct meeting *meeting, const struct answer *answer, int fd)
{
    if (memcmp(answer->password, meeting->invitation->password, JOB_SECRET_BYTES) != 0 ||
        answer->rank >= meeting->job->rank_count) {
        return false;
    }
    uint32_t host = meeting->job->placement[answer->rank];
    if (host == 0 || meeting->fds[host] >= 0) {
        return false;
    }
    meeting->fds[host] = fd;
    if (--meeting->absent_count == 0) {
        event_base_loopbreak(meeting->events);
    }
    return true;
}

static void dismiss(struct caller *caller, bool admitted)
{
    int fd = event_get_fd(caller->readable);
    event_free(caller->readable);
    list_remove(&caller->node);
    free(caller);
    if (!admitted) {
        close(fd);
    }
}

static void on_answer(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct caller *caller = argument;
    size_t missing = sizeof(caller->answer) - caller->answer_bytes;
    ssize_t got = recv(fd, (char *)&caller->answer + caller->answer_bytes, missing, 0);
    if (got == (ssize_t)missing) {
        dismiss(caller, admit(caller->meeting, &caller->answer, fd));
    } else if (got > 0) {
        caller->answer_bytes += (size_t)got;
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        dismiss(caller, false);
    }
}

/* Silent strangers must not use up the descriptors, so the oldest caller then makes room. */
static void on_call(evutil_socket_t listener, short what, void *argument)
{
    (void)what;
    struct meeting *meeting = argument;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0) {
        if (errno == EMFILE && !list_empty(&meeting->callers)) {
            dismiss(container_of(meeting->callers.next, struct caller, node), false);
        }
        return;
    }
    send(fd, meeting->invitation->greeting, JOB_SECRET_BYTES, MSG_NOSIGNAL);
    struct caller *caller = memory_zeroed(1, sizeof(*caller));
    caller->meeting = meeting;
    caller->readable = event_new(meeting->events, fd, EV_READ | EV_PERSIST, on_answer, caller);
    event_add(caller->readable, NULL);
    list_push_back(&meeting->callers, &caller->node);
}

bool meeting_hold(int listener, const struct invitation *invitation, const struct trace_header *job,
                  int *fds)
{
    struct meeting meeting = {invitation, job, fds, job->host_count - 1, event_base_new(), {0}};
    list_init(&meeting.callers);
    memset(fds, -1, job->host_count * sizeof(*fds));
    struct event *calls =
        event_new(meeting.events, listener, EV_READ | EV_PERSIST, on_call, &meeting);
    event_add(calls, NULL);
    event_base_loopexit(meeting.events, &(struct timeval){.tv_sec = MEETING_SECONDS});
    event_base_dispatch(meeting.events);
    list_for_each (node, &meeting.callers) {
        dismiss(container_of(node, struct caller, node), false);
    }
    event_free(calls);
    event_base_free(meeting.events);
    for (uint32_t host = 1; host < job->host_count; host++) {
        if (fds[host] < 0) {
            return report_refusal("node %s did not reach rank 0's node within %d seconds",
                                  job->hosts[host].name, MEETING_SECONDS);
        }
    }
    return true;
}

/* Returns 0 or an errno. */
static int dial(int fd, const struct invitation *invitation, in_addr_t address, uint32_t rank)
{
    struct sockaddr_in head = {AF_INET, invitation->port, {address}, {0}};
    struct timeval to_connect = {.tv_sec = DIAL_SECONDS};
    struct timeval to_greet = {.tv_sec = MEETING_SECONDS / 4}; /* It may still be reading cards. */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &to_connect, sizeof(to_connect));
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &to_greet, sizeof(to_greet));
    if (connect(fd, (struct sockaddr *)&head, sizeof(head)) != 0) {
        return errno == EINPROGRESS ? ETIMEDOUT : errno;
    }
    uint8_t greeting[JOB_SECRET_BYTES];
    if (recv(fd, greeting, sizeof(greeting), MSG_WAITALL) != sizeof(greeting) ||
        memcmp(greeting, invitation->greeting, sizeof(greeting)) != 0) {
        return ECONNREFUSED;
    }
    struct answer answer = {.rank = rank};
    memcpy(answer.password, invitation->password, JOB_SECRET_BYTES);
    return send(fd, &answer, sizeof(answer), MSG_NOSIGNAL) == sizeof(answer) ? 0 : errno;
}

/* Where nothing answered, the head may only be busy, so the addresses are tried again. */
int meeting_attend(const struct invitation *invitation, uint32_t rank, in_addr_t *address)
{
    int cause = 0;
    bool unanswered = false;
    for (size_t i = 0; i < (unanswered ? MEETING_MOST_ADDRESSES : invitation->address_count); i++) {
        *address = invitation->addresses[i % invitation->address_count];
        int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        cause = fd < 0 ? errno : dial(fd, invitation, *address, rank);
        if (cause == 0) {
            return fd;
        }
        unanswered |= cause == ETIMEDOUT;
        evutil_closesocket(fd);
    }
    report_notice("the node of rank %u cannot reach rank 0's, last tried at %s: %s; "
                  "--mca oob_tcp_if_include chooses the network",
                  rank, inet_ntoa((struct in_addr){*address}), strerror(cause));
    return -1;
}
