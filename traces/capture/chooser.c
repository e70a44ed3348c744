/* Preloaded into every process of a captured job. Handles differ between MPIs, so the wrong
 * recorder would crash a program. This looks at what the process has loaded and, before main(),
 * starts it again with the recorder that fits. Any other process is left alone. */
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "traces/capture/layout.h"

static bool is_loaded(const char *soname)
{
    void *handle = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    if (handle != NULL) {
        dlclose(handle);
    }
    return handle != NULL;
}

static const char *loaded_mpi(void)
{
    if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") != NULL && is_loaded("libmpi.so.40")) {
        return "openmpi";
    }
    bool whole = dlsym(RTLD_DEFAULT, "PMPI_T_init_thread") != NULL; /* Hangar's own is not. */
    return whole && is_loaded("libmpich.so.12") ? "mpich" : NULL;
}

static bool find_recorder(const char *mpi, char path[PATH_MAX])
{
    Dl_info self;
    if (dladdr((void *)find_recorder, &self) == 0) {
        return false;
    }
    int folder_length = (int)(basename(self.dli_fname) - self.dli_fname);
    snprintf(path, PATH_MAX, "%.*slibhangar-capture-%s.so", folder_length, self.dli_fname, mpi);
    return access(path, R_OK) == 0;
}

/* Returns only if that fails. The recorder puts the environment back. */
static void restart_with(const char *recorder, char **argv)
{
    char program[PATH_MAX] = "";
    char *both = NULL;
    const char *preload = getenv("LD_PRELOAD");
    if (preload == NULL || readlink("/proc/self/exe", program, sizeof(program) - 1) < 0 ||
        asprintf(&both, "%s:%s", recorder, preload) < 0) {
        return;
    }
    setenv(CAPTURE_PRELOAD_VARIABLE, preload, 1);
    setenv("LD_PRELOAD", both, 1);
    execv(program, argv);
    setenv("LD_PRELOAD", both + strlen(recorder) + 1, 1);
    unsetenv(CAPTURE_PRELOAD_VARIABLE);
    free(both);
}

static bool is_initialized(void)
{
    int (*ask)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "PMPI_Initialized");
    int initialized = 0;
    return ask != NULL && ask(&initialized) == 0 && initialized != 0;
}

/* Starting it again would leave that out. */
static bool has_a_starter(void)
{
    const char *preload = getenv("LD_PRELOAD");
    return getauxval(AT_BASE) == 0 || (preload != NULL && strstr(preload, "/vgpreload_") != NULL);
}

static const char *obstacle(const char *mpi, char recorder[PATH_MAX])
{
    if (mpi == NULL) {
        return "its MPI is neither libmpi.so.40 (Open MPI) nor MPICH's libmpich.so.12";
    }
    if (is_loaded("libmpi_mpifh.so.40") || is_loaded("libmpichfort.so.12")) {
        return "it uses MPI's Fortran interface, and only C and C++ programs can be";
    }
    if (has_a_starter()) {
        return "it runs under valgrind, or was started by naming the dynamic loader";
    }
    if (is_initialized()) {
        return "a library calls MPI_Init before the program starts";
    }
    if (!find_recorder(mpi, recorder)) {
        return "this Hangar was built without that MPI's development files";
    }
    return NULL;
}

__attribute__((constructor)) static void choose(int argc, char **argv)
{
    const char *folder = getenv(CAPTURE_FOLDER_VARIABLE);
    if (folder == NULL || argc < 1 || dlsym(RTLD_DEFAULT, "PMPI_Init") == NULL) {
        return;
    }
    char recorder[PATH_MAX];
    const char *reason = obstacle(loaded_mpi(), recorder);
    if (reason == NULL && (getenv(CAPTURE_PRELOAD_VARIABLE) != NULL || is_loaded(recorder))) {
        return;
    }
    if (reason == NULL) {
        restart_with(recorder, argv);
        reason = "it could not be started again with the recorder";
    }
    capture_refuse(folder, argv[0], reason);
}
