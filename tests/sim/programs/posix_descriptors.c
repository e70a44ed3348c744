/* Descriptors other than TCP sockets, and the ways of waiting for them. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "tests/sim/programs/cases.h"

static char chunk[4096];

CASE(pipe_fills_and_ends)
{
    int fds[2];
    CHECK(pipe2(fds, O_NONBLOCK | O_CLOEXEC) == 0 && fcntl(fds[0], F_GETFD) == FD_CLOEXEC);
    CHECK((fcntl(fds[1], F_GETFL) & (O_ACCMODE | O_NONBLOCK)) == (O_WRONLY | O_NONBLOCK));
    CHECK_FAILS(write(fds[0], chunk, 1), EBADF);
    int pages = 0;
    while (write(fds[1], chunk, sizeof chunk) > 0) {
        pages++;
    }
    CHECK(errno == EAGAIN && pages == 16);
    close(fds[1]);
    CHECK(await_events(fds[0], POLLIN) == (POLLIN | POLLHUP));
    while (read(fds[0], chunk, sizeof chunk) > 0) {
        pages--;
    }
    CHECK(pages == 0 && await_events(fds[0], POLLIN) == POLLHUP);
}

CASE(duplicates_keep_a_file_open)
{
    int fds[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
    int copy = dup(fds[0]);
    CHECK(dup2(copy, 200) == 200 && fcntl(copy, F_DUPFD, 100) >= 100);
    CHECK(close(fds[0]) == 0 && close(copy) == 0);
    CHECK_FAILS(close(copy), EBADF);
    CHECK(await_events(copy, POLLIN) == POLLNVAL);
    CHECK(write(200, "a", 1) == 1 && read(fds[1], chunk, 9) == 1);
    CHECK(shutdown(200, SHUT_WR) == 0 && read(fds[1], chunk, 9) == 0);
}

CASE(eventfd_counts)
{
    int fd = eventfd(2, EFD_NONBLOCK);
    eventfd_t value;
    CHECK(eventfd_write(fd, 3) == 0 && eventfd_read(fd, &value) == 0 && value == 5);
    CHECK_FAILS(eventfd_read(fd, &value), EAGAIN);
    CHECK(eventfd_read(eventfd(2, EFD_SEMAPHORE), &value) == 0 && value == 1);
}

static int ticking_timer(void)
{
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    CHECK(timerfd_settime(fd, 0, &(struct itimerspec){{0, 2 * MS}, {0, 2 * MS}}, NULL) == 0);
    return fd;
}

CASE(timerfd_counts_expiries)
{
    int fd = ticking_timer();
    uint64_t expiries;
    usleep(7000);
    CHECK(read(fd, &expiries, sizeof expiries) == sizeof expiries && expiries >= 3);
    CHECK(await_events(fd, POLLIN) == POLLIN);
    CHECK(timerfd_settime(fd, 0, &(struct itimerspec){0}, NULL) == 0);
    CHECK_FAILS(read(fd, &expiries, sizeof expiries), EAGAIN);
}

static int watch(int epoll, int operation, int fd, uint32_t events)
{
    return epoll_ctl(epoll, operation, fd, &(struct epoll_event){events, {.fd = fd}});
}

static int ready_count(int epoll)
{
    return epoll_wait(epoll, (struct epoll_event[4]){0}, 4, 0);
}

CASE(epoll_triggers)
{
    int epoll = epoll_create1(0);
    int level = eventfd(1, 0), edge = eventfd(1, 0), once = eventfd(1, 0);
    CHECK(watch(epoll, EPOLL_CTL_ADD, level, EPOLLIN) == 0);
    CHECK(watch(epoll, EPOLL_CTL_ADD, edge, EPOLLIN | EPOLLET) == 0);
    CHECK(watch(epoll, EPOLL_CTL_ADD, once, EPOLLIN | EPOLLONESHOT) == 0);
    CHECK_FAILS(watch(epoll, EPOLL_CTL_ADD, once, EPOLLIN), EEXIST);
    CHECK(await_events(epoll, POLLIN) == POLLIN && ready_count(epoll) == 3);
    CHECK(ready_count(epoll) == 1);
    CHECK(eventfd_write(edge, 1) == 0 && eventfd_write(once, 1) == 0 && ready_count(epoll) == 2);
    CHECK(watch(epoll, EPOLL_CTL_MOD, once, EPOLLIN) == 0 && ready_count(epoll) == 2);
    CHECK(close(level) == 0 && watch(epoll, EPOLL_CTL_DEL, once, 0) == 0);
    CHECK(ready_count(epoll) == 0);
    CHECK_FAILS(watch(epoll, EPOLL_CTL_DEL, once, 0), ENOENT);
}

CASE(polling_descriptors_lets_time_pass)
{
    int epoll = epoll_create1(0);
    CHECK(watch(epoll, EPOLL_CTL_ADD, ticking_timer(), EPOLLIN) == 0);
    while (ready_count(epoll) == 0) {
    }
    for (int fd = ticking_timer(); read(fd, chunk, sizeof(uint64_t)) < 0;) {
        CHECK(errno == EAGAIN);
    }
}

CASE(select_and_ppoll)
{
    int idle = eventfd(0, 0), timer = ticking_timer();
    fd_set reads;
    FD_ZERO(&reads);
    FD_SET(idle, &reads);
    FD_SET(timer, &reads);
    struct timeval timeout = {5, 0};
    CHECK(select(FD_SETSIZE, &reads, NULL, NULL, &timeout) == 1);
    CHECK(FD_ISSET(timer, &reads) && !FD_ISSET(idle, &reads));
    uint64_t start_ns = now_ns();
    CHECK(ppoll(&(struct pollfd){idle, POLLIN, 0}, 1, &(struct timespec){0, MS}, NULL) == 0);
    CHECK(now_ns() - start_ns >= MS);
}

CASE(real_files_mix_with_simulated_ones)
{
    int fds[2];
    CHECK(pipe(fds) == 0);
    int file = memfd_create("scratch", 0);
    CHECK(file != fds[0] && file != fds[1] && await_events(file, POLLIN) == POLLIN);
    CHECK(dup2(file, STDOUT_FILENO) == STDOUT_FILENO && printf("%d", 42) == 2);
    CHECK(fflush(stdout) == 0 && pread(file, chunk, 9, 0) == 2 && memcmp(chunk, "42", 2) == 0);
    CHECK(dprintf(fds[1], "%s\n", "line") == 5);
    CHECK(strcmp(fgets(chunk, sizeof chunk, fdopen(fds[0], "r")), "line\n") == 0);
}
