#include "cli/launch/world.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "cli/guest/guest.h"
#include "cli/support/layout.h"
#include "engine/base/memory.h"

static struct world worlds[] = {
    {"sim", "Simulated hosts and network, under SimGrid", true, NULL, world_run_in_sim},
    {"host", "This machine's kernel", false, NULL, world_run_on_host},
    {"roce", "Soft-RoCE, on this machine's device or else in a guest", false, NULL,
     world_run_on_roce},
};

bool world_is_roce(const struct world *world)
{
    return strcmp(world->name, "roce") == 0;
}

/* Only a command that asks about roce pays for finding out whether it is available. */
const struct world *world_at(size_t index)
{
    static bool probed;
    if (index >= ARRAY_LENGTH(worlds)) {
        return NULL;
    }
    if (world_is_roce(&worlds[index]) && !probed) {
        probed = true;
        worlds[index].unavailable = guest_obstacle();
    }
    return &worlds[index];
}

const struct world *world_find(const char *name)
{
    const struct world *world = NULL;
    for (size_t i = 0; (world = world_at(i)) != NULL && strcmp(world->name, name) != 0; i++) {
    }
    return world;
}

void world_allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int world_share_fd(int fd)
{
    int shared = -1;
    for (int lowest = 1000; shared < 0 && lowest > STDERR_FILENO; lowest /= 2) {
        shared = fcntl(fd, F_DUPFD, lowest);
    }
    return shared;
}

static void prepend_to_variable(const char *name, const char *item)
{
    const char *old = getenv(name);
    char *value = NULL;
    if (old == NULL || old[0] == '\0') {
        setenv(name, item, 1);
    } else if (asprintf(&value, "%s:%s", item, old) >= 0) {
        setenv(name, value, 1);
        free(value);
    }
}

static void preload(const char *folder, const char *variant, const char *library)
{
    struct path directory = layout_path("lib/hangar/%s%s", folder, variant);
    struct path path = layout_path("lib/hangar/%s%s/%s", folder, variant, library);
    prepend_to_variable("LD_LIBRARY_PATH", directory.text);
    /* LD_PRELOAD splits at spaces; a bare name is then found through LD_LIBRARY_PATH. */
    prepend_to_variable("LD_PRELOAD", strchr(directory.text, ' ') != NULL ? library : path.text);
}

/* If Hangar itself is built with AddressSanitizer, that must come before libc in any program. */
static void preload_own_sanitizer(void)
{
    Dl_info runtime;
    if (dladdr(dlsym(RTLD_DEFAULT, "__asan_init"), &runtime) != 0) {
        prepend_to_variable("LD_PRELOAD", runtime.dli_fname);
    }
}

_Noreturn void world_exec(const struct launch *launch, const struct rank_command *command,
                          const char *folder, const char *beneath)
{
    char board_fd[16];
    snprintf(board_fd, sizeof(board_fd), "%d", launch->board_fd);
    setenv(JOB_BOARD_FD_VARIABLE, board_fd, 1);
    for (char *const *variable = command->env; *variable != NULL; variable++) {
        putenv(*variable);
    }
    preload_own_sanitizer();
    /* Our libraries come before AddressSanitizer's, and pass calls on to it. */
    prepend_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    if (beneath != NULL) {
        /* Ranks share one heap, and would share one fake stack. */
        prepend_to_variable("ASAN_OPTIONS", "detect_leaks=0:detect_stack_use_after_return=0");
        preload(folder, "", beneath);
    }
    preload(folder, launch->board->job.checked ? "/checked" : "", "libmpich.so.12");
    execvp(command->path, command->argv);
    hangar_error_set(&orders_of(launch->board)->refusal, HANGAR_ERR_SYSTEM, "cannot run %s: %s",
                     command->path, strerror(errno));
    _exit(127);
}
