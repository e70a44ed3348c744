#include "sim/core/sanitizer.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/sim.h"

void __asan_register_globals(void *globals, long count);
void __asan_unregister_globals(void *globals, long count);

bool sim_sanitized;

static struct {
    void (*start_switch)(void **fake_stack, const void *bottom, size_t bytes);
    void (*finish_switch)(void *fake_stack, void *old_bottom, size_t *old_bytes);
    void (*unpoison)(const void *address, size_t bytes);
    void (*check_read)(const void *address, size_t bytes);
    void (*check_write)(const void *address, size_t bytes);
} runtime;

/* A report ends the real process. */
static void on_report(void)
{
    sim_driver_blame(sim_context());
}

static bool is_in_program(const char *name)
{
    const void *symbol = dlsym(RTLD_DEFAULT, name);
    Dl_info place;
    struct link_map *module = NULL;
    return dladdr1(symbol, &place, (void **)&module, RTLD_DL_LINKMAP) != 0 &&
           module->l_prev == NULL;
}

void sim_sanitizer_init(void)
{
    if (is_in_program("malloc") && is_in_program("pthread_create")) {
        sim_refuse("a sanitizer is linked into the program, where it hides the simulator's "
                   "threads and sockets; link it as a shared library, which is gcc's default and "
                   "clang's -shared-libasan");
    }
    if (dlsym(RTLD_DEFAULT, "__asan_init") == NULL) {
        dlerror();
        return;
    }
    runtime.start_switch = sim_real_symbol("__sanitizer_start_switch_fiber");
    runtime.finish_switch = sim_real_symbol("__sanitizer_finish_switch_fiber");
    runtime.unpoison = sim_real_symbol("__asan_unpoison_memory_region");
    runtime.check_read = sim_real_symbol("__asan_loadN");
    runtime.check_write = sim_real_symbol("__asan_storeN");
    void (*on_death)(void (*)(void)) = sim_real_symbol("__sanitizer_set_death_callback");
    on_death(on_report);
    sim_sanitized = true;
}

bool sim_sanitizer_has_code(const void *address)
{
    static const char *const runtimes[] = {"/libasan.so", "/libubsan.so", "/libclang_rt."};
    Dl_info place;
    if (dladdr(address, &place) == 0) {
        return false;
    }
    for (size_t i = 0; i < SIM_COUNT(runtimes); i++) {
        if (strstr(place.dli_fname, runtimes[i]) != NULL) {
            return true;
        }
    }
    return false;
}

struct sim_stack sim_sanitizer_use_stack(struct sim_stack stack)
{
    void *fake_stack = NULL;
    struct sim_stack old;
    runtime.start_switch(&fake_stack, stack.bottom, stack.bytes);
    runtime.finish_switch(fake_stack, (void *)&old.bottom, &old.bytes);
    return old;
}

void sim_sanitizer_clear_stack(struct sim_stack stack)
{
    runtime.unpoison(stack.bottom, stack.bytes);
}

void sim_sanitizer_copy_unchecked(void *to, const void *from, size_t bytes)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

void sim_sanitizer_check(const void *address, size_t bytes, bool is_write)
{
    (is_write ? runtime.check_write : runtime.check_read)(address, bytes);
}

/* Every process runs the constructor that calls this, but all have their globals in one place. */
SIM_EXPORT void __asan_register_globals(void *globals, long count)
{
    static const void **registered;
    static size_t registered_count, capacity;
    for (size_t i = 0; i < registered_count; i++) {
        if (registered[i] == globals) {
            return;
        }
    }
    registered = sim_grow((void *)registered, &capacity, registered_count, sizeof *registered);
    registered[registered_count++] = globals;
    SIM_REAL(__asan_register_globals)(globals, count);
}

/* Other processes may still be using them. */
SIM_EXPORT void __asan_unregister_globals(void *globals, long count)
{
    (void)globals, (void)count;
}
