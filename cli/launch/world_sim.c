/* A simulated job, seen from outside: one process, in which sim_driver.c supervises the ranks. */
#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <unistd.h>

#include "cli/launch/debugger.h"
#include "cli/launch/progress.h"
#include "cli/launch/sim_driver_warm.h"
#include "cli/launch/supervisor.h"
#include "cli/launch/world.h"
#include "cli/support/process.h"
#include "cli/support/report.h"

#define CURRENT_PERSONALITY 0xffffffffUL
#define CHECK_NS (100 * NS_PER_MS)
#define ANSWER_PATIENCE_NS NS_PER_SECOND

struct simulation {
    const struct launch *launch;
    struct keeper *keeper;
    bool stays; /* A warm simulator has finished the run, and can take another. */
    struct evbuffer *frames;
    int frames_fd;
    struct event *readable;
    uint64_t progress;                    /* Changes whenever the simulation gets anywhere. */
    uint64_t progress_ns, interrupted_ns; /* In real time. */
    struct progress shown;
};

static void become_simulator(void *argument, uint32_t child)
{
    const struct simulation *simulation = argument;
    struct rank_command command;
    orders_get_command(simulation->launch->board, child, &command);
    command.env[0] = NULL;
    /* So that a program which prints or sorts addresses repeats too. A container may refuse. */
    personality((unsigned long)personality(CURRENT_PERSONALITY) | ADDR_NO_RANDOMIZE);
    world_exec(simulation->launch, &command, "sim", "libhangar-sim.so");
}

/* Returns whether there may be more right now. */
static bool read_frames(struct simulation *simulation)
{
    struct evbuffer *frames = simulation->frames;
    int got = evbuffer_read(frames, simulation->frames_fd, -1);
    if (got == 0) {
        event_del(simulation->readable);
    }
    struct output_frame frame;
    while (evbuffer_copyout(frames, &frame, sizeof(frame)) == sizeof(frame) &&
           evbuffer_get_length(frames) >= sizeof(frame) + frame.length) {
        size_t length = sizeof(frame) + frame.length;
        const unsigned char *bytes = evbuffer_pullup(frames, (ev_ssize_t)length);
        if (frame.rank < simulation->launch->board->job.rank_count) {
            output_write(simulation->launch->output, frame.rank, (int)frame.fd,
                         bytes + sizeof(frame), frame.length);
        }
        evbuffer_drain(frames, length);
    }
    return got > 0;
}

static void on_frames(evutil_socket_t fd, short what, void *simulation)
{
    (void)fd, (void)what;
    read_frames(simulation);
}

static void end_from_outside(const struct launch *launch, struct ending ending)
{
    struct orders *orders = orders_of(launch->board);
    ending.elapsed_ns = orders->elapsed_ns;
    orders->ending = ending;
    orders->ended = true;
}

/* The process can die as a whole: in the loader, or of a signal from outside. */
static void note_exit(const struct simulation *simulation, int wait_status)
{
    struct board *board = simulation->launch->board;
    event_base_loopbreak(simulation->launch->events);
    if (orders_of(board)->ended || orders_of(board)->refusal.text[0] != '\0') {
        return;
    }
    struct ending ending = {.kind = ENDING_EXITED};
    if (!supervisor_find_cause(board, &ending)) {
        output_status(simulation->launch->output, NULL);
        report_notice("the process that holds all the simulated ranks ended; "
                      "its status is reported as rank 0's");
        board_rank(board, 0)->wait_status = wait_status;
        board_rank(board, 0)->exited = true;
    }
    end_from_outside(simulation->launch, ending);
}

static void on_exit_report(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct simulation *simulation = argument;
    uint32_t child = 0;
    int wait_status = 0;
    if (keeper_reap(simulation->keeper, &child, &wait_status)) {
        note_exit(simulation, wait_status);
    }
}

/* If the warm simulator itself has gone, its keeper will say how. */
static void on_warm_report(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct simulation *simulation = argument;
    int wait_status = 0;
    if (recv(fd, &wait_status, sizeof(wait_status), 0) == sizeof(wait_status)) {
        simulation->stays = true;
        note_exit(simulation, wait_status);
    }
}

static uint64_t measure_progress(const struct board *board)
{
    uint64_t progress = orders_of(board)->elapsed_ns;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
            progress += thread->mpi_calls + thread->sleeps + thread->inspected;
        }
    }
    return progress;
}

/* A thread that computes for ever stops the simulated clock, and the supervisor with it. Then an
 * interruption or a timeout has to be enforced from here. */
