#include "tests/sim/programs/cases.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_CASES 96
#define RANK_PORT 7471

static struct {
    const char *name;
    void (*run)(void);
} cases[MAX_CASES];
static size_t case_count;

void add_case(const char *name, void (*run)(void))
{
    CHECK(case_count < MAX_CASES);
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

void fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: %s is false (errno %d)\n", file, line, condition, errno);
    _exit(EXIT_FAILURE);
}

static int number_from_environment(const char *name, int fallback)
{
    const char *text = getenv(name);
    return text == NULL ? fallback : (int)strtol(text, NULL, 10);
}

int own_rank(void)
{
    return number_from_environment("RANK", 0);
}

int rank_count(void)
{
    return number_from_environment("SIZE", 1);
}

uint64_t now_ns(void)
{
    struct timespec now = time_after(CLOCK_MONOTONIC, 0);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

struct timespec time_after(clockid_t clock, uint64_t ns)
{
    struct timespec now;
    CHECK(clock_gettime(clock, &now) == 0);
    ns += (uint64_t)now.tv_nsec;
    return (struct timespec){now.tv_sec + (time_t)(ns / SECOND), (long)(ns % SECOND)};
}

static int listen_at(struct sockaddr_in *address, int backlog)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t bytes = sizeof *address;
    CHECK(bind(fd, (struct sockaddr *)address, bytes) == 0);
    CHECK(listen(fd, backlog) == 0);
    CHECK(getsockname(fd, (struct sockaddr *)address, &bytes) == 0);
    return fd;
}

int listen_locally(int backlog, struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return listen_at(address, backlog);
}

void connect_pair(int fds[2])
{
    struct sockaddr_in address;
    int listener = listen_locally(1, &address);
    fds[0] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(fds[0], (struct sockaddr *)&address, sizeof address) == 0);
    fds[1] = accept(listener, NULL, NULL);
    CHECK(fds[1] >= 0);
    close(listener);
}

int listen_as_rank(void)
{
    return listen_at(&(struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(RANK_PORT)},
                     rank_count());
}

int connect_to_rank(int rank)
{
    char host[32];
    snprintf(host, sizeof host, "node%d", rank);
    struct addrinfo *found;
    CHECK(getaddrinfo(host, NULL, NULL, &found) == 0);
    ((struct sockaddr_in *)found->ai_addr)->sin_port = htons(RANK_PORT);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(fd, found->ai_addr, found->ai_addrlen) == 0);
    freeaddrinfo(found);
    return fd;
}

int await_events(int fd, int events)
{
    struct pollfd query = {.fd = fd, .events = (short)events};
    CHECK(poll(&query, 1, 1000) >= 0);
    return query.revents;
}

/* With no argument, lists the cases. */
int main(int argc, char **argv)
{
    for (size_t i = 0; i < case_count; i++) {
        if (argc < 2) {
            puts(cases[i].name);
        } else if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return EXIT_SUCCESS;
        }
    }
    return argc < 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
