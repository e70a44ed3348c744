/* `hangar explore` starts workers, which share out the seeds, and stops them when the rest are not
 * wanted. After a failure only the lower seeds still are, so what is reported does not depend on
 * how many workers there were. */
#include "cli/explore/explore.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/support/output_paths.h"
#include "cli/support/process.h"
#include "cli/support/report.h"
#include "cli/trace_input.h"
#include "engine/base/memory.h"

enum {
    DEFAULT_RUNS = 1000,
    LOOK_MS = 100
};

static volatile sig_atomic_t interrupt_signal;

/* ---- Setting up. ---- */

static bool is_on_command_line(const struct options *options, const char *name)
{
    for (size_t i = 0; i < options->setting_count; i++) {
        if (strcmp(options->settings[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* A trace holds every parameter and not who set it. Those that have their usual values are free. */
static void unpin_defaults(struct params *pinned, const struct options *options)
{
    struct params usual;
    struct hangar_error error;
    params_init(&usual);
    params_resolve(&usual, &error);
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        char texts[2][PARAM_TEXT_BYTES];
        params_format(pinned, param, texts[0]);
        params_format(&usual, param, texts[1]);
        pinned->given[i] &=
            strcmp(texts[0], texts[1]) != 0 || is_on_command_line(options, param->name);
    }
}

static void describe_job(struct search *search)
{
    const struct plan *plan = &search->plan;
    search->pinned = plan->stated_params;
    if (search->options->trace_path != NULL) {
        unpin_defaults(&search->pinned, search->options);
    }
    search->job = (struct explored_job){
        .stated = &plan->stated_params,
        .pinned = &search->pinned,
        .rank_count = plan->header->rank_count,
        .fault_room = FAULT_MAX_COUNT - plan->fault_count,
        .timeout_ns = plan->timeout_ns,
        .simulated = plan->world->simulated,
        .played = plan->replay.played,
        .checked = plan->header->checked,
        .fatal_faults = search->options->search.fatal_faults,
    };
}

static void share_out_seeds(struct search *search)
{
    const struct search_options *own = &search->options->search;
    uint64_t runs = own->runs != 0 ? own->runs : own->time_ns != 0 ? INT64_MAX : DEFAULT_RUNS;
    search->seeds =
        seed_range_of_shard(search->options->seed, runs, own->shard, max_size(own->shard_count, 1));
    uint64_t workers =
        min_size(own->jobs != 0 ? own->jobs : process_core_count(), TALLY_MAX_WORKERS);
    search->worker_count = (uint32_t)max_size(min_size(workers, search->seeds.count), 1);
}

/* A search may take hours, so it does not wait until the end to find out. */
static bool can_record(const struct search *search)
{
    const char *path = search->options->record_path;
    struct stat existing;
    if (path == NULL) {
        return true;
    }
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode) && !S_ISDIR(existing.st_mode)) {
        return search->job.simulated ||
               report_refusal("outside sim every run of a search is recorded, so --record needs a "
                              "regular file, which %s is not",
                              path);
    }
    return output_path_is_writable(path);
}

static bool open_shared(struct search *search)
{
    search->log_fd = memfd_create("hangar-failures", MFD_CLOEXEC);
    search->output_fds[0] = memfd_create("hangar-stdout", MFD_CLOEXEC);
    search->output_fds[1] = memfd_create("hangar-stderr", MFD_CLOEXEC);
    search->tally = tally_create(search->seeds.count);
    return (search->tally != NULL && search->output_fds[0] >= 0 && search->output_fds[1] >= 0 &&
            fcntl(search->log_fd, F_SETFL, O_APPEND) == 0) ||
           report_refusal("cannot make the search's shared memory: %s", strerror(errno));
}

static void close_shared(const struct search *search)
{
    close(search->log_fd);
    close(search->output_fds[0]);
    close(search->output_fds[1]);
    if (search->tally != NULL) {
        tally_destroy(search->tally);
    }
}

/* ---- The workers. ---- */

static void on_interrupt(int signal)
{
    interrupt_signal = signal;
}

static void become_worker(void *search, uint32_t worker)
{
    explore_work(search, worker);
}

/* A worker between two runs misses the signal, so it is sent at every look. */
static void stop_unwanted_runs(struct search *search, const struct keeper *keeper)
{
    uint64_t limit_ns = search->options->search.time_ns;
    if (interrupt_signal != 0 || (limit_ns != 0 && real_now_ns() - search->began_ns >= limit_ns)) {
        tally_end_at(search->tally, 0);
    }
    for (uint32_t worker = 0; worker < search->worker_count; worker++) {
        if (search->tally->end_run < search->seeds.count &&
            search->tally->current_runs[worker] >= search->tally->end_run) {
            keeper_kill(keeper, worker, SIGTERM);
        }
    }
}

/* Returns the wait status of a worker that died, or 0. */
static int await_workers(struct search *search, struct keeper *keeper)
{
    int death = 0;
    for (uint32_t left = search->worker_count; left > 0;) {
        poll(&(struct pollfd){.fd = keeper->fd, .events = POLLIN}, 1, LOOK_MS);
        uint32_t worker = 0;
        for (int wait_status = 0; keeper_reap(keeper, &worker, &wait_status); left--) {
            death = wait_status != 0 ? wait_status : death;
        }
        if (death != 0) {
            tally_end_at(search->tally, 0);
        }
        stop_unwanted_runs(search, keeper);
        explore_print_progress(search, left == 0);
    }
    return death;
}

static bool run_workers(struct search *search)
{
    struct keeper keeper;
    struct hangar_error error;
    process_catch_interrupts(on_interrupt);
    search->began_ns = real_now_ns();
    if (keeper_start(&keeper, search->worker_count, become_worker, search, &error) != HANGAR_OK) {
        return report_refusal("%s", error.text);
    }
    int death = await_workers(search, &keeper);
    keeper_stop(&keeper);
    search->interrupt_signal = interrupt_signal;
    search->job.survey = search->tally->survey;
    return death == 0 ||
           report_refusal("a process of the search died: %s", strsignal(WTERMSIG(death)));
}

static int search_job(struct search *search, json_t **result)
{
    describe_job(search);
    share_out_seeds(search);
    if (!can_record(search)) {
        return EXIT_BAD_INPUT;
    }
    int status = open_shared(search) && run_workers(search) ? explore_report(search, result)
                                                            : EXIT_BAD_INPUT;
    close_shared(search);
    return status;
}

/* ---- The command. ---- */

static int explore_job(const struct options *options, json_t **result)
{
    struct search search = {.options = options};
    struct trace_header header = {0};
    int status = EXIT_BAD_INPUT;
    if (plan_prepare_job(&search.plan, &header, options)) {
        status = search_job(&search, result);
    }
    plan_free(&search.plan);
    trace_header_free(&header);
    return status;
}

/* With no program, the recorded calls are played loosely. A program is forced in no way. */
static int explore_trace(const struct options *given, json_t **result)
{
    struct options options = *given;
    options.unforced = options.programs.count > 0;
    options.loose = !options.unforced;
    struct search search = {.options = &options};
    struct trace trace;
    if (!trace_input_open(&trace, options.trace_path)) {
        return EXIT_BAD_INPUT;
    }
    search.recorded_faults = trace.header.faults;
    struct trace_header header;
    int status = plan_prepare_replay(&search.plan, &header, &trace, &options)
                     ? search_job(&search, result)
                     : EXIT_BAD_INPUT;
    plan_free(&search.plan);
    trace_header_free(&header);
    trace_close(&trace);
    return status;
}

int command_explore(const struct options *options, json_t **result)
{
    if ((options->loose && options->scenario == NULL) || options->unforced) {
        report_notice("a search decides what to force, so it takes neither --loose nor --unforced");
        return EXIT_BAD_INPUT;
    }
    if (options->arguments.items != NULL && options->programs.count == 0) {
        report_notice("the arguments after -- need --program");
        return EXIT_BAD_INPUT;
    }
    return options->trace_path != NULL ? explore_trace(options, result)
                                       : explore_job(options, result);
}
