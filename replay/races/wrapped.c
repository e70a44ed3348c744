/* Calls from code that is not instrumented, which the linker sends here. */
#include "replay/races/entries.h"

/* ---- A wire half may free what a protocol half allocated. ---- */

void __real_free(void *memory);
void *__real_reallocarray(void *old, size_t count, size_t item_bytes);

static void stop_checking(const void *memory)
{
    struct block *block = block_at(memory);
    if (block != NULL) {
        checker_lock();
        block_remove(block);
        checker_unlock();
    }
}

ENTRY(void, __wrap_free, void *memory)
{
    stop_checking(memory);
    __real_free(memory);
}

ENTRY(void *, __wrap_reallocarray, void *old, size_t count, size_t item_bytes)
{
    stop_checking(old);
    return __real_reallocarray(old, count, item_bytes);
}

/* ---- The registration cache hears of every free(), at times that no replay repeats. So its lock
 * must order nothing then. ---- */

void __real_rcache_forget(const void *base, size_t bytes);
bool __real_rcache_is_watching(void);

ENTRY(void, __wrap_rcache_forget, const void *base, size_t bytes)
{
    checker_pause();
    __real_rcache_forget(base, bytes);
    checker_resume();
}

/* It must not hear of the checker's own, since the checker also runs while that lock is held. */
ENTRY(bool, __wrap_rcache_is_watching, void)
{
    if (checker_is_paused()) {
        return false;
    }
    checker_pause();
    bool watching = __real_rcache_is_watching();
    checker_resume();
    return watching;
}
