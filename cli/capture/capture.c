/* `hangar capture`: starts the launcher with the recorder preloaded, watches the ranks' logs, and
 * makes a trace of them. The job needs nothing of this process, which may die at any time. */
#include "cli/capture/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "cli/capture/trace.h"
#include "cli/capture/verdict.h"
#include "cli/commands.h"
#include "cli/support/output_paths.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/text.h"

#define LOOK_NS (NS_PER_SECOND / 4)
#define STILL_NS (STILL_SECONDS * NS_PER_SECOND)
#define PATIENCE_NS (60 * NS_PER_SECOND)
#define GRACE_NS (10 * NS_PER_SECOND)

enum {
    STILL_SECONDS = 1,   /* A job that has logged nothing for this long is not moving. */
    RANKS_PER_LOOK = 256 /* A larger job is looked at less often. */
};

struct watch {
    const struct options *options;
    struct capture_logs logs;
    struct capture_story story;
    pid_t launcher; /* 0 once it has been waited for. */
    sigset_t signals;
    int64_t began_ns, moved_ns, waiting_since_ns;
    uint32_t most_alive;
    bool played;     /* Since the job last moved. */
    json_t *verdict; /* Of a deadlock that has been shown. */
};

/* ---- Making the trace. ---- */

static bool has_ranks(const struct capture_logs *logs)
{
    char refusal[512];
    capture_logs_refusal(&logs->folder, refusal, sizeof(refusal));
    if (refusal[0] != '\0') {
        report_notice("%s", refusal);
    }
    return logs->count > 0 ||
           report_refusal("there is no trace, since no captured rank has returned from MPI_Init");
}

/* Writes the trace, unless `path` is NULL. Takes the watch's verdict if it has one. */
static bool conclude(struct watch *watch, const char *path, json_t **result)
{
    struct hangar_error error;
    struct capture_survey survey = capture_survey_make(&watch->logs);
    *result = watch->verdict != NULL ? watch->verdict : capture_verdict(&survey, &watch->story);
    bool good = path == NULL ||
                capture_trace_write(&survey, &watch->story, *result, path, &error) == HANGAR_OK;
    capture_survey_free(&survey);
    return good ||
           report_refusal("%s; the logs are kept in %s", error.text, watch->logs.folder.text);
}

static void report_result(const json_t *result, const struct options *options)
{
    const json_t *gaps = json_object_get(json_object_get(result, "capture"), "gaps");
    if (!field_is(result, "kind", "finished") || json_array_size(gaps) > 0) {
        diagnosis_print(result, options->full, stderr);
    }
}

/* ---- Logs that this process did not watch. ---- */

bool capture_has_logs(const char *trace_path)
{
    struct stat folder;
    return stat(capture_folder_of(trace_path).text, &folder) == 0 && S_ISDIR(folder.st_mode);
}

static bool conclude_unwatched(const char *trace_path, const char *output, json_t **result)
{
    struct path folder = capture_folder_of(trace_path);
    struct capture_logs before = capture_logs_read(&folder);
    if (before.ranks_alive > 0) {
        nanosleep(&(struct timespec){.tv_sec = STILL_SECONDS}, NULL);
    }
    struct watch watch = {.logs = capture_logs_read(&folder), .story.ending = CAPTURE_UNWATCHED};
    watch.story.moving = before.ranks_alive > 0 && !capture_logs_stood_still(&before, &watch.logs);
    watch.story.all_wait = watch.logs.ranks_alive == watch.logs.rank_count &&
                           capture_logs_all_wait(&before, &watch.logs);
    bool good = has_ranks(&watch.logs) && conclude(&watch, output, result);
    capture_logs_free(&before);
    capture_logs_free(&watch.logs);
    return good;
}

int capture_explain_logs(const struct options *options, json_t **result)
{
    report_notice("reading the logs in %s", capture_folder_of(options->trace_path).text);
    if (!conclude_unwatched(options->trace_path, NULL, result)) {
        return EXIT_BAD_INPUT;
    }
    diagnosis_print(*result, options->full, stdout);
    return 0;
}

