#include "cli/check/run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/support/process.h"
#include "cli/support/report.h"
#include "cli/support/whole_file.h"
#include "engine/base/memory.h"

enum {
    USUAL_LIMIT_SECONDS = 120
};

struct runner {
    struct check *check;
    size_t running;
    sigset_t awaited, usual_mask;
    int interruption;
};

struct path trial_file(const struct check *check, const struct trial *trial, const char *suffix)
{
    char name[64];
    snprintf(name, sizeof(name), "%td.%s", trial - check->trials, suffix);
    return path_in(check->scratch.text, name);
}

static void add(struct words *command, const char *first, const char *second)
{
    words_append_copy(command, first, strlen(first));
    words_append_copy(command, second, strlen(second));
}

static void compose(struct trial *trial, const struct world *world)
{
    const struct scenario_case *variant = trial->variant;
    words_free(&trial->command);
    add(&trial->command, variant != NULL ? "run" : "replay", trial->scenario->label);
    add(&trial->command, "--on", world->name);
    if (variant != NULL && variant != trial->scenario->cases) {
        add(&trial->command, "--case", variant->name);
    }
    if (variant != NULL && variant->expected.seed_count > 0) {
        char seed[24];
        snprintf(seed, sizeof(seed), "%" PRIu64, variant->seed + trial->runs);
        add(&trial->command, "--seed", seed);
    }
}

/* The run is given its scenario's folder, since a program on PATH would win over a name. */
_Noreturn static void become_run(const struct runner *runner, const struct trial *trial)
{
    const struct check *check = runner->check;
    int output = open(trial_file(check, trial, "txt").text, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0 ||
        dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0) {
        _exit(EXIT_BAD_INPUT);
    }
    close(output);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, &runner->usual_mask, NULL);
    struct words argv = {0};
    add(&argv, layout_path("bin/hangar").text, trial->command.items[0]);
    add(&argv, trial->scenario->folder.text, "--full");
    add(&argv, "--json", trial_file(check, trial, "json").text);
    add(&argv, "--record", trial_file(check, trial, "trace").text);
    for (size_t i = 2; i < trial->command.count; i++) {
        words_append(&argv, trial->command.items[i]);
    }
    words_append(&argv, NULL);
    execv(argv.items[0], argv.items);
    report_notice("cannot run %s: %s", argv.items[0], strerror(errno));
    _exit(EXIT_BAD_INPUT);
}

static void start(struct runner *runner, struct trial *trial)
{
    static const char *const suffixes[] = {"txt", "json", "trace"};
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        unlink(trial_file(runner->check, trial, suffixes[i]).text);
    }
    compose(trial, runner->check->options->world);
    trial->began_ns = real_now_ns();
    pid_t pid = fork();
    if (pid == 0) {
        become_run(runner, trial);
    }
    if (pid < 0) {
        trial_conclude(trial, VERDICT_FAILED, "cannot start a process: %s", strerror(errno));
        return;
    }
    trial->pid = pid;
    runner->running++;
}

/* A program may print zero bytes, which must not hide what follows them. */
static char *read_output(const char *path)
{
    size_t length = 0;
    char *output = whole_file_read(path, &length);
    for (size_t i = 0; output != NULL && i < length; i++) {
        if (output[i] == '\0') {
            output[i] = ' ';
        }
    }
    return output != NULL ? output : memory_zeroed(1, 1);
}

static void finish(struct runner *runner, struct trial *trial)
{
    runner->running--;
    trial->pid = 0;
    trial->runs++;
    trial->spent_ns += real_now_ns() - trial->began_ns;
    json_decref(trial->result);
    trial->result = json_load_file(trial_file(runner->check, trial, "json").text, 0, NULL);
    free(trial->output);
    trial->output = read_output(trial_file(runner->check, trial, "txt").text);
    trial_judge(trial);
}

/* A run that is told to stop says where its ranks are, and finishes its trace. */
static void tend(struct runner *runner, struct trial *trial)
{
    uint64_t limit_ns = runner->check->options->check.limit_ns;
    limit_ns = limit_ns > 0 ? limit_ns : USUAL_LIMIT_SECONDS * NS_PER_SECOND;
    if (waitpid(trial->pid, NULL, WNOHANG) != 0) {
        finish(runner, trial);
    } else if (!trial->overdue &&
               (runner->interruption != 0 || real_now_ns() - trial->began_ns > limit_ns)) {
        trial->overdue = true;
        kill(trial->pid, SIGTERM);
    }
}

static void take_turn(struct runner *runner, size_t workers)
{
    struct check *check = runner->check;
    struct trial *end = check->trials + check->trial_count;
    for (struct trial *trial = check->trials; trial < end; trial++) {
        if (trial->pid != 0) {
            tend(runner, trial);
        }
    }
    for (struct trial *trial = check->trials; trial < end && runner->interruption == 0; trial++) {
        if (trial->verdict == VERDICT_OPEN && trial->pid == 0 && runner->running < workers) {
            start(runner, trial);
        }
    }
}

int check_run(struct check *check)
{
    static const int signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    struct runner runner = {.check = check};
    sigemptyset(&runner.awaited);
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        sigaddset(&runner.awaited, signals[i]);
    }
    sigprocmask(SIG_BLOCK, &runner.awaited, &runner.usual_mask);
    uint64_t jobs = check->options->search.jobs;
    size_t workers = jobs > 0 ? jobs : process_core_count();
    for (take_turn(&runner, workers); runner.running > 0; take_turn(&runner, workers)) {
        int received = sigtimedwait(&runner.awaited, NULL, &(struct timespec){.tv_sec = 1});
        runner.interruption = received > 0 && received != SIGCHLD ? received : runner.interruption;
    }
    sigprocmask(SIG_SETMASK, &runner.usual_mask, NULL);
    return runner.interruption;
}
