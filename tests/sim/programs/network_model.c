/* Cases for IPv6, Nagle's algorithm and cut links. */
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/programs/cases.h"

#define REQUESTS 5

static int connect_ranks(void)
{
    return own_rank() == 0 ? accept(listen_as_rank(), NULL, NULL) : connect_to_rank(0);
}

/* Rank 1 prints how many milliseconds each request took, whose header and body are two writes. */
static void make_split_requests(int option)
{
    int fd = connect_ranks();
    char bytes[16] = "";
    for (int i = 0; i < REQUESTS; i++) {
        CHECK(option == 0 || setsockopt(fd, IPPROTO_TCP, option, &(int){1}, sizeof(int)) == 0);
        uint64_t began_ns = now_ns();
        if (own_rank() == 0) {
            CHECK(recv(fd, bytes, 16, MSG_WAITALL) == 16 && write(fd, bytes, 1) == 1);
        } else {
            CHECK(write(fd, bytes, 8) == 8 && write(fd, bytes, 8) == 8 && read(fd, bytes, 1) == 1);
            printf("%d%c", (int)((now_ns() - began_ns) / MS), i + 1 < REQUESTS ? ' ' : '\n');
        }
    }
}

CASE(split_requests)
{
    make_split_requests(0);
}

CASE(split_requests_without_delay)
{
    make_split_requests(TCP_NODELAY);
}

CASE(split_requests_with_quick_acks)
{
    make_split_requests(TCP_QUICKACK);
}

static int listen_on_ipv6(uint16_t port, int is_ipv6_only)
{
    struct sockaddr_in6 any = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    int fd = socket(AF_INET6, SOCK_STREAM, 0);
    CHECK(setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &is_ipv6_only, sizeof(int)) == 0);
    CHECK(bind(fd, (struct sockaddr *)&any, sizeof any) == 0 && listen(fd, 8) == 0);
    return fd;
}

static void print_caller(int listener)
{
    struct sockaddr_in6 from;
    char digits[INET6_ADDRSTRLEN];
    char name[64];
    CHECK(accept(listener, (struct sockaddr *)&from, &(socklen_t){sizeof from}) >= 0);
    CHECK(getnameinfo((struct sockaddr *)&from, sizeof from, name, sizeof name, NULL, 0, 0) == 0);
    printf("%s=%s\n", inet_ntop(AF_INET6, &from.sin6_addr, digits, sizeof digits), name);
}

static void dial_each_address(const char *host, const char *port)
{
    struct addrinfo *found;
    CHECK(getaddrinfo(host, port, NULL, &found) == 0);
    for (const struct addrinfo *one = found; one != NULL; one = one->ai_next) {
        int fd = socket(one->ai_family, SOCK_STREAM, 0);
        printf("%s %s\n", port,
               connect(fd, one->ai_addr, one->ai_addrlen) == 0 ? "open" : strerror(errno));
    }
    freeaddrinfo(found);
}

CASE(dual_stack)
{
    if (own_rank() == 1) {
        usleep(1000);
        dial_each_address("node0", "80");
        dial_each_address("node0", "81");
        return;
    }
    int both = listen_on_ipv6(80, 0);
    int only = listen_on_ipv6(81, 1);
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(80)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_FAILS(bind(fd, (struct sockaddr *)&ipv4, sizeof ipv4), EADDRINUSE);
    ipv4.sin_port = htons(81);
    CHECK(bind(fd, (struct sockaddr *)&ipv4, sizeof ipv4) == 0);
    print_caller(both);
    print_caller(both);
    print_caller(only);
}
