#include "traces/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/memory.h"

enum staging {
    STAGING_DIRECT,
    STAGING_UNNAMED,
    STAGING_NAMED, /* `interim` exists. */
};

struct staged_file {
    int fd;
    int failure; /* The errno of the first write that failed. */
    enum staging staging;
    bool lasting;
    char path[PATH_MAX];
    char interim[PATH_MAX + 64];
};

/* For a name such as /dev/stdout, whose file must not be replaced even if it is a regular one. */
static int standard_stream_of(const struct stat *existing)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat stream;
        if (fstat(fd, &stream) == 0 && stream.st_dev == existing->st_dev &&
            stream.st_ino == existing->st_ino) {
            return fd;
        }
    }
    return -1;
}

static int open_lasting(struct staged_file *file)
{
    int fd = -1;
    errno = EEXIST;
    for (unsigned number = 0; fd < 0 && errno == EEXIST; number++) {
        /* A precision of 0 prints 0 as nothing. */
        snprintf(file->interim, sizeof(file->interim), "%s" STAGED_FILE_SUFFIX "%.0u", file->path,
                 number);
        fd = open(file->interim, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    }
    file->staging = STAGING_NAMED;
    return fd;
}

static int open_hidden(struct staged_file *file)
{
    char copy[PATH_MAX];
    memcpy(copy, file->path, sizeof(copy));
    const char *folder = dirname(copy);
    int length = snprintf(file->interim, sizeof(file->interim), "%s/.hangar-%d-%p", folder,
                          (int)getpid(), (void *)file);
    if (length >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    file->staging = STAGING_UNNAMED;
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (fd < 0) {
        file->staging = STAGING_NAMED;
        fd = open(file->interim, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    }
    return fd;
}

/* A name may be too long to take the suffix. */
static int open_beside(struct staged_file *file)
{
    int fd = file->lasting ? open_lasting(file) : -1;
    file->lasting = fd >= 0;
    return file->lasting ? fd : open_hidden(file);
}

static int open_staged(struct staged_file *file, const char *path)
{
    struct stat existing;
    if (stat(path, &existing) != 0) {
        if (errno != ENOENT || path[0] == '\0' || path[strlen(path) - 1] == '/') {
            return -1;
        }
        snprintf(file->path, sizeof(file->path), "%s", path);
        return open_beside(file);
    }
    int stream = standard_stream_of(&existing);
    if (stream >= 0) {
        return fcntl(stream, F_DUPFD_CLOEXEC, 0);
    }
    if (!S_ISREG(existing.st_mode)) {
        return open(path, O_WRONLY | O_CLOEXEC);
    }
    if (access(path, W_OK) != 0 || realpath(path, file->path) == NULL) {
        return -1;
    }
    int fd = open_beside(file);
    if (fd >= 0) {
        fchmod(fd, existing.st_mode & ACCESSPERMS);
    }
    return fd;
}

static struct staged_file *open_file(const char *path, bool lasting, struct hangar_error *error)
{
    struct staged_file *file = memory_zeroed(1, sizeof(*file));
    file->lasting = lasting;
    file->fd = open_staged(file, path);
    if (file->fd < 0) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
        free(file);
        return NULL;
    }
    if (file->staging == STAGING_DIRECT) {
        snprintf(file->path, sizeof(file->path), "%s", path);
    }
    return file;
}

struct staged_file *staged_file_open(const char *path, struct hangar_error *error)
{
    return open_file(path, false, error);
}

struct staged_file *staged_file_open_lasting(const char *path, struct hangar_error *error)
{
    return open_file(path, true, error);
}

const char *staged_file_path(const struct staged_file *file)
{
    return file->path;
}

const char *staged_file_lasting_path(const struct staged_file *file)
{
    return file->lasting && file->staging == STAGING_NAMED ? file->interim : NULL;
}

int staged_file_fd(const struct staged_file *file)
{
    return file->fd;
}

int staged_file_failure(const struct staged_file *file)
{
    return file->failure;
}

bool staged_file_rewind(struct staged_file *file, uint64_t length)
{
    if (file->staging == STAGING_DIRECT) {
        return false;
    }
    bool done = ftruncate(file->fd, (off_t)length) == 0 && lseek(file->fd, 0, SEEK_END) >= 0;
    file->failure = done ? 0 : errno;
    return done;
}

void staged_file_overwrite(struct staged_file *file, uint64_t offset, const void *bytes,
                           size_t length)
{
    if (file->failure == 0 && pwrite(file->fd, bytes, length, (off_t)offset) < 0) {
        file->failure = errno;
    }
}

void staged_file_write(struct staged_file *file, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length && file->failure == 0;) {
        ssize_t wrote = write(file->fd, (const char *)bytes + done, length - done);
        if (wrote >= 0) {
            done += (size_t)wrote;
        } else if (errno != EINTR) {
            file->failure = errno;
        }
    }
}

static bool take_name(struct staged_file *file)
{
    if (file->staging == STAGING_UNNAMED) {
        char self[64];
        snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
        if (linkat(AT_FDCWD, self, AT_FDCWD, file->interim, AT_SYMLINK_FOLLOW) != 0) {
            return false;
        }
        file->staging = STAGING_NAMED;
    }
    /* Network file systems report a full disk only when a descriptor closes. */
    if (close(dup(file->fd)) != 0 || rename(file->interim, file->path) != 0) {
        return false;
    }
    file->staging = STAGING_DIRECT;
    return true;
}

enum hangar_status staged_file_commit(struct staged_file *file, struct hangar_error *error)
{
    if (file->failure == 0 && file->staging != STAGING_DIRECT && !take_name(file)) {
        file->failure = errno;
    }
    enum hangar_status status = HANGAR_OK;
    const char *kept = staged_file_lasting_path(file);
    if (file->failure != 0) {
        status = hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot write %s: %s%s%s", file->path,
                                  strerror(file->failure),
                                  kept != NULL ? "; what was written is in " : "",
                                  kept != NULL ? kept : "");
    }
    (kept != NULL ? staged_file_abandon : staged_file_discard)(file);
    return status;
}

void staged_file_abandon(struct staged_file *file)
{
    close(file->fd);
    free(file);
}

void staged_file_discard(struct staged_file *file)
{
    if (file == NULL) {
        return;
    }
    if (file->staging == STAGING_NAMED) {
        unlink(file->interim);
    }
    close(file->fd);
    free(file);
}
