#include "cli/launch/launch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/job/faults.h"
#include "cli/launch/recorder.h"
#include "cli/launch/supervisor.h"
#include "cli/support/process.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/field.h"

#define RECORDING_TICK_NS (2 * NS_PER_MS)
#define LEISURELY_TICK_NS (32 * NS_PER_MS)
#define IDLE_TICK_NS (100 * NS_PER_MS)

static struct board *_Atomic interruptible;

/* Freezing at once makes a busy simulation fall idle, and so reach its supervisor's next look. */
static void on_interrupt(int signal)
{
    struct board *board = interruptible;
    if (board != NULL && orders_of(board)->interrupt_signal == 0) {
        orders_of(board)->interrupt_signal = signal;
        board->frozen = true;
    }
}

static void describe_job(const struct plan *plan, struct board *board)
{
    const struct trace_header *header = plan->header;
    memcpy(board_host(board, 0), header->hosts, header->host_count * sizeof(*header->hosts));
    for (uint32_t rank = 0; rank < header->rank_count; rank++) {
        board_rank(board, rank)->host = header->placement[rank];
    }
    struct orders *orders = orders_create(board);
    orders->timeout_ns = plan->timeout_ns;
    orders->patience_ns = plan->patience_ns;
    orders->death = plan->replay.death;
    orders->debug.wanted = plan->gdb;
    if (plan->platform_path != NULL) {
        orders->platform_path = board_add_text(board, plan->platform_path);
    }
    for (uint32_t i = 0, first_rank = 0; i < header->program_count; i++) {
        const struct trace_program *program = &header->programs[i];
        char *const bare[] = {plan->executables[i].text, NULL};
        orders_set_command(board, first_rank, program->rank_count, plan->executables[i].text,
                           plan->replay.played ? bare : program->argv, plan->exports[i]);
        first_rank += program->rank_count;
    }
    if (plan->replay.trace != NULL) {
        board->job.trace_fd = world_share_fd(plan->replay.trace->fd);
        trace_publish_logs(plan->replay.trace, board);
    }
}

static bool create_board(const struct plan *plan, bool recording, struct launch *launch)
{
    struct job job = {
        .rank_count = plan->header->rank_count,
        .host_count = plan->header->host_count,
        .seed = plan->header->seed,
        .ring_bytes = recording ? recorder_ring_bytes(plan->header->rank_count) : 0,
        .forcing = plan->replay.forcing,
        .played = plan->replay.played,
        .polls_on = plan->replay.polls_on,
        .is_trial = plan->warm != NULL && !recording,
        .trace_fd = -1,
        .params = plan->params,
        .fault_count = plan->fault_count,
        .defects = plan->defects,
        .stop = plan->stop,
        .checked = plan->header->checked,
    };
    memcpy(job.faults, plan->faults, sizeof(job.faults));
    int fd = -1;
    if (getrandom(job.secret, sizeof(job.secret), 0) != sizeof(job.secret) ||
        (launch->board = board_create(&job, &fd)) == NULL) {
        return false;
    }
    launch->board_fd = world_share_fd(fd);
    close(fd);
    describe_job(plan, launch->board);
    return true;
}

struct chores {
    const struct launch *launch;
    struct trace_writer *writer;
    struct ledger *ledger;
    bool is_real;
    uint64_t flushed_ns;
    struct event *tick;
    uint64_t period_ns;
};

static void tick_every(struct chores *chores, uint64_t period_ns)
{
    if (period_ns != chores->period_ns) {
        struct timeval period = timeval_of_ns(period_ns);
        event_add(chores->tick, &period);
        chores->period_ns = period_ns;
    }
}

/* On a real kernel each tick takes a core from a rank, so they come no oftener than need be. */
static void drain_recording(struct chores *chores, uint64_t now_ns)
{
    struct board *board = chores->launch->board;
    if (chores->is_real) {
        bool hurry = recorder_is_behind(board);
        tick_every(chores, hurry ? RECORDING_TICK_NS
                                 : min_size(chores->period_ns + NS_PER_MS, LEISURELY_TICK_NS));
    }
    bool flush = now_ns - chores->flushed_ns >= NS_PER_SECOND;
    chores->flushed_ns = flush ? now_ns : chores->flushed_ns;
    recorder_drain(board, chores->writer, flush);
}

