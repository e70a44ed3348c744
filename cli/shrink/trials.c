#include "cli/shrink/trials.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/job/placement.h"
#include "cli/job/planning.h"
#include "cli/job/platform.h"
#include "cli/support/process.h"
#include "cli/support/report.h"
#include "cli/support/whole_file.h"
#include "cli/trace_input.h"
#include "traces/folder.h"

/* A played job never gives up polling, so there is no need to wait long for it to. */
#define PATIENCE_NS (100 * NS_PER_MS)

static volatile sig_atomic_t interrupt, running;

/* The trial's keeper then ends its job. */
static void on_interrupt(int signal)
{
    int saved = errno;
    interrupt = signal;
    if (running > 0) {
        kill(running, SIGKILL);
    }
    errno = saved;
}

int trials_interrupt(void)
{
    return interrupt;
}

bool trials_begin(struct trials *trials, const struct options *options)
{
    const char *parent = process_temporary_folder();
    *trials =
        (struct trials){.options = options, .folder = path_in(parent, "hangar-shrink-XXXXXX")};
    process_catch_interrupts(on_interrupt);
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, a trial would leave no status. */
    if (mkdtemp(trials->folder.text) == NULL) {
        return report_refusal("cannot make a folder in %s: %s", parent, strerror(errno));
    }
    trials->draft = path_in(trials->folder.text, "draft.trace");
    trials->latest = path_in(trials->folder.text, "latest.trace");
    trials->best = path_in(trials->folder.text, "best.trace");
    trials->log = path_in(trials->folder.text, "log");
    return true;
}

void trials_end(const struct trials *trials)
{
    folder_remove(trials->folder.text);
}

/* Unlike `replay --unforced`, this has no digest to compare with. The process ends afterwards. */
static int record_unforced(struct options *options, json_t **result)
{
    struct trace trace;
    struct trace_header header;
    if (!trace_input_open(&trace, options->trace_path)) {
        return EXIT_BAD_INPUT;
    }
    options->platform_path = platform_of_replay(&trace, options);
    trace_header_from_json(&header, trace_header_to_json(&trace.header));
    struct plan plan = {
        .replay = {.trace = &trace, .forcing = JOB_UNFORCED, .played = true, .polls_on = true}};
    if (!placement_adapt(&header, options) || !plan_prepare(&plan, &header, options)) {
        return EXIT_BAD_INPUT;
    }
    return plan_execute(&plan, options, NULL, result);
}

static _Noreturn void become_trial(const struct trials *trials, enum trial_kind kind,
                                   const char *trace_path)
{
    struct options options = *trials->options;
    json_t *result = NULL;
    int log = open(trials->log.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    options.trace_path = trace_path;
    options.record_path = kind == TRIAL_RECORD ? trials->latest.text : NULL;
    options.fixed = options.loose = kind == TRIAL_FIXED;
    options.patience_ns = options.patience_ns != 0 ? options.patience_ns : PATIENCE_NS;
    _exit(kind == TRIAL_RECORD ? record_unforced(&options, &result)
                               : command_replay(&options, &result));
}

int trials_run(struct trials *trials, enum trial_kind kind, const char *trace_path)
{
    if (kind == TRIAL_RECORD) {
        unlink(trials->latest.text);
    }
    trials->count++;
    pid_t child = fork();
    if (child == 0) {
        become_trial(trials, kind, trace_path);
    }
    if (child < 0) {
        report_notice("cannot start a process: %s", strerror(errno));
        return -1;
    }
    running = child;
    if (interrupt != 0) {
        kill(child, SIGKILL);
    }
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT); /* Its id stays its own. */
    running = 0;
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void trials_show_log(const struct trials *trials)
{
    FILE *log = fopen(trials->log.text, "re");
    if (log != NULL) {
        for (int c; (c = getc(log)) != EOF;) {
            putc(c, stderr);
        }
        fclose(log);
    }
}