static void on_check(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct simulation *simulation = argument;
    const struct orders *orders = orders_of(simulation->launch->board);
    if (simulation->launch->warm == NULL && !orders->debug.wanted) { /* A search shows its own. */
        progress_tick(&simulation->shown, simulation->launch->board, simulation->launch->output);
    }
    int signal = orders->interrupt_signal;
    if (signal == 0 && (orders->timeout_ns == 0 || orders->debug.wanted)) {
        return;
    }
    uint64_t now_ns = real_now_ns();
    uint64_t progress = measure_progress(simulation->launch->board);
    if (progress != simulation->progress || (signal != 0 && simulation->interrupted_ns == 0)) {
        simulation->progress = progress;
        simulation->progress_ns = now_ns;
        simulation->interrupted_ns = signal != 0 ? now_ns : 0;
    }
    uint64_t patience_ns = ANSWER_PATIENCE_NS + (signal != 0 ? 0 : orders->timeout_ns);
    if (now_ns - simulation->progress_ns < patience_ns) {
        return;
    }
    if (!orders->ended) {
        output_status(simulation->launch->output, NULL);
        report_notice("a simulated thread is computing without making any call, so stacks cannot "
                      "be taken; --on host can show where it is");
        struct ending ending = {.kind = signal != 0 ? ENDING_INTERRUPTED : ENDING_TIMEOUT,
                                .signal = signal};
        end_from_outside(simulation->launch, ending);
    }
    event_base_loopbreak(simulation->launch->events);
}

static void await_end(struct simulation *simulation)
{
    struct event_base *events = simulation->launch->events;
    struct timeval period = timeval_of_ns(CHECK_NS);
    struct event *check = event_new(events, -1, EV_PERSIST, on_check, simulation);
    struct event *exits =
        event_new(events, simulation->keeper->fd, EV_READ | EV_PERSIST, on_exit_report, simulation);
    event_add(check, &period);
    event_add(exits, NULL);
    event_base_dispatch(events);
    event_free(exits);
    event_free(check);
}

static void follow(struct simulation *simulation)
{
    simulation->readable = event_new(simulation->launch->events, simulation->frames_fd,
                                     EV_READ | EV_PERSIST, on_frames, simulation);
    simulation->frames = evbuffer_new();
    event_add(simulation->readable, NULL);
    await_end(simulation);
    keeper_stop(simulation->keeper);
    while (read_frames(simulation)) {
    }
    event_free(simulation->readable);
    evbuffer_free(simulation->frames);
}

/* Starts the simulator, which inherits one end of a new socket as `*shared_fd`. Returns the other
 * end, or -1 with a refusal on the board. */
static int start_simulator(struct simulation *simulation, int type, int *shared_fd)
{
    struct hangar_error *refusal = &orders_of(simulation->launch->board)->refusal;
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) {
        hangar_error_set(refusal, HANGAR_ERR_SYSTEM, "cannot start the simulator: %s",
                         strerror(errno));
        return -1;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *shared_fd = world_share_fd(ends[1]);
    close(ends[1]);
    enum hangar_status status =
        keeper_start(simulation->keeper, 1, become_simulator, simulation, refusal);
    close(*shared_fd);
    if (status != HANGAR_OK) {
        close(ends[0]);
        return -1;
    }
    return ends[0];
}

static void run_afresh(const struct launch *launch)
{
    struct keeper keeper;
    struct simulation simulation = {
        .launch = launch, .keeper = &keeper, .progress_ns = real_now_ns()};
    simulation.frames_fd =
        start_simulator(&simulation, SOCK_STREAM, &orders_of(launch->board)->output_fd);
    if (simulation.frames_fd >= 0) {
        follow(&simulation);
        close(simulation.frames_fd);
    }
}

void warm_simulator_stop(struct warm_simulator *warm)
{
    if (warm->running) {
        keeper_stop(&warm->keeper);
        close(warm->fd);
        warm->running = false;
    }
}

static void run_warm(const struct launch *launch, struct warm_simulator *warm)
{
    struct simulation simulation = {
        .launch = launch, .keeper = &warm->keeper, .progress_ns = real_now_ns()};
    if (!warm->running) {
        warm->fd =
            start_simulator(&simulation, SOCK_SEQPACKET, &orders_of(launch->board)->server_fd);
        if (warm->fd < 0) {
            return;
        }
        warm->running = true;
    }
    struct warm_request request;
    memcpy(warm_request_init(&request), &launch->board_fd, sizeof(int));
    sendmsg(warm->fd, &request.message, MSG_NOSIGNAL);
    struct event *report =
        event_new(launch->events, warm->fd, EV_READ, on_warm_report, &simulation);
    event_add(report, NULL);
    await_end(&simulation);
    event_free(report);
    if (!simulation.stays) {
        warm_simulator_stop(warm);
    }
}

void world_run_in_sim(const struct launch *launch)
{
    if (launch->warm != NULL) {
        run_warm(launch, launch->warm);
    } else if (orders_of(launch->board)->debug.wanted) {
        debugger_accompany(launch, run_afresh);
    } else {
        run_afresh(launch);
    }
}
