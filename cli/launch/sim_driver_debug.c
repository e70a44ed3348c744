/* gdb sees one real thread. To show it another simulated one, that thread is visited and the
 * breakpoint is hit there, so its stack, its rank's globals and its thread-local storage are all
 * really in place. No virtual time passes, and the seed is not drawn on. */
#include "cli/launch/sim_driver_debug.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/launch/orders.h"
#include "engine/base/calls.h"

#define NO_RANK UINT32_MAX

/* As in gdb_commands.py. */
#define FIRST_LIBRARY_THREAD 100000
#define STOP_SIGNAL 63

struct thread_name {
    uint32_t rank, thread;
};

/* gdb_commands.py reads and writes this. */
static volatile struct {
    bool attached;
    const char *listing;       /* A line for each thread: rank, thread and a description. */
    struct thread_name shown;  /* Where hangar_stopped() is being called. */
    struct thread_name wanted; /* Where to call it next; NO_RANK to let the job go on. */
} hangar_debug;

static struct board *board;
static struct sim_process *const *processes;

/* gdb has a breakpoint here. */
__attribute__((noinline)) static void hangar_stopped(void)
{
    __asm__ volatile("" ::: "memory");
}

struct visit {
    struct sim_thread *thread;
    uint32_t rank, ordinal;
    FILE *listing;
    int caller_id;
    struct thread_name first; /* The thread that made the stop, or else the first stuck one. */
};

/* NULL in a process without MPI, and for a library's own thread. */
static const struct board_thread *own_record(uint32_t rank)
{
    board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
        if (!thread->ended && thread->os_id == gettid()) {
            return thread;
        }
    }
    return NULL;
}

/* The program's threads have the numbers that a diagnosis gives them. */
static uint32_t own_number(const struct visit *visit)
{
    const struct board_thread *record = own_record(visit->rank);
    bool uses_mpi = board_rank(board, visit->rank)->inspect != NULL;
    return record != NULL && record->id < BOARD_FIRST_SERVICE_THREAD
               ? record->id
               : visit->ordinal + (uses_mpi ? FIRST_LIBRARY_THREAD : 0);
}

static void describe(void *argument)
{
    struct visit *visit = argument;
    const struct board_thread *record = own_record(visit->rank);
    struct thread_name name = {visit->rank, own_number(visit)};
    char wait[WAIT_TEXT_BYTES] = "";
    bool waits = sim_describe_wait(visit->thread, wait, sizeof(wait));
    fprintf(visit->listing, "%u %u ", name.rank, name.thread);
    if (record != NULL && record->call >= CALL_FIRST_MPI) {
        fprintf(visit->listing, "in %s, its MPI call %" PRIu64, call_name(record->call),
                (uint64_t)record->mpi_calls);
    } else {
        fprintf(visit->listing, "%s%s", waits ? "in " : "running", wait);
    }
    bool stuck = record != NULL && record->stuck;
    bool named = record != NULL && record->name[0] != '\0';
    fprintf(visit->listing, "%s%s%s\n", stuck ? ", stuck" : "", named ? ", for " : "",
            named ? record->name : "");
    if (gettid() == visit->caller_id || (stuck && visit->first.rank == NO_RANK)) {
        visit->first = name;
    }
}

static void visit_rank(struct visit *visit, uint32_t rank, void (*act)(void *visit))
{
    visit->rank = rank;
    visit->ordinal = 0;
    visit->thread = NULL;
    while (processes[rank] != NULL &&
           (visit->thread = sim_next_thread(processes[rank], visit->thread)) != NULL) {
        sim_visit_thread(visit->thread, act, visit);
        visit->ordinal++;
    }
}

static void show_if_wanted(void *argument)
{
    struct visit *visit = argument;
    if (visit->first.rank == visit->rank && visit->first.thread == own_number(visit)) {
        hangar_debug.shown = visit->first;
        hangar_stopped();
    }
}

void debug_stop(void)
{
    if (!hangar_debug.attached) {
        return;
    }
    char *listing = NULL;
    size_t length = 0;
    struct visit visit = {
        .listing = open_memstream(&listing, &length), .caller_id = gettid(), .first = {NO_RANK}};
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        visit_rank(&visit, rank, describe);
    }
    fclose(visit.listing);
    if (visit.first.rank == NO_RANK && length > 0) {
        char *rest = NULL;
        visit.first.rank = (uint32_t)strtoul(listing, &rest, 10);
        visit.first.thread = (uint32_t)strtoul(rest, NULL, 10);
    }
    hangar_debug.listing = listing;
    for (; visit.first.rank < board->job.rank_count; visit.first = hangar_debug.wanted) {
        hangar_debug.wanted.rank = NO_RANK;
        visit_rank(&visit, visit.first.rank, show_if_wanted);
    }
    hangar_debug.listing = NULL;
    free(listing);
}

void debug_await_gdb(struct board *job_board, struct sim_process *const *rank_processes)
{
    board = job_board;
    processes = rank_processes;
    board->job.stop.reach = debug_stop;
    sim_visit_on_signal(STOP_SIGNAL, debug_stop);
    struct orders *orders = orders_of(board);
    prctl(PR_SET_PTRACER, orders->debug.launcher); /* Yama lets only an ancestor attach. */
    orders->debug.simulator = sim_real_pid();
    while (!hangar_debug.attached && !orders->debug.abandoned) {
        sim_pause_real_ns(NS_PER_MS);
    }
}
