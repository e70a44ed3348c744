#include "cli/capture/playing.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/capture/trace.h"
#include "cli/commands.h"
#include "cli/support/process.h"
#include "cli/support/whole_file.h"
#include "replay/diagnosis/field.h"

/* The logs hold each failed poll once, so a loop of them has nothing to outlast. */
#define POLLING_PATIENCE_NS (NS_PER_SECOND / 10)
#define GUESSING_NS (20 * NS_PER_SECOND)

enum {
    REPLAY_LIMIT_SECONDS = 300
};

static _Noreturn void become_replay(const char *path, int result_fd)
{
    struct options options = {
        .world = world_at(0), .trace_path = path, .patience_ns = POLLING_PATIENCE_NS};
    json_t *result = NULL;
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        dup2(nowhere, fd);
    }
    alarm(REPLAY_LIMIT_SECONDS);
    command_replay(&options, &result);
    _exit(json_dumpfd(result, result_fd, 0) != 0);
}

static json_t *replay_apart(const char *path)
{
    int fd = memfd_create("hangar-result", MFD_CLOEXEC);
    pid_t child = fd >= 0 ? fork() : -1;
    if (child == 0) {
        become_replay(path, fd);
    }
    bool ended = child > 0 && TEMP_FAILURE_RETRY(waitpid(child, NULL, 0)) == child;
    json_t *result = ended && lseek(fd, 0, SEEK_SET) == 0 ? json_loadfd(fd, 0, NULL) : NULL;
    if (fd >= 0) {
        close(fd);
    }
    return result;
}

/* NULL if that cannot be done. */
static json_t *play(const struct capture_survey *survey, const struct capture_story *story,
                    json_t *guesses)
{
    struct path path = path_in(process_temporary_folder(), "hangar-capture-XXXXXX");
    struct hangar_error error;
    int fd = mkstemp(path.text);
    if (fd < 0) {
        return NULL;
    }
    close(fd);
    bool polls = capture_logs_count(survey->logs, CAPTURE_POLLING) > 0 && story->all_wait;
    json_t *draft = json_pack("{sss{sO}}", "kind", polls ? "livelock" : "deadlock", "capture",
                              "guesses", guesses);
    bool written = capture_trace_write(survey, story, draft, path.text, &error) == HANGAR_OK;
    json_t *result = written ? replay_apart(path.text) : NULL;
    json_decref(draft);
    unlink(path.text);
    return result;
}

/* ---- Comparing its ending with the job's. ---- */

/* A result lists threads in order. */
static json_t *find_wait(const json_t *played, const struct thread_log *log)
{
    bool hung = field_is(played, "outcome", "hang");
    const json_t *waits = json_object_get(played, hung ? "waits" : "unreturned");
    for (size_t low = 0, high = json_array_size(waits); low < high;) {
        size_t middle = (low + high) / 2;
        json_t *wait = json_array_get(waits, middle);
        int64_t order = field_integer(wait, "rank") - log->rank;
        order = order != 0 ? order : field_integer(wait, "thread") - log->thread;
        if (order == 0) {
            return wait;
        }
        low = order < 0 ? middle + 1 : low;
        high = order < 0 ? high : middle;
    }
    return NULL;
}

json_t *capture_played_wait(const json_t *played, const struct capture_survey *survey, size_t index)
{
    json_t *wait = find_wait(played, &survey->logs->threads[index]);
    json_t *last = capture_survey_describe(survey, index);
    bool same = field_is(wait, "call", field_string(last, "call")) &&
                field_integer(wait, "line") == field_integer(last, "line");
    json_decref(last);
    return same ? wait : NULL;
}

bool capture_played_short(const json_t *played, const struct capture_survey *survey, size_t index)
{
    const struct thread_log *log = &survey->logs->threads[index];
    return field_has(find_wait(played, log), "operations") &&
           !(thread_log_waits(log) && capture_played_wait(played, survey, index) != NULL);
}

static size_t count_unlike(const json_t *played, const struct capture_survey *survey)
{
    size_t count = 0;
    for (size_t i = 0; i < survey->logs->count; i++) {
        const struct thread_log *log = &survey->logs->threads[i];
        count += thread_log_waits(log) ? capture_played_wait(played, survey, i) == NULL
                                       : capture_played_short(played, survey, i);
    }
    return count;
}

/* ---- Guessing matches. ---- */

struct search {
    const struct capture_survey *survey;
    const struct capture_story *story;
    json_t *guesses;
    size_t unlike; /* How many threads end otherwise than in the job, with those guesses. */
    int64_t deadline_ns;
};

static bool goes_on(const struct search *search)
{
    return search->unlike > 0 && clock_now_ns(CLOCK_MONOTONIC) < search->deadline_ns;
}

/* Keeps the guess if it helps. Returns whether a higher source is worth a try. */
static bool try_source(struct search *search, size_t index, const struct open_receive *open,
                       int64_t source)
{
    const struct thread_log *log = &search->survey->logs->threads[index];
    json_t *guess = json_object();
    field_set_integer(guess, "rank", log->rank);
    field_set_integer(guess, "thread", log->thread);
    field_set_integer(guess, "wildcard", (int64_t)call_object_ordinal(open->wildcard));
    field_set_integer(guess, "source", source);
    field_set_integer(guess, "tag", open->tag);
    field_set_integer(guess, "on_trial", open->request);
    capture_survey_add_place(search->survey, open->site, guess);
    json_array_append_new(search->guesses, guess);
    json_t *played = play(search->survey, search->story, search->guesses);
    size_t unlike = count_unlike(played, search->survey);
    bool sound = field_is(played, "outcome", "hang") || field_is(played, "outcome", "ok");
    bool helps = sound && unlike < search->unlike &&
                 capture_played_wait(played, search->survey, index) != NULL;
    json_decref(played);
    if (helps) {
        search->unlike = unlike;
        json_object_del(guess, "on_trial");
    } else {
        json_array_remove(search->guesses, json_array_size(search->guesses) - 1);
    }
    return sound && !helps;
}

/* The likeliest mistake is that a wildcard took the message that its thread now waits for. */
static void guess_for_thread(struct search *search, size_t index)
{
    const struct thread_survey *thread = &search->survey->threads[index];
    const struct open_receive *open = NULL;
    for (size_t cursor = 0; (open = map_next(&thread->open_receives, &cursor)) != NULL;) {
        size_t before = json_array_size(search->guesses);
        if (thread->last_source >= 0 && goes_on(search)) {
            try_source(search, index, open, thread->last_source);
        }
        for (int64_t source = 0; json_array_size(search->guesses) == before && goes_on(search) &&
                                 source < search->survey->logs->rank_count &&
                                 try_source(search, index, open, source);) {
            source++;
        }
    }
}

json_t *capture_play(const struct capture_survey *survey, const struct capture_story *story,
                     json_t *guesses)
{
    json_t *played = play(survey, story, guesses);
    if (played == NULL || (story->needs_proof && !field_is(played, "outcome", "hang"))) {
        return played;
    }
    struct search search = {survey, story, guesses, count_unlike(played, survey),
                            clock_now_ns(CLOCK_MONOTONIC) + GUESSING_NS};
    for (size_t i = 0; i < survey->logs->count; i++) {
        if (thread_log_waits(&survey->logs->threads[i])) {
            guess_for_thread(&search, i);
        }
    }
    if (json_array_size(guesses) == 0) {
        return played;
    }
    json_decref(played);
    return play(survey, story, guesses);
}
