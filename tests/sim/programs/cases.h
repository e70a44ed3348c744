/* A test program is a set of cases, and its argument names the one to run. */
#ifndef HANGAR_TESTS_SIM_PROGRAMS_CASES_H
#define HANGAR_TESTS_SIM_PROGRAMS_CASES_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

#define CASE(name) \
    static void name(void); \
    __attribute__((constructor)) static void register_##name(void) \
    { \
        add_case(#name, name); \
    } \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define CHECK_FAILS(call, error) CHECK((call) == -1 && errno == (error))

void add_case(const char *name, void (*run)(void));
__attribute__((noreturn)) void fail(const char *file, int line, const char *condition);

int own_rank(void);
int rank_count(void);
uint64_t now_ns(void);
struct timespec time_after(clockid_t clock, uint64_t ns);

/* Listens on loopback, at a port of the system's choosing. */
int listen_locally(int backlog, struct sockaddr_in *address);
void connect_pair(int fds[2]);

/* Between simulated hosts, where each process has a host to itself. */
int listen_as_rank(void);
int connect_to_rank(int rank);

/* What poll() says of a descriptor once one of `events` is there, or after a second. */
int await_events(int fd, int events);

#ifdef __cplusplus
}
#endif

#endif