static int gather(const struct options *options, json_t **result)
{
    const char *path = options->output_path;
    if (!capture_has_logs(path)) {
        report_notice("no command to capture; try `hangar capture -o %s -- mpirun -np 2 ./app`",
                      path);
        return EXIT_BAD_INPUT;
    }
    if (!conclude_unwatched(path, path, result)) {
        return EXIT_BAD_INPUT;
    }
    report_result(*result, options);
    report_notice("wrote %s; remove %s once the job has ended", path, capture_folder_of(path).text);
    return 0;
}

/* ---- Starting the job. ---- */

static bool make_folder(const char *trace_path, struct path *folder)
{
    struct path given = capture_folder_of(trace_path);
    if (!output_path_is_writable(trace_path)) {
        return false;
    }
    if (capture_has_logs(trace_path)) {
        return report_refusal("%s holds another capture's logs; make a trace of them with `hangar "
                              "capture -o %s`, or remove it",
                              given.text, trace_path);
    }
    return (mkdir(given.text, 0777) == 0 && realpath(given.text, folder->text) != NULL) ||
           report_refusal("cannot make the folder %s: %s", given.text, strerror(errno));
}

/* MPICH's launcher hands every variable to remote ranks, and Open MPI's those that a tune file
 * lists. Its own list, mca_base_env_list, would make any -x on the command line an error. Where
 * it reads no files, we set what it would have read. */
static void have_variables_forwarded(void)
{
    static const char variable[] = "OMPI_MCA_mca_base_envar_file_prefix";
    const char *read = getenv("OMPI_MCA_mca_base_param_files");
    if (read != NULL && strcmp(read, "none") == 0) {
        setenv("OMPI_MCA_mca_base_env_list_internal",
               "LD_PRELOAD;" CAPTURE_FOLDER_VARIABLE ";" CAPTURE_CAP_VARIABLE, 0);
        return;
    }
    struct path ours = layout_path("lib/hangar/capture/forward.conf");
    const char *theirs = getenv(variable);
    struct text files = {0};
    text_add(&files, "%s%s%s", theirs != NULL ? theirs : "", theirs != NULL ? "," : "", ours.text);
    if (strchr(ours.text, ',') == NULL && access(ours.text, R_OK) == 0) {
        setenv(variable, text_string(&files), 1);
    }
    text_clear(&files);
}

static bool set_environment(const struct path *folder, uint64_t max_bytes)
{
    struct path chooser = layout_path("lib/hangar/capture/libhangar-capture.so");
    if (access(chooser.text, R_OK) != 0 || strpbrk(chooser.text, " :") != NULL) {
        return report_refusal("%s is missing, or has a space or colon in its path", chooser.text);
    }
    const char *old = getenv("LD_PRELOAD");
    char *preload = NULL;
    if (asprintf(&preload, "%s%s%s", old != NULL ? old : "", old != NULL ? ":" : "", chooser.text) <
        0) {
        return report_refusal("out of memory");
    }
    setenv("LD_PRELOAD", preload, 1);
    setenv(CAPTURE_FOLDER_VARIABLE, folder->text, 1);
    free(preload);
    char cap[32];
    snprintf(cap, sizeof(cap), "%" PRIu64, max_bytes);
    setenv(CAPTURE_CAP_VARIABLE, cap, 1);
    have_variables_forwarded();
    return true;
}

