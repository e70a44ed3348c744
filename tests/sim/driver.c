/* A driver for the simulator's tests. It runs copies of the program that it is preloaded into and
 * prints what happens. Its settings come from the environment:
 *
 *   SIM_SEED, SIM_PROCESSES, SIM_HOSTS   numbers; process i runs on host "node<i mod hosts>"
 *   SIM_PLATFORM, SIM_ALL_FLOWS, SIM_WATCHDOG_MS   as in sim_config
 *   SIM_CASE                             the program's argument
 *
 * When nothing more can happen it describes and visits each thread, then kills what is left. */
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include "sim/core/image.h"
#include "sim/core/process.h"
#include "sim/sim.h"
#include "tests/sim/shared_page.h"

#define REFUSED_STATUS 99
#define NS_PER_MS 1000000

struct rank {
    int number;
    struct sim_process *process;
    char *line;
    size_t line_bytes;
};

struct visit {
    int frames;
    _Unwind_Reason_Code ending;
    const struct rank *context;
};

static size_t process_count, host_count;

static size_t setting(const char *name, size_t fallback)
{
    const char *text = getenv(name);
    return text == NULL ? fallback : strtoul(text, NULL, 10);
}

static char *numbered(const char *prefix, size_t number)
{
    char *text;
    if (asprintf(&text, "%s%zu", prefix, number) < 0) {
        abort();
    }
    return text;
}

void sim_driver_configure(struct sim_config *config)
{
    process_count = setting("SIM_PROCESSES", 1);
    host_count = setting("SIM_HOSTS", process_count);
    const char **hosts = calloc(host_count, sizeof *hosts);
    for (size_t i = 0; i < host_count; i++) {
        hosts[i] = numbered("node", i);
    }
    config->hosts = hosts;
    config->host_count = host_count;
    config->seed = setting("SIM_SEED", 1);
    config->platform_path = getenv("SIM_PLATFORM");
    config->every_packet_is_a_flow = setting("SIM_ALL_FLOWS", 0) != 0;
    config->watchdog_ns = setting("SIM_WATCHDOG_MS", 0) * NS_PER_MS;
}

void sim_driver_output(void *context, int fd, const char *bytes, size_t length)
{
    struct rank *rank = context;
    char *grown = realloc(rank->line, rank->line_bytes + length);
    if (grown == NULL) {
        abort();
    }
    rank->line = grown;
    for (size_t i = 0; i < length; i++) {
        rank->line[rank->line_bytes++] = bytes[i];
        if (bytes[i] == '\n') {
            printf("%d%c %.*s", rank->number, fd == 1 ? ':' : '!', (int)rank->line_bytes, grown);
            rank->line_bytes = 0;
        }
    }
}

void sim_driver_blame(void *context)
{
    (void)context;
}

void sim_driver_refuse(void *context, const char *message)
{
    printf("refused %d: %s\n", context == NULL ? -1 : ((struct rank *)context)->number, message);
    exit(REFUSED_STATUS);
}

static void spawn(struct rank *rank, size_t number, int shared_fd)
{
    char *argv[] = {"folder/program", getenv("SIM_CASE"), NULL};
    char *env[] = {numbered("RANK=", number), numbered("SIZE=", process_count),
                   numbered("SHARED_FD=", (size_t)shared_fd), NULL};
    rank->number = (int)number;
    rank->process = sim_spawn(&(struct sim_spawn_options){number % host_count, argv, env, rank});
    for (char **entry = env; *entry != NULL; entry++) {
        free(*entry);
    }
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *frame, void *visit)
{
    (void)frame;
    ((struct visit *)visit)->frames++;
    return _URC_NO_REASON;
}

static void look_around(void *argument)
{
    struct visit *visit = argument;
    visit->ending = _Unwind_Backtrace(count_frame, visit);
    visit->context = sim_context();
}

static void report_and_kill(struct rank *rank)
{
    for (struct sim_thread *thread = NULL; (thread = sim_next_thread(rank->process, thread));) {
        char wait[128] = "nothing";
        struct visit visit = {0};
        sim_visit_thread(thread, look_around, &visit);
        sim_describe_wait(thread, wait, sizeof wait);
        bool unwound = visit.ending == _URC_END_OF_STACK && visit.frames > 4;
        printf("%d waits in %s%s\n", rank->number, wait,
               unwound && visit.context == rank ? "" : " (the visit failed)");
    }
    sim_kill(rank->process, SIGKILL);
}

/* As a network adapter would, doubles each byte of a buffer in a parked process. */
static bool serve_request(struct shared_page *page, const struct rank *ranks)
{
    if (page->request_bytes == 0) {
        return false;
    }
    const struct sim_image *image = ranks[page->requester].process->image;
    unsigned char *copy = malloc(page->request_bytes);
    sim_image_read(image, copy, page->request, page->request_bytes);
    for (size_t i = 0; i < page->request_bytes; i++) {
        copy[i] *= 2;
    }
    sim_image_write(image, page->request, copy, page->request_bytes);
    free(copy);
    page->request_bytes = 0;
    return syscall(SYS_futex, &page->request_bytes, FUTEX_WAKE, 1) == 1;
}

/* Returns how many ended. Only those that failed are printed. */
static size_t reap(void)
{
    size_t count = 0;
    void *context;
    for (int status; sim_reap(&context, &status); count++) {
        int number = ((struct rank *)context)->number;
        if (WIFSIGNALED(status)) {
            printf("%d died of %s\n", number, sigabbrev_np(WTERMSIG(status)));
        } else if (WEXITSTATUS(status) != 0) {
            printf("%d exited with %d\n", number, WEXITSTATUS(status));
        }
    }
    return count;
}

int sim_driver_main(void)
{
    int shared_fd = memfd_create("shared", 0);
    if (ftruncate(shared_fd, getpagesize()) != 0) {
        return EXIT_FAILURE;
    }
    struct shared_page *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, shared_fd, 0);
    page->common = page;
    struct rank *ranks = calloc(process_count, sizeof *ranks);
    for (size_t i = 0; i < process_count; i++) {
        spawn(&ranks[i], i, shared_fd);
    }
    struct pollfd ended = {.fd = sim_reap_fd(), .events = POLLIN};
    for (size_t running = process_count; running > 0; running -= reap()) {
        uint64_t next_ns = sim_next_activity_ns();
        if (next_ns != SIM_NEVER) {
            poll(&ended, 1, (int)((next_ns - sim_now_ns()) / NS_PER_MS) + 1);
        } else if (poll(&ended, 1, 0) == 0 && !serve_request(page, ranks)) {
            for (size_t i = 0; i < process_count; i++) {
                report_and_kill(&ranks[i]);
            }
        }
    }
    printf("finished at %llu\n", (unsigned long long)sim_now_ns());
    free(ranks);
    return EXIT_SUCCESS;
}
