/* Who and where a process is: its IDs, host name, processor and working directory. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/thread.h"
#include "sim/net/host.h"

int __gethostname_chk(char *name, size_t bytes, size_t capacity);

SIM_EXPORT pid_t getpid(void)
{
    return sim_self != NULL ? sim_self->process->pid : SIM_REAL(getpid)();
}

SIM_EXPORT pid_t getppid(void)
{
    return sim_self != NULL && !sim_self->process->is_driver ? SIM_DRIVER_PID : SIM_REAL(getppid)();
}

int sim_real_pid(void)
{
    return SIM_REAL(getpid)();
}

SIM_EXPORT pid_t gettid(void)
{
    return sim_self != NULL ? sim_self->tid : SIM_REAL(gettid)();
}

SIM_EXPORT int gethostname(char *name, size_t bytes)
{
    if (sim_self == NULL) {
        return SIM_REAL(gethostname)(name, bytes);
    }
    int length = snprintf(name, bytes, "%s", sim_host_name(sim_self->process->host));
    return (size_t)length < bytes ? 0 : (int)sim_result(-ENAMETOOLONG);
}

SIM_EXPORT int __gethostname_chk(char *name, size_t bytes, size_t capacity)
{
    return gethostname(name, sim_min(bytes, capacity));
}

SIM_EXPORT int uname(struct utsname *system)
{
    int result = SIM_REAL(uname)(system);
    if (result == 0 && sim_self != NULL) {
        gethostname(system->nodename, sizeof system->nodename);
    }
    return result;
}

SIM_EXPORT int sched_getcpu(void)
{
    return sim_self != NULL ? 0 : SIM_REAL(sched_getcpu)();
}

SIM_EXPORT int sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t *cpus)
{
    return SIM_REAL(sched_getaffinity)(sim_self != NULL ? 0 : pid, bytes, cpus);
}

/* Pinning one simulated process would pin them all. */
SIM_EXPORT int sched_setaffinity(pid_t pid, size_t bytes, const cpu_set_t *cpus)
{
    return sim_self != NULL ? 0 : SIM_REAL(sched_setaffinity)(pid, bytes, cpus);
}

static int enter_directory(int base_fd, const char *path)
{
    int fd = openat(base_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        return -1;
    }
    if (faccessat(fd, ".", X_OK, 0) != 0) {
        SIM_REAL(close)(fd);
        return (int)sim_result(-EACCES);
    }
    sim_process_set_directory(sim_self->process, fd);
    return 0;
}

SIM_EXPORT int chdir(const char *path)
{
    return sim_self != NULL ? enter_directory(AT_FDCWD, path) : SIM_REAL(chdir)(path);
}

SIM_EXPORT int fchdir(int fd)
{
    return sim_self != NULL ? enter_directory(fd, ".") : SIM_REAL(fchdir)(fd);
}
