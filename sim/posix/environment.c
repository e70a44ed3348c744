/* libc's setenv() remembers one array to reallocate, so adding is done here. */
#include "sim/posix/environment.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/thread.h"

struct environment {
    char **array; /* `environ`, unless the program has pointed that elsewhere. */
};

static void free_array(void *state)
{
    free(((struct environment *)state)->array);
}

static struct sim_local environments = {.bytes = sizeof(struct environment), .release = free_array};
static char **real_environment;

static char **copy_with_room(char *const *entries, size_t *count)
{
    for (*count = 0; entries != NULL && entries[*count] != NULL; ++*count) {
    }
    char **copy = sim_alloc((*count + 2) * sizeof *copy);
    return *count == 0 ? copy : memcpy(copy, entries, *count * sizeof *copy);
}

static void put(char *entry)
{
    size_t count;
    char **array = copy_with_room(environ, &count);
    size_t prefix_bytes = strcspn(entry, "=") + 1;
    size_t index = 0;
    while (index < count && strncmp(array[index], entry, prefix_bytes) != 0) {
        index++;
    }
    array[index] = entry;
    struct environment *own = sim_local(sim_self->process, &environments);
    free(own->array);
    environ = own->array = array;
}

void sim_environment_init(void)
{
    size_t count;
    real_environment = copy_with_room(environ, &count);
}

void sim_environment_create(char *const *additions)
{
    environ = real_environment;
    for (; *additions != NULL; additions++) {
        put(*additions);
    }
    /* libgomp waits with inline system calls, which would stop the real thread. */
    put("OMP_NUM_THREADS=1");
    put("OMP_THREAD_LIMIT=1");
    /* main() gets this array as its third argument, so it is never freed. */
    ((struct environment *)sim_local(sim_self->process, &environments))->array = NULL;
}

SIM_EXPORT int setenv(const char *name, const char *value, int overwrite)
{
    if (sim_self == NULL) {
        return SIM_REAL(setenv)(name, value, overwrite);
    }
    if (name == NULL || name[0] == '\0' || strchr(name, '=') != NULL) {
        return (int)sim_result(-EINVAL);
    }
    if (overwrite != 0 || getenv(name) == NULL) {
        char *entry;
        if (asprintf(&entry, "%s=%s", name, value) < 0) {
            return -1;
        }
        put(entry);
    }
    return 0;
}

SIM_EXPORT int putenv(char *entry)
{
    if (sim_self == NULL || strchr(entry, '=') == NULL) {
        return SIM_REAL(putenv)(entry);
    }
    put(entry);
    return 0;
}
