/* The world of a real kernel. */
#include "engine/base/world.h"

#include <errno.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "engine/base/usage.h"
#include "worlds/host_pmix.h"

enum {
    SIGNAL_STACK_BYTES = 128 * 1024,
    SPIN_NS = 1000000
};

static void (*inspect_thread)(const char *system_wait);

/* How many ranks share this node if the job has other real nodes; otherwise 0. */
static uint32_t ranks_on_real_node;

/* Only such a job has its runtime listen anywhere but on loopback. */
static void notice_real_nodes(const struct world_place *place)
{
    const struct board *board = place->board;
    ranks_on_real_node = 0;
    for (uint32_t rank = 0;
         board->job.server_address != htonl(INADDR_LOOPBACK) && rank < board->job.rank_count;
         rank++) {
        ranks_on_real_node += board_rank(board, rank)->host == board_rank(board, place->rank)->host;
    }
}

bool world_attach(struct world_place *place)
{
    const char *fd = getenv(JOB_BOARD_FD_VARIABLE);
    const char *rank = getenv(JOB_RANK_VARIABLE);
    if (fd == NULL || rank == NULL) {
        host_refuse_lone_pmix_rank();
        return false;
    }
    place->board = board_map((int)strtol(fd, NULL, 10));
    place->rank = (uint32_t)strtoul(rank, NULL, 10);
    if (place->board == NULL) {
        fprintf(stderr,
                "hangar: rank %s cannot map descriptor %s, which a wrapper may have closed: %s\n",
                rank, fd, strerror(errno));
        _exit(EXIT_FAILURE);
    }
    notice_real_nodes(place);
    return true;
}

/* The job is over, so the thread stays here and disturbs nothing that is being read. */
static void on_inspect_signal(int number)
{
    (void)number;
    inspect_thread(NULL);
    for (;;) {
        syscall(SYS_pause);
    }
}

void world_on_inspect(const struct world_place *place, void (*inspect)(const char *system_wait))
{
    (void)place;
    inspect_thread = inspect;
    sigaction(WORLD_INSPECT_SIGNAL, &(struct sigaction){.sa_handler = on_inspect_signal}, NULL);
}

void *world_add_signal_stack(void)
{
    stack_t stack;
    if (sigaltstack(NULL, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) {
        return NULL;
    }
    stack = (stack_t){.ss_sp = memory_alloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
    usage_forget(stack.ss_sp); /* Like other stacks, it is not counted: sim has none. */
    sigaltstack(&stack, NULL);
    return stack.ss_sp;
}

int64_t world_compute_clock_ns(void)
{
    return clock_now_ns(CLOCK_MONOTONIC);
}

void world_spend_ns(uint64_t ns)
{
    world_pause_real_ns(ns);
}

int64_t world_processor_ns(void)
{
    return clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
}

void world_watch_traffic(const struct world_traffic_watcher *watcher)
{
    (void)watcher;
}

/* With more ranks than cores, a spinning rank only keeps its peer from running. */
uint64_t world_spin_ns(const struct job *job)
{
    if (ranks_on_real_node > 0) { /* Its launcher may have bound each rank to one core. */
        return ranks_on_real_node <= sysconf(_SC_NPROCESSORS_ONLN) ? SPIN_NS : 0;
    }
    cpu_set_t cores;
    bool known = sched_getaffinity(0, sizeof(cores), &cores) == 0;
    return known && job->rank_count <= (uint32_t)CPU_COUNT(&cores) ? SPIN_NS : 0;
}

const char *world_default_interface(void)
{
    return ranks_on_real_node > 0 ? "" : "lo";
}

void world_switch_point(void)
{
}

void world_pause_real_ns(uint64_t ns)
{
    struct timespec pause = timespec_from_ns((int64_t)ns);
    syscall(SYS_nanosleep, &pause, NULL); /* Not a cancellation point. */
}
