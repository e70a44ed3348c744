/* The launcher's part inside the simulation: it spawns the ranks and supervises them. */
#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/launch/sim_driver_debug.h"
#include "cli/launch/sim_driver_warm.h"
#include "cli/launch/supervisor.h"
#include "engine/base/memory.h"
#include "engine/base/sites.h"
#include "engine/base/world.h"
#include "sim/net/host.h"
#include "sim/sim.h"

#define START_LOOK_NS 1000
#define START_PATIENCE_NS (10 * NS_PER_MS)
#define DEFAULT_POLL_PATIENCE_NS (60 * NS_PER_SECOND)

/* The simulator's callbacks take no argument of ours. */
static struct {
    struct board *board;
    struct world_place *places;
    struct sim_process **processes;
    const char **host_names;
    struct event_base *events;
} driver;

/* The constructors of libfabric's dependencies sleep for 0.2 s, which no run should pay for. Unless
 * told not to, they also take over the fatal signals. A failure is for the ofi BTL to report. */
static void preload_libfabric(void)
{
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    setenv("HFI_NO_BACKTRACE", "1", 0);
    if (dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL) == NULL) {
        dlerror();
    }
}

static void before_run(struct sim_config *config)
{
    if (params_selects(driver.board->job.params.btl, "ofi")) {
        preload_libfabric();
    }
    if (orders_of(driver.board)->server_fd != 0) {
        warm_serve(driver.board);
    }
    const struct explore_params *params = &driver.board->job.params.explore;
    config->seed = driver.board->job.seed;
    config->schedule = (struct sim_schedule){
        .by_priority = params->thread_order == THREAD_ORDER_PRIORITY,
        .priority_changes = (uint32_t)params->priority_changes,
        .priority_steps = (uint32_t)params->priority_steps,
        .pause_period = (uint32_t)params->pause_period,
        .pause_max_ns = (uint64_t)params->pause_max_us * 1000,
    };
}

void sim_driver_configure(struct sim_config *config)
{
    static const char *const private_libraries[] = {"libmpich.so.12", NULL};
    const char *fd = getenv(JOB_BOARD_FD_VARIABLE);
    struct board *board = fd != NULL ? board_map((int)strtol(fd, NULL, 10)) : NULL;
    if (board == NULL) {
        sim_driver_refuse(NULL, "the simulator must be started by `hangar run`");
    }
    unsetenv(JOB_BOARD_FD_VARIABLE);
    driver.board = board;
    driver.host_names = memory_zeroed(board->job.host_count, sizeof(char *));
    for (uint32_t host = 0; host < board->job.host_count; host++) {
        driver.host_names[host] = board_host(board, host)->name;
    }
    config->before_run = before_run;
    config->platform_path = board_at(board, orders_of(board)->platform_path);
    config->hosts = driver.host_names;
    config->host_count = board->job.host_count;
    config->private_libraries = private_libraries;
}

static void send_to_launcher(const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t wrote =
            write(orders_of(driver.board)->output_fd, (const char *)bytes + done, length - done);
        if (wrote < 0 && errno != EINTR) {
            return;
        }
        done += wrote > 0 ? (size_t)wrote : 0;
    }
}

void sim_driver_output(void *context, int fd, const char *bytes, size_t length)
{
    const struct world_place *place = context;
    struct {
        struct output_frame frame;
        char bytes[4000];
    } message;
    bool wanted = orders_of(driver.board)->output_fd != 0;
    for (size_t done = 0; wanted && done < length; done += message.frame.length) {
        message.frame = (struct output_frame){place != NULL ? place->rank : 0, (uint32_t)fd,
                                              min_size(length - done, sizeof(message.bytes))};
        memcpy(message.bytes, bytes + done, message.frame.length);
        send_to_launcher(&message, sizeof(message.frame) + message.frame.length);
    }
}

_Noreturn void sim_driver_refuse(void *context, const char *message)
{
    const struct world_place *place = context;
    if (driver.board == NULL) {
        fprintf(stderr, "hangar: %s\n", message);
    } else if (place == NULL) {
        hangar_error_set(&orders_of(driver.board)->refusal, HANGAR_ERR_INVALID, "%s", message);
    } else {
        hangar_error_set(&orders_of(driver.board)->refusal, HANGAR_ERR_INVALID, "rank %u: %s",
                         place->rank, message);
    }
    _exit(2);
}

void sim_driver_blame(void *context)
{
    const struct world_place *place = context;
    if (place != NULL) {
        board_rank(driver.board, place->rank)->wait_status = EXIT_FAILURE << 8;
        board_rank(driver.board, place->rank)->exited = true;
    }
}

/* A server is then listening before its client dials. Threads that keep each other busy may never
 * all wait, so there is a limit. */
static void await_first_waits(uint32_t first_rank, uint32_t end_rank)
{
    uint64_t deadline_ns = sim_now_ns() + START_PATIENCE_NS;
    for (uint32_t rank = first_rank; rank < end_rank; rank++) {
        while (!sim_process_is_waiting(driver.processes[rank]) && sim_now_ns() < deadline_ns) {
            sim_spend_ns(START_LOOK_NS);
        }
    }
}

