/* A scenario's program is compiled once for each content of its sources. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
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

static const char *absolute_path_in(const char *variable)
{
    const char *path = getenv(variable);
    return path != NULL && path[0] == '/' ? path : NULL;
}

/* For a user with no home, as in many containers. Programs are run from it, so it must be ours. */
static bool find_temporary_cache(struct path *cache)
{
    const char *temporary = absolute_path_in("TMPDIR");
    snprintf(cache->text, sizeof(cache->text), "%s/hangar-%u",
             temporary != NULL ? temporary : "/tmp", geteuid());
    mkdir(cache->text, S_IRWXU);
    struct stat folder;
    return (lstat(cache->text, &folder) == 0 && S_ISDIR(folder.st_mode) &&
            folder.st_uid == geteuid() && (folder.st_mode & (S_IWGRP | S_IWOTH)) == 0) ||
           report_refusal("there is no home to compile into, and %s is not a folder of this user's "
                          "alone; set XDG_CACHE_HOME to another",
                          cache->text);
}

static bool find_cache(const struct scenario *scenario, struct path *folder)
{
    const char *chosen = absolute_path_in("XDG_CACHE_HOME");
    const char *home = absolute_path_in("HOME");
    struct path cache;
    if (chosen != NULL) {
        cache = path_in(chosen, "hangar");
    } else if (home != NULL &&
               (access(home, W_OK) == 0 || access(path_in(home, ".cache").text, W_OK) == 0)) {
        cache = path_in(home, ".cache/hangar");
    } else if (!find_temporary_cache(&cache)) {
        return false;
    }
    char name[32];
    snprintf(name, sizeof(name), "programs/%016" PRIx64, hash_inputs(scenario));
    *folder = path_in(cache.text, name);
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
