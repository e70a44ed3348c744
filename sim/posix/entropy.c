/* The sources of true randomness, each process's drawn from the seed. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "sim/core/base.h"
#include "sim/core/random.h"
#include "sim/io/descriptor.h"
#include "sim/posix/processor.h"

#define MAX_GETENTROPY_BYTES 256

int __open_2(const char *path, int flags);
unsigned sim_random_device_value(void *device) __asm__("_ZNSt13random_device9_M_getvalEv");

static struct sim_local streams = {.bytes = sizeof(uint64_t)};

static void fill(void *data, size_t bytes)
{
    uint64_t *state = sim_local(sim_self->process, &streams);
    if (*state == 0) {
        *state = sim_random_stream((uint64_t)sim_self->process->pid);
    }
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
        uint64_t bits = sim_random_next(state);
        memcpy((char *)data + done, &bits, sim_min(sizeof bits, bytes - done));
    }
}

SIM_EXPORT ssize_t getrandom(void *data, size_t bytes, unsigned flags)
{
    if (sim_self == NULL) {
        return SIM_REAL(getrandom)(data, bytes, flags);
    }
    fill(data, bytes);
    return (ssize_t)bytes;
}

SIM_EXPORT int getentropy(void *data, size_t bytes)
{
    return bytes <= MAX_GETENTROPY_BYTES && getrandom(data, bytes, 0) == (ssize_t)bytes
               ? 0
               : (int)sim_result(-EIO);
}

SIM_EXPORT void arc4random_buf(void *data, size_t bytes)
{
    if (sim_self == NULL) {
        SIM_REAL(arc4random_buf)(data, bytes);
    } else {
        fill(data, bytes);
    }
}

SIM_EXPORT uint32_t arc4random(void)
{
    uint32_t value;
    arc4random_buf(&value, sizeof value);
    return value;
}

SIM_EXPORT uint32_t arc4random_uniform(uint32_t bound)
{
    uint64_t value;
    arc4random_buf(&value, sizeof value);
    return bound == 0 ? 0 : (uint32_t)(value % bound);
}

/* std::random_device would otherwise ask the processor. */
SIM_EXPORT unsigned sim_random_device_value(void *device)
{
    (void)device;
    return arc4random();
}

static int poll_device(struct sim_file *file)
{
    (void)file;
    return POLLIN;
}

static ssize_t read_device(struct sim_file *file, struct sim_buffer *to, int flags)
{
    (void)file, (void)flags;
    size_t bytes = to->remaining;
    while (to->remaining > 0) {
        struct iovec run = sim_buffer_next(to, SIZE_MAX);
        fill(run.iov_base, run.iov_len);
    }
    return (ssize_t)bytes;
}

static void destroy_device(struct sim_file *file)
{
    free(file);
}

static bool is_simulated(const char *path)
{
    return sim_self != NULL &&
           (strcmp(path, "/dev/urandom") == 0 || strcmp(path, "/dev/random") == 0 ||
            sim_processor_is_described_by(path));
}

static int open_device(int flags)
{
    static const struct sim_file_ops ops = {
        .poll = poll_device, .destroy = destroy_device, .read = read_device};
    struct sim_file *file = sim_alloc(sizeof *file);
    sim_file_init(file, &ops);
    return sim_fd_open(file, flags);
}

static int open_simulated(const char *path, int flags)
{
    return sim_processor_is_described_by(path) ? sim_processor_open_description()
                                               : open_device(flags);
}

SIM_EXPORT int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    return is_simulated(path) ? open_simulated(path, flags) : SIM_REAL(open)(path, flags, mode);
}
SIM_ALIAS(open64, open);

SIM_EXPORT int __open_2(const char *path, int flags)
{
    return is_simulated(path) ? open_simulated(path, flags) : SIM_REAL(__open_2)(path, flags);
}
SIM_ALIAS(__open64_2, __open_2);

SIM_EXPORT FILE *fopen(const char *path, const char *mode)
{
    /* The real kernel's symbols say nothing of a simulated host, and take 0.1 s to read. */
    if (sim_self != NULL && strcmp(path, "/proc/kallsyms") == 0) {
        errno = ENOENT;
        return NULL;
    }
    return is_simulated(path) ? fdopen(open_simulated(path, 0), mode) : SIM_REAL(fopen)(path, mode);
}
SIM_ALIAS(fopen64, fopen);
