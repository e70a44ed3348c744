/* A program that a PMIx launcher starts directly becomes `hangar run` of itself, before any of its
 * own code has run. Those commands then join up as one job, and start it again as its ranks. */
#include "worlds/host_pmix.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/job.h"
#include "engine/base/memory.h"

/* From lib/hangar/host, where this library is. */
#define WAY_TO_COMMAND "/../../../bin/hangar"

static bool awaits_hangar(void)
{
    return getenv("PMIX_RANK") != NULL && getenv(JOB_BOARD_FD_VARIABLE) == NULL;
}

void host_refuse_lone_pmix_rank(void)
{
    if (awaits_hangar()) {
        fputs("hangar: a PMIx launcher started this program, but it loads MPI too late to join the "
              "others by itself; put `hangar run --on host` before it\n",
              stderr);
        _exit(EXIT_FAILURE);
    }
}

/* A library that dlopen() brings is not in the program's scope until its constructors have run. */
static bool came_with_the_program(void)
{
    return dlsym(dlopen(NULL, RTLD_LAZY), "PMPI_Init") != NULL;
}

static void find_command(char path[PATH_MAX])
{
    static const char inside = 0;
    Dl_info library;
    char real[PATH_MAX];
    if (dladdr(&inside, &library) != 0 && realpath(library.dli_fname, real) != NULL) {
        snprintf(path, PATH_MAX, "%.*s" WAY_TO_COMMAND, (int)(strrchr(real, '/') - real), real);
    }
}

/* glibc passes main()'s arguments to constructors. */
__attribute__((constructor(101))) static void become_hangar_run(int argc, char **argv)
{
    if (!awaits_hangar() || argc < 1 || !came_with_the_program()) {
        return;
    }
    char command[PATH_MAX] = "hangar";
    char program[PATH_MAX] = "";
    find_command(command);
    char *const start[] = {command, "run", "--on", "host",
                           realpath("/proc/self/exe", program) != NULL ? program : argv[0]};
    char **words = memory_zeroed(ARRAY_LENGTH(start) + (size_t)argc, sizeof(*words));
    memcpy((void *)words, (const void *)start, sizeof(start));
    memcpy((void *)(words + ARRAY_LENGTH(start)), (const void *)(argv + 1),
           (size_t)argc * sizeof(*words));
    execvp(command, words);
    fprintf(stderr, "hangar: cannot run %s to join the launcher's job: %s\n", command,
            strerror(errno));
    _exit(EXIT_FAILURE);
}
