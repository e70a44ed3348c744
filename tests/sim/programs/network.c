/* Cases between simulated hosts. */
#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <event2/thread.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "tests/sim/programs/cases.h"

#define MESSAGE_BYTES 64
#define CHUNK_BYTES ((size_t)1 << 16)
#define BULK_BYTES ((size_t)32 << 20)

struct ring {
    struct event_base *base;
    int to_next, from_previous;
    int laps;
};

static void join_ring(struct ring *ring)
{
    int listener = listen_as_rank();
    ring->to_next = connect_to_rank((own_rank() + 1) % rank_count());
    ring->from_previous = accept(listener, NULL, NULL);
}

/* Every process passes messages on at once. Prints the mean time of a step. */
CASE(epoll_ring)
{
    const char *setting = getenv("STEPS");
    long steps = setting != NULL ? strtol(setting, NULL, 10) : 100;
    struct ring ring;
    join_ring(&ring);
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, ring.from_previous, &event) == 0);
    char message[MESSAGE_BYTES] = "";
    uint64_t start_ns = now_ns();
    for (long i = 0; i < steps; i++) {
        CHECK(write(ring.to_next, message, sizeof message) == sizeof message);
        CHECK(epoll_wait(epoll, &event, 1, -1) == 1);
        CHECK(read(ring.from_previous, message, sizeof message) == sizeof message);
    }
    if (own_rank() == 0) {
        printf("%.0f\n", (double)(now_ns() - start_ns) / (double)steps);
    }
}

static void pass_token(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct ring *ring = argument;
    int token;
    CHECK(read(fd, &token, sizeof token) == sizeof token);
    token++;
    if (++ring->laps == 10) {
        event_base_loopbreak(ring->base);
    }
    if (ring->laps == 10 && own_rank() == 0) {
        printf("token %d\n", token);
    } else {
        CHECK(write(ring->to_next, &token, sizeof token) == sizeof token);
    }
}

static void start_token(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    CHECK(write(((struct ring *)argument)->to_next, &(int){0}, sizeof(int)) == sizeof(int));
}

static void *run_loop(void *base)
{
    CHECK(event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY) == 0);
    return NULL;
}

/* The events are added while the loop's thread is asleep in epoll_wait. */
CASE(libevent_ring)
{
    CHECK(evthread_use_pthreads() == 0);
    struct ring ring = {.base = event_base_new()};
    CHECK(strcmp(event_base_get_method(ring.base), "epoll") == 0);
    pthread_t loop;
    CHECK(pthread_create(&loop, NULL, run_loop, ring.base) == 0);
    join_ring(&ring);
    struct event *readable =
        event_new(ring.base, ring.from_previous, EV_READ | EV_PERSIST, pass_token, &ring);
    CHECK(event_add(readable, NULL) == 0);
    if (own_rank() == 0) {
        event_base_once(ring.base, -1, EV_TIMEOUT, start_token, &ring, &(struct timeval){2, 0});
    }
    CHECK(pthread_join(loop, NULL) == 0);
    CHECK(now_ns() > 2 * SECOND);
    event_free(readable);
    event_base_free(ring.base);
}

static void *drain(void *fd)
{
    char chunk[CHUNK_BYTES] = "";
    size_t total = 0;
    for (ssize_t bytes; (bytes = read((int)(intptr_t)fd, chunk, sizeof chunk)) > 0;) {
        total += (size_t)bytes;
    }
    CHECK(total == BULK_BYTES);
    return NULL;
}

/* Everyone sends to process 0 at once, which prints the total rate in Mbit/s. */
CASE(incast)
{
    char chunk[CHUNK_BYTES] = "";
    if (own_rank() != 0) {
        int fd = connect_to_rank(0);
        for (size_t sent = 0; sent < BULK_BYTES; sent += sizeof chunk) {
            CHECK(write(fd, chunk, sizeof chunk) == sizeof chunk);
        }
        return;
    }
    int listener = listen_as_rank();
    int senders = rank_count() - 1;
    pthread_t readers[8];
    for (int i = 0; i < senders; i++) {
        pthread_create(&readers[i], NULL, drain, (void *)(intptr_t)accept(listener, NULL, NULL));
    }
    for (int i = 0; i < senders; i++) {
        pthread_join(readers[i], NULL);
    }
    printf("%.0f\n", 8e3 * BULK_BYTES * senders / (double)now_ns());
}

