#include "sim/core/base.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "sim/core/thread.h"

struct refusal {
    void *context;
    char message[1024];
};

void *sim_real_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    if (symbol == NULL) {
        sim_refuse("the C library has no %s", name);
    }
    return symbol;
}

void sim_reals_resolve(void)
{
    extern struct sim_real first[] __asm__("__start_sim_reals"), end[] __asm__("__stop_sim_reals");
    for (struct sim_real *real = first; real != end; real++) {
        real->address = dlsym(RTLD_NEXT, real->symbol);
    }
}

static void tell_driver(void *argument)
{
    const struct refusal *refusal = argument;
    sim_driver_refuse(refusal->context, refusal->message);
}

void sim_refuse(const char *format, ...)
{
    struct refusal refusal = {.context = sim_context()};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(refusal.message, sizeof refusal.message, format, arguments);
    va_end(arguments);
    sim_call_outside(tell_driver, &refusal);
    __builtin_unreachable();
}

void *sim_realloc(void *old, size_t bytes)
{
    void *memory = realloc(old, sim_max(bytes, 1));
    if (memory == NULL) {
        sim_refuse("the simulation ran out of memory");
    }
    return memory;
}

void *sim_alloc(size_t bytes)
{
    return memset(sim_realloc(NULL, bytes), 0, bytes);
}

char *sim_strdup(const char *text)
{
    size_t bytes = strlen(text) + 1;
    return memcpy(sim_realloc(NULL, bytes), text, bytes);
}

void *sim_map(size_t bytes)
{
    void *memory = SIM_REAL(mmap)(NULL, bytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) {
        sim_refuse("the simulation cannot map %zu more bytes: %s", bytes, strerror(errno));
    }
    return memory;
}

void *sim_grow(void *array, size_t *capacity, size_t index, size_t element_bytes)
{
    if (index < *capacity) {
        return array;
    }
    size_t wanted = sim_max(2 * *capacity, index + 8);
    char *grown = sim_realloc(array, wanted * element_bytes);
    memset(grown + *capacity * element_bytes, 0, (wanted - *capacity) * element_bytes);
    *capacity = wanted;
    return grown;
}

long sim_result(long result)
{
    if (result < 0) {
        errno = (int)-result;
        return -1;
    }
    return result;
}