/* The launcher keeps our terminal and process group, and gets the signals that we set aside. */
static int spawn(pid_t *child, char **command, const sigset_t *mask)
{
    posix_spawnattr_t attributes;
    sigset_t ignored;
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    sigaddset(&ignored, SIGXFSZ);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawnp(child, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static bool start(struct watch *watch)
{
    static const int handled[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    char **command = watch->options->arguments.items;
    sigset_t mask;
    sigemptyset(&watch->signals);
    for (size_t i = 0; i < ARRAY_LENGTH(handled); i++) {
        sigaddset(&watch->signals, handled[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watch->signals, &mask);
    watch->began_ns = watch->moved_ns = watch->waiting_since_ns = clock_now_ns(CLOCK_MONOTONIC);
    int error = spawn(&watch->launcher, command, &mask);
    unsetenv(CAPTURE_FOLDER_VARIABLE);
    return error == 0 || report_refusal("cannot run %s: %s", command[0], strerror(error));
}

/* ---- Watching it. ---- */

/* False once the launcher has ended. A terminal's signals reach it without our help. */
static bool pause_for(struct watch *watch, int64_t duration_ns)
{
    siginfo_t info;
    int status = 0;
    struct timespec duration = timespec_from_ns(duration_ns);
    int signal = sigtimedwait(&watch->signals, &info, &duration);
    if (waitpid(watch->launcher, &status, WNOHANG) == watch->launcher) {
        watch->launcher = 0;
        watch->story.launcher_status =
            WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
    } else if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) {
        kill(watch->launcher, signal);
    }
    return watch->launcher != 0;
}

static int64_t patience_ns(const struct watch *watch)
{
    uint64_t given_ns = watch->options->patience_ns;
    return given_ns == 0 ? PATIENCE_NS : (int64_t)max_size(given_ns, STILL_NS);
}

/* Once a rank has died the rest only wait for it, so what is known of their motion stays. */
static void look(struct watch *watch)
{
    struct capture_logs logs = capture_logs_read(&watch->logs.folder);
    struct capture_story *story = &watch->story;
    int64_t now = clock_now_ns(CLOCK_MONOTONIC);
    watch->most_alive = (uint32_t)max_size(watch->most_alive, logs.ranks_alive);
    bool still = capture_logs_stood_still(&watch->logs, &logs);
    watch->moved_ns = still ? watch->moved_ns : now;
    watch->played = watch->played && still;
    if (!still || logs.ranks_alive == watch->most_alive) {
        story->moving = now - watch->moved_ns < STILL_NS;
    }
    story->all_wait = still && capture_logs_all_wait(&watch->logs, &logs);
    watch->waiting_since_ns = story->all_wait ? watch->waiting_since_ns : now;
    story->all_wait = story->all_wait && logs.ranks_alive == logs.rank_count;
    story->outlasted =
        still && (story->outlasted || now - watch->waiting_since_ns >= patience_ns(watch));
    story->seconds = (double)(now - watch->began_ns) / NS_PER_SECOND;
    capture_logs_free(&watch->logs);
    watch->logs = logs;
}

/* A rank that polls, or whose threads may all call MPI, can move on without any message. */
static bool is_only_blocked(const struct capture_logs *logs)
{
    bool blocked = true;
    for (const struct thread_log *log = logs->threads; log < logs->threads + logs->count; log++) {
        blocked = blocked && log->head.state != CAPTURE_POLLING && !log->head.concurrent;
    }
    return blocked;
}

static bool shows_deadlock(struct watch *watch)
{
    struct capture_survey survey = capture_survey_make(&watch->logs);
    struct capture_story story = watch->story;
    story.needs_proof = true;
    json_t *verdict = capture_verdict(&survey, &story);
    capture_survey_free(&survey);
    watch->played = true;
    look(watch);
    if (watch->played && field_is(verdict, "kind", "deadlock")) {
        watch->verdict = verdict;
    } else {
        json_decref(verdict);
    }
    return watch->verdict != NULL;
}

static bool has_hung(struct watch *watch)
{
    int64_t waited_ns = clock_now_ns(CLOCK_MONOTONIC) - watch->waiting_since_ns;
    if (waited_ns < STILL_NS) {
        return false;
    }
    return watch->story.outlasted ||
           (!watch->played && is_only_blocked(&watch->logs) && shows_deadlock(watch));
}

static enum capture_ending await_ending(struct watch *watch)
{
    const struct options *options = watch->options;
    while (pause_for(watch, LOOK_NS * (1 + watch->logs.rank_count / RANKS_PER_LOOK))) {
        look(watch);
        if (options->stop_on_hang && has_hung(watch)) {
            return CAPTURE_HUNG;
        }
        if (options->timeout_ns != 0 &&
            clock_now_ns(CLOCK_MONOTONIC) - watch->began_ns >= (int64_t)options->timeout_ns) {
            return CAPTURE_TIMED_OUT;
        }
    }
    look(watch);
    return CAPTURE_EXITED;
}

/* A script that stands in for the launcher may leave ranks behind. Each holds a lock on its log,
 * which tells its id. */
static void kill_local_ranks(const struct path *folder)
{
    struct capture_logs logs = capture_logs_read(folder);
    char host[sizeof(logs.threads->head.host)] = "";
    gethostname(host, sizeof(host) - 1);
    for (size_t i = 0; i < logs.count; i++) {
        if (logs.threads[i].process > 0 && strcmp(logs.threads[i].head.host, host) == 0) {
            kill(logs.threads[i].process, SIGKILL);
        }
    }
    capture_logs_free(&logs);
}

static void stop(struct watch *watch)
{
    int64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + GRACE_NS;
    kill(watch->launcher, SIGTERM);
    while (pause_for(watch, LOOK_NS)) {
        if (clock_now_ns(CLOCK_MONOTONIC) > deadline_ns) {
            kill(watch->launcher, SIGKILL);
        }
    }
    kill_local_ranks(&watch->logs.folder);
}

/* A launcher that has killed its ranks need not wait until they are gone. */
static bool ranks_go_on(const struct path *folder)
{
    for (int64_t waited_ns = 0;; waited_ns += LOOK_NS) {
        struct capture_logs logs = capture_logs_read(folder);
        bool any = false;
        for (size_t i = 0; i < logs.count; i++) {
            any |= logs.threads[i].thread == 0 && logs.threads[i].process != 0 &&
                   logs.threads[i].head.state != CAPTURE_ENDED;
        }
        capture_logs_free(&logs);
        if (!any || waited_ns >= STILL_NS) {
            return any;
        }
        nanosleep(&(struct timespec){.tv_nsec = LOOK_NS}, NULL);
    }
}

static int finish(struct watch *watch, json_t **result)
{
    const char *path = watch->options->output_path;
    bool stopped = watch->launcher != 0;
    if (stopped) {
        stop(watch);
    }
    sigprocmask(SIG_UNBLOCK, &watch->signals, NULL);
    bool any = has_ranks(&watch->logs), written = any && conclude(watch, path, result);
    if (any) {
        report_result(*result, watch->options);
    }
    if (written && !stopped && ranks_go_on(&watch->logs.folder)) {
        report_notice("some ranks outlive the launcher, so %s is kept", watch->logs.folder.text);
    } else if (written || !any) {
        capture_logs_remove(&watch->logs.folder);
    }
    return stopped ? EXIT_HANG : watch->story.launcher_status;
}

int command_capture(const struct options *options, json_t **result)
{
    if (options->output_path == NULL) {
        report_notice("`hangar capture` needs -o FILE");
        return EXIT_BAD_INPUT;
    }
    if (options->arguments.count == 0) {
        return gather(options, result);
    }
    struct watch watch = {.options = options};
    if (!make_folder(options->output_path, &watch.logs.folder)) {
        return EXIT_BAD_INPUT;
    }
    if (!set_environment(&watch.logs.folder, options->max_trace_bytes) || !start(&watch)) {
        capture_logs_remove(&watch.logs.folder);
        return EXIT_BAD_INPUT;
    }
    watch.story.ending = await_ending(&watch);
    int status = finish(&watch, result);
    capture_logs_free(&watch.logs);
    return status;
}
