/* What every part of the simulator needs: the way to libc, memory, and giving up. */
#ifndef HANGAR_SIM_CORE_BASE_H
#define HANGAR_SIM_CORE_BASE_H

#include <stddef.h>
#include <stdint.h>

#define SIM_EXPORT __attribute__((visibility("default")))

/* Exports `target` under a second name, which need not be a C identifier of the same type. */
#define SIM_ALIAS(name, target) __asm__(".globl " #name "\n.set " #name ", " #target)

struct sim_real {
    const char *symbol;
    void *address; /* NULL until it has been looked up. */
};

/* libc's definition of a name. A direct call would reach whichever library interposes it first. */
#define SIM_REAL(name) \
    __extension__({ \
        static struct sim_real real_##name __attribute__((section("sim_reals"))) = {#name, NULL}; \
        if (real_##name.address == NULL) { \
            real_##name.address = sim_real_symbol(#name); \
        } \
        (__typeof__(&name))real_##name.address; \
    })

#define SIM_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define SIM_US UINT64_C(1000)
#define SIM_MS UINT64_C(1000000)
#define SIM_SECOND UINT64_C(1000000000)
#define SIM_KIB ((size_t)1024)
#define SIM_PAGE_BYTES ((size_t)4096)

void *sim_real_symbol(const char *name);

/* Looks up what every SIM_REAL() will need, so that forked runs do not each do so. */
void sim_reals_resolve(void);

/* Stops the run, blaming the calling process if there is one. */
__attribute__((format(printf, 1, 2))) _Noreturn void sim_refuse(const char *format, ...);

/* These stop the run when memory is short. sim_alloc() and sim_map() give zeroes. */
__attribute__((returns_nonnull)) void *sim_alloc(size_t bytes);
__attribute__((returns_nonnull)) void *sim_realloc(void *old, size_t bytes);
char *sim_strdup(const char *text);
void *sim_map(size_t bytes);

/* Makes `index` valid in an array that grows by doubling, with zeroes in the new elements. */
void *sim_grow(void *array, size_t *capacity, size_t index, size_t element_bytes);

/* Turns a negated errno into libc's convention; other results pass unchanged. */
long sim_result(long result);

static inline uint64_t sim_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t sim_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uintptr_t sim_round_down(uintptr_t value, size_t unit)
{
    return value - value % unit;
}

static inline uintptr_t sim_round_up(uintptr_t value, size_t unit)
{
    return sim_round_down(value + unit - 1, unit);
}

#endif