static enum hangar_status start(void *world, int *reap_fd, struct hangar_error *error)
{
    (void)world, (void)error;
    struct board *board = driver.board;
    driver.places = memory_zeroed(board->job.rank_count, sizeof(*driver.places));
    driver.processes = memory_zeroed(board->job.rank_count, sizeof(struct sim_process *));
    if (orders_of(board)->debug.wanted) {
        debug_await_gdb(board, driver.processes);
    }
    const char *program = NULL; /* The ranks of one program share the text of its path. */
    for (uint32_t rank = 0, first_rank = 0; rank < board->job.rank_count; rank++) {
        struct rank_command command;
        orders_get_command(board, rank, &command);
        if (command.path != program) {
            await_first_waits(first_rank, rank);
            program = command.path;
            first_rank = rank;
        }
        driver.places[rank] = (struct world_place){board, rank};
        driver.processes[rank] = sim_spawn(&(struct sim_spawn_options){
            board_rank(board, rank)->host, command.argv, command.env, &driver.places[rank]});
        free((void *)command.argv);
        free((void *)command.env);
    }
    *reap_fd = sim_reap_fd();
    return HANGAR_OK;
}

static bool reap(void *world, uint32_t *rank, int *wait_status)
{
    (void)world;
    void *context = NULL;
    if (!sim_reap(&context, wait_status)) {
        return false;
    }
    *rank = ((const struct world_place *)context)->rank;
    driver.processes[*rank] = NULL;
    return true;
}

static void kill_rank(void *world, uint32_t rank)
{
    (void)world;
    sim_kill(driver.processes[rank], SIGKILL);
}

static bool uses_mpi(void)
{
    return board_rank(driver.board, 0)->inspect != NULL;
}

struct visit {
    uint32_t rank, ordinal;
    bool waiting, stuck;
    char wait[WAIT_TEXT_BYTES];
};

/* Runs on the thread's own stack. A process without MPI has no engine to describe it. */
static void inspect_thread(void *argument)
{
    const struct visit *visit = argument;
    const struct board_rank *rank = board_rank(driver.board, visit->rank);
    if (rank->inspect != NULL) {
        rank->inspect(visit->waiting ? visit->wait : NULL);
        return;
    }
    struct board_thread *thread = board_add_thread(driver.board, visit->rank, visit->ordinal,
                                                   visit->ordinal == 0 ? WAIT_NOBODY : 0);
    if (visit->waiting) {
        thread->wait.kind = WAIT_SYSTEM;
        memcpy(thread->wait.text, visit->wait, sizeof(visit->wait));
        thread->stuck = visit->stuck;
    }
    site_capture_stack(driver.board, thread);
    thread->inspected = true;
}

static void inspect(void *world)
{
    (void)world;
    debug_stop();
    struct ending *ending = &orders_of(driver.board)->ending;
    bool is_hung = ending->kind == ENDING_DEADLOCK;
    for (uint32_t rank = 0; rank < driver.board->job.rank_count; rank++) {
        struct sim_process *process = driver.processes[rank];
        struct sim_thread *thread = NULL;
        struct visit visit = {.rank = rank, .stuck = is_hung};
        while (process != NULL && (thread = sim_next_thread(process, thread)) != NULL) {
            if (is_hung && !uses_mpi() && sim_thread_polls(thread)) {
                ending->kind = ENDING_LIVELOCK;
            }
            visit.waiting = sim_describe_wait(thread, visit.wait, sizeof(visit.wait));
            sim_visit_thread(thread, inspect_thread, &visit);
            visit.ordinal++;
        }
    }
}

/* No rank runs again: the real process exits when the driver returns. */
static void stop(void *world)
{
    (void)world;
}

static int is_ready(const struct event_base *events, const struct event *event, void *unused)
{
    (void)events, (void)unused;
    short wanted = event_get_events(event);
    struct pollfd query = {
        .fd = event_get_fd(event),
        .events = (short)((wanted & EV_READ ? POLLIN : 0) | (wanted & EV_WRITE ? POLLOUT : 0))};
    return query.events != 0 && poll(&query, 1, 0) > 0;
}

/* The watcher judges an MPI program's polling, but cannot see any other's. */
static uint64_t poll_patience_ns(void)
{
    uint64_t patience_ns = orders_of(driver.board)->patience_ns;
    if (uses_mpi()) {
        return SIM_NEVER;
    }
    return patience_ns != 0 ? patience_ns : DEFAULT_POLL_PATIENCE_NS;
}

/* What the runtime server has yet to handle may set ranks going again. */
static uint64_t next_activity_ns(void *world)
{
    (void)world;
    sim_set_poll_patience(poll_patience_ns());
    uint64_t next_ns = sim_next_activity_ns();
    bool distant = next_ns > sim_now_ns() + NS_PER_MS;
    if (distant && (event_base_get_num_events(driver.events, EVENT_BASE_COUNT_ACTIVE) > 0 ||
                    event_base_foreach_event(driver.events, is_ready, NULL) != 0)) {
        return sim_now_ns();
    }
    return next_ns == SIM_NEVER ? WORLD_NEVER : next_ns;
}

int sim_driver_main(void)
{
    static const struct world_ops ops = {
        .simulated = true,
        .settle_ns = NS_PER_MS,
        .start = start,
        .reap = reap,
        .kill = kill_rank,
        .inspect = inspect,
        .stop = stop,
        .now_ns = sim_now_ns,
        .next_activity_ns = next_activity_ns,
    };
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV |
                                      EVENT_BASE_FLAG_NO_CACHE_TIME);
    driver.events = event_base_new_with_config(config);
    event_config_free(config);
    driver.board->job.server_address = htonl(SIM_DRIVER_IPV4);
    sim_mirror_clock(&orders_of(driver.board)->virtual_ns);
    supervisor_run(driver.board, driver.events, &ops, NULL);
    return 0;
}
