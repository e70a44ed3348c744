#include <dlfcn.h>

#include "sim/core/thread.h"
#include "sim/ipc/ipc.h"

struct loading {
    const char *name;
    void *handle;
    const char *error;
};

static void load(void *argument)
{
    struct loading *loading = argument;
    loading->handle = dlopen(loading->name, RTLD_NOW | RTLD_LOCAL);
    loading->error = dlerror();
}

void *sim_load_common_library(const char *name, const char **error)
{
    struct loading loading = {.name = name};
    sim_call_outside(load, &loading);
    *error = loading.error;
    return loading.handle;
}
