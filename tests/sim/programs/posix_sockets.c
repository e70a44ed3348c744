/* TCP on loopback. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/sim/programs/cases.h"

#define STREAM_BYTES ((size_t)6 << 20)

static char chunk[1 << 16];
static volatile sig_atomic_t broken_pipes;

static int socket_option(int fd, int level, int option)
{
    int value;
    CHECK(getsockopt(fd, level, option, &value, &(socklen_t){sizeof value}) == 0);
    return value;
}

static int start_connect(const struct sockaddr_in *address)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    CHECK_FAILS(connect(fd, (const struct sockaddr *)address, sizeof *address), EINPROGRESS);
    return fd;
}

CASE(nonblocking_connect)
{
    struct sockaddr_in address, own = {0}, seen = {0};
    int listener = listen_locally(4, &address);
    int fd = start_connect(&address);
    CHECK(await_events(fd, POLLOUT) == POLLOUT && socket_option(fd, SOL_SOCKET, SO_ERROR) == 0);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK_FAILS(connect(fd, (struct sockaddr *)&address, sizeof address), EISCONN);
    int accepted =
        accept4(listener, (struct sockaddr *)&seen, &(socklen_t){sizeof seen}, SOCK_NONBLOCK);
    CHECK(getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0);
    CHECK(own.sin_port == seen.sin_port && own.sin_addr.s_addr == seen.sin_addr.s_addr);
    CHECK_FAILS(read(accepted, chunk, 1), EAGAIN);
}

CASE(refused_connect)
{
    struct sockaddr_in address;
    close(listen_locally(1, &address));
    int fd = start_connect(&address);
    CHECK(await_events(fd, POLLOUT) == (POLLOUT | POLLERR | POLLHUP));
    CHECK(socket_option(fd, SOL_SOCKET, SO_ERROR) == ECONNREFUSED);
    CHECK(socket_option(fd, SOL_SOCKET, SO_ERROR) == 0);
    fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_FAILS(connect(fd, (struct sockaddr *)&address, sizeof address), ECONNREFUSED);
    CHECK_FAILS(read(fd, chunk, 1), ENOTCONN);
}

CASE(port_in_use)
{
    struct sockaddr_in address;
    int listener = listen_locally(1, &address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_FAILS(bind(fd, (struct sockaddr *)&address, sizeof address), EADDRINUSE);
    CHECK_FAILS(accept(fd, NULL, NULL), EINVAL);
    close(listener);
    CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
}

CASE(full_backlog_delays_connect)
{
    struct sockaddr_in address;
    int listener = listen_locally(1, &address);
    CHECK(await_events(start_connect(&address), POLLOUT) == POLLOUT);
    CHECK(await_events(start_connect(&address), POLLOUT) == POLLOUT);
    struct pollfd third = {.fd = start_connect(&address), .events = POLLOUT};
    CHECK(poll(&third, 1, 50) == 0);
    CHECK(accept(listener, NULL, NULL) >= 0);
    CHECK(poll(&third, 1, 5000) == 1 && third.revents == POLLOUT);
}

CASE(closing_listener_resets_unaccepted)
{
    struct sockaddr_in address;
    int listener = listen_locally(1, &address);
    int fd = start_connect(&address);
    CHECK(await_events(listener, POLLIN) == POLLIN);
    close(listener);
    CHECK((await_events(fd, POLLIN) & POLLERR) != 0);
    CHECK_FAILS(read(fd, chunk, 1), ECONNRESET);
}

static void *write_pattern(void *fd)
{
    static unsigned char pattern[STREAM_BYTES];
    for (size_t i = 0; i < STREAM_BYTES; i++) {
        pattern[i] = (unsigned char)(i % 251);
    }
    struct iovec pieces[] = {{pattern, 3}, {NULL, 0}, {pattern + 3, STREAM_BYTES - 3}};
    CHECK(writev(*(int *)fd, pieces, 3) == STREAM_BYTES);
    close(*(int *)fd);
    return NULL;
}

CASE(long_stream_arrives_in_order)
{
    int fds[2];
    connect_pair(fds);
    pthread_t writer;
    pthread_create(&writer, NULL, write_pattern, &fds[0]);
    size_t total = 0;
    struct iovec pieces[] = {{chunk, 100}, {chunk + 100, 9000}};
    for (ssize_t bytes; (bytes = readv(fds[1], pieces, 2)) > 0;) {
        for (ssize_t i = 0; i < bytes; i++) {
            CHECK((unsigned char)chunk[i] == total++ % 251);
        }
    }
    CHECK(total == STREAM_BYTES && pthread_join(writer, NULL) == 0);
}

CASE(small_buffers_push_back)
{
    int fds[2];
    connect_pair(fds);
    CHECK(setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &(int){16384}, sizeof(int)) == 0);
    CHECK(socket_option(fds[0], SOL_SOCKET, SO_SNDBUF) == 32768);
    size_t total = 0;
    struct pollfd writable = {.fd = fds[0], .events = POLLOUT};
    while (poll(&writable, 1, 100) == 1) {
        ssize_t bytes = send(fds[0], chunk, sizeof chunk, MSG_DONTWAIT);
        total += bytes > 0 ? (size_t)bytes : 0;
    }
    CHECK(total > 16384 && total < 400000);
    for (ssize_t bytes; total > 0; total -= (size_t)bytes) {
        bytes = read(fds[1], chunk, sizeof chunk);
        CHECK(bytes > 0);
    }
    CHECK(await_events(fds[0], POLLOUT) == POLLOUT);
}

CASE(half_close)
{
    int fds[2];
    connect_pair(fds);
    CHECK(write(fds[0], "ab", 2) == 2 && shutdown(fds[0], SHUT_WR) == 0);
    CHECK(await_events(fds[1], POLLRDHUP) == POLLRDHUP);
    CHECK(read(fds[1], chunk, 9) == 2);
    CHECK(read(fds[1], chunk, 9) == 0);
    CHECK_FAILS(send(fds[0], "c", 1, MSG_NOSIGNAL), EPIPE);
    CHECK(write(fds[1], "d", 1) == 1 && read(fds[0], chunk, 9) == 1);
}

CASE(close_with_unread_data_resets)
{
    int fds[2];
    connect_pair(fds);
    CHECK(write(fds[0], "a", 1) == 1 && await_events(fds[1], POLLIN) == POLLIN);
    CHECK(write(fds[1], "b", 1) == 1);
    close(fds[1]);
    CHECK(await_events(fds[0], 0) == (POLLERR | POLLHUP));
    CHECK(read(fds[0], chunk, 9) == 1);
    CHECK_FAILS(read(fds[0], chunk, 9), ECONNRESET);
    CHECK(read(fds[0], chunk, 9) == 0);
}

static void count_broken_pipe(int signal)
{
    broken_pipes += signal == SIGPIPE;
}

CASE(second_write_to_closed_peer_fails)
{
    signal(SIGPIPE, count_broken_pipe);
    int fds[2];
    connect_pair(fds);
    close(fds[1]);
    CHECK(read(fds[0], chunk, 1) == 0 && write(fds[0], "a", 1) == 1);
    CHECK(await_events(fds[0], 0) == (POLLERR | POLLHUP));
    CHECK_FAILS(send(fds[0], "b", 1, MSG_NOSIGNAL), EPIPE);
    CHECK(broken_pipes == 0);
    CHECK_FAILS(write(fds[0], "c", 1), EPIPE);
    CHECK(broken_pipes == 1);
}

CASE(messages_flags_and_options)
{
    int fds[2], unread = 0;
    connect_pair(fds);
    CHECK(setsockopt(fds[0], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    CHECK(socket_option(fds[0], IPPROTO_TCP, TCP_NODELAY) == 1);
    struct msghdr message = {.msg_iov = (struct iovec[]){{"ab", 2}, {"cd", 2}}, .msg_iovlen = 2};
    CHECK(sendmsg(fds[0], &message, 0) == 4 && recv(fds[1], chunk, 9, MSG_PEEK) == 4);
    CHECK(ioctl(fds[1], FIONREAD, &unread) == 0 && unread == 4 && send(fds[0], "e", 1, 0) == 1);
    message = (struct msghdr){.msg_iov = &(struct iovec){chunk, 5}, .msg_iovlen = 1};
    CHECK(recvmsg(fds[1], &message, MSG_WAITALL) == 5 && memcmp(chunk, "abcde", 5) == 0);
    struct timeval timeout = {0, 5000};
    CHECK(setsockopt(fds[1], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    volatile size_t unknown_to_compiler = 1; /* So that the fortified call is made. */
    CHECK_FAILS(recv(fds[1], chunk, unknown_to_compiler, 0), EAGAIN);
    CHECK_FAILS(read(fds[1], chunk, unknown_to_compiler), EAGAIN);
}