static void *read_to_end(void *fd)
{
    char chunk[CHUNK_BYTES];
    while (read((int)(intptr_t)fd, chunk, sizeof chunk) > 0) {
    }
    return NULL;
}

/* Each process sends to all the others at once, in uneven amounts, and prints when it has all that
 * was sent to it. */
CASE(uneven_all_to_all)
{
    static char block[3 * CHUNK_BYTES];
    pthread_t readers[32];
    int to[32];
    int listener = listen_as_rank();
    for (int step = 1; step < rank_count(); step++) {
        to[step] = connect_to_rank((own_rank() + step) % rank_count());
        pthread_create(&readers[step], NULL, read_to_end,
                       (void *)(intptr_t)accept(listener, NULL, NULL));
    }
    uint64_t start_ns = now_ns();
    for (int step = 1; step < rank_count(); step++) {
        size_t bytes = sizeof block / (1 + (own_rank() * 5 + step * step) % 11);
        CHECK(write(to[step], block, bytes) == (ssize_t)bytes);
        close(to[step]);
    }
    for (int step = 1; step < rank_count(); step++) {
        pthread_join(readers[step], NULL);
    }
    printf("%.0f\n", (double)(now_ns() - start_ns));
}

/* Process 0 prints the order in which it hears from the others. */
CASE(arrival_order)
{
    char name = (char)('a' + own_rank());
    if (own_rank() != 0) {
        CHECK(write(connect_to_rank(0), &name, 1) == 1);
        return;
    }
    int listener = listen_as_rank();
    for (int i = 1; i < rank_count(); i++) {
        CHECK(read(accept(listener, NULL, NULL), &name, 1) == 1);
        putchar(name);
    }
    putchar('\n');
}

CASE(first_read_size)
{
    char chunk[CHUNK_BYTES] = "";
    int fds[2];
    connect_pair(fds);
    for (int i = 0; i < 16; i++) {
        CHECK(write(fds[0], chunk, 20000) == 20000);
        ssize_t first = read(fds[1], chunk, sizeof chunk);
        CHECK(first == 20000 || (first % 1448 == 0 && read(fds[1], chunk, 20000) == 20000 - first));
        printf("%zd ", first);
    }
    putchar('\n');
}

CASE(capacity_for_idle_reader)
{
    char chunk[CHUNK_BYTES] = "";
    int fds[2];
    connect_pair(fds);
    size_t total = 0;
    for (int round = 0; round < 3; round++) {
        for (ssize_t bytes; (bytes = send(fds[0], chunk, sizeof chunk, MSG_DONTWAIT)) > 0;) {
            total += (size_t)bytes;
        }
        sleep(1);
    }
    printf("%zu\n", total >> 10);
}

CASE(peer_is_killed)
{
    if (own_rank() == 1) {
        connect_to_rank(0);
        sleep(1);
        raise(SIGKILL);
    }
    int fd = accept(listen_as_rank(), NULL, NULL);
    CHECK(write(fd, "unread", 6) == 6);
    CHECK_FAILS(read(fd, &(char){0}, 1), ECONNRESET);
    CHECK(write(fd, "x", 1) == -1);
    puts("SIGPIPE did not end this process");
}

CASE(interfaces)
{
    struct ifaddrs *list;
    CHECK(getifaddrs(&list) == 0);
    for (struct ifaddrs *entry = list; entry != NULL; entry = entry->ifa_next) {
        char name[64];
        CHECK(getnameinfo(entry->ifa_addr, sizeof(struct sockaddr_in), name, sizeof name, NULL, 0,
                          0) == 0);
        printf("%s=%s=%s ", entry->ifa_name,
               inet_ntoa(((struct sockaddr_in *)entry->ifa_addr)->sin_addr), name);
    }
    freeifaddrs(list);
    puts(inet_ntoa(*(struct in_addr *)gethostbyname("node0")->h_addr));
    CHECK_FAILS(socket(AF_PACKET, SOCK_RAW, 0), EAFNOSUPPORT);
    CHECK_FAILS(send(socket(AF_INET, SOCK_DGRAM, 0), "", 1, 0), EOPNOTSUPP);
}

CASE(stuck_on_sockets)
{
    if (own_rank() == 0) {
        int listener = listen_as_rank();
        accept(listener, NULL, NULL);
        accept(listener, NULL, NULL);
    } else {
        CHECK(read(connect_to_rank(0), &(char){0}, 1) == 1);
    }
}
