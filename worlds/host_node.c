/* A node of a real kernel. A doorbell is a pipe, which others open through /proc, so it has no name
 * that could be left behind. */
#include "engine/base/node.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A name is the process, the descriptor and the low bits of the inode. */
enum {
    PROCESS_SHIFT = 42,
    FD_SHIFT = 21,
    FIELD_MASK = (1 << FD_SHIFT) - 1
};

/* Whoever writes is a reader too, so that no write can raise SIGPIPE. */
static int open_pipe(pid_t process, int fd)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", process, fd);
    return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
}

/* -1 unless it is a pipe. */
static int64_t inode_bits(int fd)
{
    struct stat file;
    bool is_pipe = fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode);
    return is_pipe ? (int64_t)(file.st_ino & FIELD_MASK) : -1;
}

bool world_doorbell_open(struct doorbell *own)
{
    if (prctl(PR_GET_DUMPABLE) != 1) {
        errno = EACCES; /* As every other process would find. */
        return false;
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    own->fd = open_pipe(getpid(), ends[0]);
    int cause = errno;
    own->name = (uint64_t)getpid() << PROCESS_SHIFT | (uint64_t)own->fd << FD_SHIFT |
                (uint64_t)inode_bits(ends[0]);
    close(ends[0]);
    close(ends[1]);
    errno = cause;
    return own->fd >= 0;
}

/* Once the owner has closed it, the number may stand for some other file, or be out of reach. */
bool world_doorbell_ring(struct doorbell *other)
{
    if (other->fd < 0) {
        int fd = open_pipe((pid_t)(other->name >> PROCESS_SHIFT),
                           (int)(other->name >> FD_SHIFT & FIELD_MASK));
        if (fd < 0) {
            return errno != EMFILE && errno != ENFILE && errno != ENOMEM;
        }
        if (inode_bits(fd) != (int64_t)(other->name & FIELD_MASK)) {
            close(fd);
            return true;
        }
        other->fd = fd;
    }
    return write(other->fd, "", 1) == 1 || errno == EAGAIN;
}

void world_charge_copy(size_t bytes)
{
    (void)bytes;
}

void *world_load_library(const char *name, const char **error)
{
    void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    *error = dlerror();
    return handle;
}