static void on_tick(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct chores *chores = argument;
    uint64_t now_ns = real_now_ns();
    output_tick(chores->launch->output, now_ns);
    if (chores->ledger != NULL) {
        ledger_drain(chores->ledger);
    }
    if (chores->writer != NULL) {
        drain_recording(chores, now_ns);
    }
}

/* Returns what output_finish() does. */
static int run_in_world(const struct plan *plan, struct trace_writer *writer, struct ledger *ledger,
                        struct launch *launch)
{
    bool prints_again = plan->replay.forcing != JOB_UNFORCED && !plan->replay.played;
    launch->output = output_create(&(struct output_options){
        .rank_count = plan->header->rank_count,
        .tagged = plan->tag_output,
        .record = writer,
        .follow = prints_again ? plan->replay.trace : NULL,
        .orders = orders_of(launch->board),
    });
    struct chores chores = {launch,        writer, ledger, !plan->world->simulated,
                            real_now_ns(), NULL,   0};
    chores.tick = event_new(launch->events, -1, EV_PERSIST, on_tick, &chores);
    tick_every(&chores, writer != NULL || ledger != NULL ? RECORDING_TICK_NS : IDLE_TICK_NS);

    plan->world->run(launch);

    event_free(chores.tick);
    int output_error = output_finish(launch->output);
    if (writer != NULL) {
        recorder_drain(launch->board, writer, true);
    }
    return output_error;
}

static void mark_as_possible(json_t *result)
{
    field_append(result, "hints",
                 json_string("Only possible: a wildcard receive matched another message "
                             "than was recorded, and the program might then have made other "
                             "calls. `hangar explore TRACE --program PATH` can confirm it."));
    json_object_set_new(result, "possible", json_true());
}

static bool has_program_threads(const struct board *board)
{
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
            if (thread->id > 0 && thread->id < BOARD_FIRST_SERVICE_THREAD) {
                return true;
            }
        }
    }
    return false;
}

static void diagnose(const struct plan *plan, const struct board *board, bool recording,
                     struct launch_outcome *outcome)
{
    struct path libraries = layout_path("lib/hangar");
    struct diagnosis_input input = {
        .board = board,
        .ending = orders_of(board)->ending,
        .world = plan->world->name,
        .recorded_sites = plan->replay.trace != NULL ? plan->replay.trace->sites : NULL,
        .library_folder = libraries.text,
    };
    *outcome = (struct launch_outcome){
        .ending = input.ending,
        .reenacted = orders_of(board)->reenacted,
        .threaded = has_program_threads(board),
        .result = diagnosis_build(&input),
        .sites = recording ? diagnosis_sites(&input) : NULL,
    };
    faults_describe(board, outcome->result);
    if (board->matches_changed && plan->replay.played &&
        field_integer(outcome->result, "exit_status") != 0) {
        mark_as_possible(outcome->result);
    }
}

enum hangar_status launch_job(const struct plan *plan, struct trace_writer *writer,
                              struct launch_outcome *outcome, struct hangar_error *error)
{
    world_allow_many_descriptors();
    struct launch launch = {.events = event_base_new(), .warm = plan->warm};
    if (launch.events == NULL) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot make an event loop");
    }
    if (!create_board(plan, writer != NULL, &launch)) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot make the job's shared memory: %s",
                         strerror(errno));
        event_base_free(launch.events);
        return HANGAR_ERR_SYSTEM;
    }
    int trace_fd = launch.board->job.trace_fd; /* A warm simulator puts its own there. */
    const struct measuring_plan *measuring = &plan->measuring;
    struct ledger *ledger =
        measuring->on ? ledger_open(launch.board, measuring->settings, measuring->sink) : NULL;
    interruptible = launch.board;
    process_catch_interrupts(on_interrupt);
    int output_error = run_in_world(plan, writer, ledger, &launch);
    interruptible = NULL;
    json_t *totals = ledger != NULL ? ledger_close(ledger) : NULL;

    *error = orders_of(launch.board)->refusal;
    if (error->text[0] == '\0') {
        diagnose(plan, launch.board, writer != NULL, outcome);
        outcome->output_error = output_error;
        if (totals != NULL) {
            json_object_set(outcome->result, "measured", totals);
        }
    }
    json_decref(totals);
    if (trace_fd >= 0) {
        close(trace_fd);
    }
    close(launch.board_fd);
    board_unmap(launch.board);
    event_base_free(launch.events);
    return error->text[0] == '\0' ? HANGAR_OK : HANGAR_ERR_INVALID;
}
