#include "sim/io/stdio.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/glibc.h"
#include "sim/core/image.h"
#include "sim/io/descriptor.h"
#include "sim/io/real_file.h"

#define STREAM_COUNT 3

int __dprintf_chk(int fd, int flag, const char *format, ...);
int __vdprintf_chk(int fd, int flag, const char *format, va_list arguments);
bool sim_sync_with_stdio(bool wanted) __asm__("_ZNSt8ios_base15sync_with_stdioEb");

/* Output goes to the driver; input is at its end. */
struct console {
    struct sim_file file;
    int fd;
};

struct output {
    void *context;
    int fd;
    struct iovec text;
};

static FILE **const stream_variables[STREAM_COUNT] = {&stdin, &stdout, &stderr};
static FILE *libc_streams[STREAM_COUNT];
static FILE *shared_streams[STREAM_COUNT];

static void hand_to_driver(void *argument)
{
    const struct output *output = argument;
    sim_driver_output(output->context, output->fd, output->text.iov_base, output->text.iov_len);
}

static ssize_t write_console(struct sim_file *file, struct sim_buffer *from)
{
    size_t bytes = from->remaining;
    while (from->remaining > 0) {
        struct output output = {sim_context(), container_of(file, struct console, file)->fd,
                                sim_buffer_next(from, SIZE_MAX)};
        sim_call_outside(hand_to_driver, &output);
    }
    return (ssize_t)bytes;
}

static ssize_t read_console(struct sim_file *file, struct sim_buffer *to, int flags)
{
    (void)file, (void)to, (void)flags;
    return 0;
}

static int poll_console(struct sim_file *file)
{
    return file->ops->write != NULL ? POLLOUT : POLLIN;
}

static void destroy_console(struct sim_file *file)
{
    free(container_of(file, struct console, file));
}

static struct sim_file *create_console(int fd)
{
    static const struct sim_file_ops input_ops = {
        .poll = poll_console, .destroy = destroy_console, .read = read_console};
    static const struct sim_file_ops output_ops = {
        .poll = poll_console, .destroy = destroy_console, .write = write_console};
    struct console *console = sim_alloc(sizeof *console);
    sim_file_init(&console->file, fd == STDIN_FILENO ? &input_ops : &output_ops);
    console->fd = fd;
    return &console->file;
}

void sim_stdio_open(bool reads_real_input)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        bool is_real = sim_self->process->is_driver || (fd == STDIN_FILENO && reads_real_input);
        sim_fd_open_at(is_real ? sim_real_file_create(fd, false) : create_console(fd), 0, fd);
    }
}

static ssize_t read_stream(void *fd, char *data, size_t bytes)
{
    return read((int)(intptr_t)fd, data, bytes);
}

static ssize_t write_stream(void *fd, const char *data, size_t bytes)
{
    /* Not through write(), where another thread could be let into the same stream. */
    struct iovec text = {(void *)data, bytes};
    ssize_t result =
        sim_self == NULL
            ? SIM_REAL(write)((int)(intptr_t)fd, data, bytes)
            : sim_result(sim_fd_write((int)(intptr_t)fd, sim_buffer_over(&text, 1), 0, "write"));
    return result < 0 ? 0 : result;
}

static int close_stream(void *fd)
{
    return close((int)(intptr_t)fd);
}

static FILE *open_stream(int fd, const char *mode)
{
    cookie_io_functions_t functions = {read_stream, write_stream, NULL, close_stream};
    FILE *stream = fopencookie((void *)(intptr_t)fd, mode, functions);
    if (stream != NULL) {
        sim_glibc_set_fileno(stream, fd);
        /* libc's lock would stop the real thread if its holder were waiting. */
        __fsetlocking(stream, FSETLOCKING_BYCALLER);
        /* Or fflush(NULL) in one process would write another's data to the wrong file. */
        SIM_REAL(setvbuf)(stream, NULL, _IONBF, 0);
    }
    return stream;
}

void sim_stdio_init(void)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        libc_streams[fd] = *stream_variables[fd];
        shared_streams[fd] = open_stream(fd, fd == STDIN_FILENO ? "r" : "w");
        *stream_variables[fd] = shared_streams[fd];
    }
}

void sim_stdio_add_to_images(void)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        sim_image_add_variable(stream_variables[fd], sizeof(FILE *));
    }
    sim_image_add_variable(shared_streams[STDIN_FILENO], sim_glibc_stream_state_bytes());
}

void sim_stdio_restore(void)
{
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        *stream_variables[fd] = libc_streams[fd];
    }
}

static bool is_shared(const FILE *stream)
{
    return stream == shared_streams[0] || stream == shared_streams[1] ||
           stream == shared_streams[2];
}

/* A buffer among the globals would be another process's by the time it was flushed. */
SIM_EXPORT int setvbuf(FILE *stream, char *buffer, int mode, size_t bytes)
{
    if (is_shared(stream) || (sim_self != NULL && fileno(stream) >= STREAM_COUNT &&
                              sim_fd_is_simulated(fileno(stream)))) {
        return 0;
    }
    return SIM_REAL(setvbuf)(stream, sim_self != NULL ? NULL : buffer, mode, bytes);
}

SIM_EXPORT void setbuffer(FILE *stream, char *buffer, size_t bytes)
{
    setvbuf(stream, buffer, buffer != NULL ? _IOFBF : _IONBF, bytes);
}

SIM_EXPORT void setbuf(FILE *stream, char *buffer)
{
    setbuffer(stream, buffer, BUFSIZ);
}

SIM_EXPORT void setlinebuf(FILE *stream)
{
    setvbuf(stream, NULL, _IOLBF, 0);
}

/* Unsynchronised C++ streams would have one buffer for all processes. */
SIM_EXPORT bool sim_sync_with_stdio(bool wanted)
{
    (void)wanted;
    return true;
}

SIM_EXPORT FILE *fdopen(int fd, const char *mode)
{
    if (!sim_fd_call_begin(fd)) {
        return SIM_REAL(fdopen)(fd, mode);
    }
    if (sim_fd_file(fd) == NULL) {
        errno = EBADF;
        return NULL;
    }
    return open_stream(fd, mode);
}

SIM_EXPORT int fclose(FILE *stream)
{
    if (is_shared(stream)) {
        return close(fileno(stream));
    }
    return SIM_REAL(fclose)(stream);
}

SIM_EXPORT FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    if (!is_shared(stream)) {
        return SIM_REAL(freopen)(path, mode, stream);
    }
    if (path == NULL) {
        return stream;
    }
    FILE *opened = SIM_REAL(fopen)(path, mode);
    if (opened == NULL) {
        return NULL;
    }
    int result = dup2(fileno(opened), fileno(stream));
    SIM_REAL(fclose)(opened);
    clearerr(stream);
    return result < 0 ? NULL : stream;
}
SIM_ALIAS(freopen64, freopen);

SIM_EXPORT int vdprintf(int fd, const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);
    if (length >= 0) {
        length = (int)write(fd, text, (size_t)length);
        free(text);
    }
    return length;
}

SIM_EXPORT int dprintf(int fd, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vdprintf(fd, format, arguments);
    va_end(arguments);
    return length;
}

SIM_EXPORT __attribute__((format(printf, 3, 0))) int
__vdprintf_chk(int fd, int flag, const char *format, va_list arguments)
{
    (void)flag;
    return vdprintf(fd, format, arguments);
}

SIM_EXPORT __attribute__((format(printf, 3, 4))) int __dprintf_chk(int fd, int flag,
                                                                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = __vdprintf_chk(fd, flag, format, arguments);
    va_end(arguments);
    return length;
}
