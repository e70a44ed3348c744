#include "cli/support/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/support/report.h"
#include "engine/base/memory.h"
#include "traces/staged_file.h"

enum {
    PIECE_BYTES = 16384
};

struct path path_in(const char *folder, const char *name)
{
    struct path path;
    size_t length = strlen(folder);
    snprintf(path.text, sizeof(path.text), "%s%s%s", folder,
             length > 0 && folder[length - 1] == '/' ? "" : "/", name);
    return path;
}

char *whole_file_read(const char *path, size_t *length)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat file;
    if (fd < 0) {
        return NULL;
    }
    size_t size = fstat(fd, &file) == 0 ? (size_t)file.st_size : 0;
    char *bytes = memory_zeroed(size + 1, 1);
    ssize_t count = 0;
    *length = 0;
    while (*length < size && (count = read(fd, bytes + *length, size - *length)) > 0) {
        *length += (size_t)count;
    }
    int failure = errno;
    close(fd);
    if (count < 0) {
        free(bytes);
        errno = failure;
        return NULL;
    }
    return bytes;
}

bool whole_file_write(const char *path, const char *bytes, size_t length)
{
    struct hangar_error error;
    struct staged_file *file = staged_file_open(path, &error);
    if (file != NULL) {
        staged_file_write(file, bytes, length);
    }
    return (file != NULL && staged_file_commit(file, &error) == HANGAR_OK) ||
           report_refusal("%s", error.text);
}

static bool copy_from(int fd, const char *from, const char *to)
{
    struct hangar_error error;
    struct staged_file *file = staged_file_open(to, &error);
    char piece[PIECE_BYTES];
    ssize_t count = 0;
    while (file != NULL && (count = read(fd, piece, sizeof(piece))) > 0) {
        staged_file_write(file, piece, (size_t)count);
    }
    if (count < 0) {
        report_notice("cannot read %s: %s", from, strerror(errno));
        staged_file_discard(file);
        return false;
    }
    return (file != NULL && staged_file_commit(file, &error) == HANGAR_OK) ||
           report_refusal("%s", error.text);
}

bool whole_file_copy(const char *from, const char *to)
{
    int fd = open(from, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return report_refusal("cannot read %s: %s", from, strerror(errno));
    }
    bool copied = copy_from(fd, from, to);
    close(fd);
    return copied;
}

bool folder_make(const char *path)
{
    struct path whole = path_in(path, "");
    for (char *slash = whole.text; (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        if (mkdir(whole.text, 0777) != 0 && errno != EEXIST) {
            return report_refusal("cannot make the folder %s: %s", whole.text, strerror(errno));
        }
        *slash = '/';
    }
    return true;
}
