/* A scenario's program is compiled once for each content of its sources. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#include "cli/scenario/scenario.h"
#include "cli/support/report.h"
#include "cli/support/whole_file.h"

static uint64_t hash_text(const char *text, uint64_t hash)
{
    return text != NULL ? XXH64(text, strlen(text), hash) : hash;
}

static uint64_t hash_file(const char *path, uint64_t hash)
{
    size_t length = 0;
    char *bytes = whole_file_read(path, &length);
    hash = bytes != NULL ? XXH64(bytes, length, hash) : hash;
    free(bytes);
    return hash;
}

/* The program may include any source file beside it, and is linked to this installation. */
static uint64_t hash_inputs(const struct scenario *scenario)
{
    struct path header = layout_path("include/hangar/mpi.h");
    uint64_t hash = hash_file(header.text, hash_text(header.text, 0));
    hash = hash_text(getenv("HANGAR_CC"), hash_text(getenv("HANGAR_CXX"), hash));
    struct dirent **entries = NULL;
    int count = scandir(scenario->folder.text, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *suffix = strrchr(name, '.');
        if (suffix != NULL && list_has(".c,.cc,.cpp,.cxx,.h,.hh,.hpp,.inc", suffix)) {
            hash = hash_file(path_in(scenario->folder.text, name).text, hash_text(name, hash));
        }
        free(entries[i]);
    }
    free((void *)entries);
    return hash_text(scenario->program, hash);
}

static bool find_cache(const struct scenario *scenario, struct path *folder)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    bool chosen = cache != NULL && cache[0] == '/';
    if (!chosen && (home == NULL || home[0] != '/')) {
        return report_refusal("set HOME or XDG_CACHE_HOME, for a place to compile %s into",
                              scenario->program);
    }
    snprintf(folder->text, sizeof(folder->text), "%s%s/hangar/programs/%016" PRIx64,
             chosen ? cache : home, chosen ? "" : "/.cache", hash_inputs(scenario));
    return true;
}

/* Returns an errno, or 0 with the status of the command, whose output goes to standard error. */
static int run_in(const char *folder, char **argv, int *status)
{
    pid_t pid = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int failure = posix_spawn(&pid, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure == 0 && waitpid(pid, status, 0) < 0 ? errno : failure;
}

/* The debug information names no folder, so neither do the places in a trace. */
static bool compile(const struct scenario *scenario, const char *output)
{
    bool is_c = strcmp(strrchr(scenario->program, '.'), ".c") == 0;
    struct path compiler = layout_path("bin/hangar-%s", is_c ? "mpicc" : "mpicxx");
    char map[PATH_MAX + 32];
    snprintf(map, sizeof(map), "-fdebug-prefix-map=%s=.", scenario->folder.text);
    char *argv[] = {compiler.text, "-pthread",     map,   (char *)scenario->program,
                    "-o",          (char *)output, "-lm", NULL};
    int status = 0;
    int failure = run_in(scenario->folder.text, argv, &status);
    if (failure != 0) {
        return report_refusal("cannot run %s: %s", compiler.text, strerror(failure));
    }
    return status == 0 || report_refusal("cannot compile %s",
                                         path_in(scenario->folder.text, scenario->program).text);
}

/* Builders take turns, and the executable gets its name only when it is whole. */
static bool compile_once(const struct scenario *scenario, const char *cache, const char *executable)
{
    int lock = open(cache, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0) {
        return report_refusal("cannot open %s: %s", cache, strerror(errno));
    }
    flock(lock, LOCK_EX);
    struct path partial = path_in(cache, ".partial");
    bool built = access(executable, X_OK) == 0 ||
                 (compile(scenario, partial.text) &&
                  (rename(partial.text, executable) == 0 ||
                   report_refusal("cannot write %s: %s", executable, strerror(errno))));
    close(lock);
    return built;
}

bool scenario_build(const struct scenario *scenario, struct path *executable)
{
    struct path cache;
    if (scenario->program == NULL) {
        return report_refusal("the scenario %s has no program, only a trace", scenario->name);
    }
    if (!find_cache(scenario, &cache)) {
        return false;
    }
    *executable = path_in(cache.text, scenario->program);
    *strrchr(executable->text, '.') = '\0';
    return access(executable->text, X_OK) == 0 ||
           (folder_make(cache.text) && compile_once(scenario, cache.text, executable->text));
}
