/* Tells the registration caches of memory that is about to go. glibc's free() unmaps without
 * calling munmap(), so blocks are watched as well as mappings. None of this passes the gate. */
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "engine/base/usage.h"
#include "engine/rcache/index.h"
#include "replay/interpose/interpose.h"

/* A sanitizer maps and frees memory as it starts, when no instrumented code can run yet. So this
 * file is not instrumented, and calls no other until the library has been constructed. */
static bool is_constructed;

__attribute__((constructor(101))) static void note_construction(void)
{
    is_constructed = true;
}

static bool may_call_others(void)
{
#ifdef HANGAR_THREAD_SANITIZER /* It does the same as each thread starts and ends. */
    return gate_self != NULL;
#else
    return is_constructed;
#endif
}

static void forget(const void *base, size_t bytes)
{
    if (may_call_others()) {
        rcache_forget(base, bytes);
    }
}

static void forget_block(void *block)
{
    if (block != NULL && may_call_others() && rcache_is_watching()) {
        rcache_forget(block, malloc_usable_size(block));
    }
}

/* Finding the next free() may itself free an old error text, which is then left alone. */
INTERPOSED void free(void *block)
{
    static _Atomic(void *) next_free;
    static _Thread_local bool finding __attribute__((tls_model("initial-exec")));
    if (atomic_load_explicit(&next_free, memory_order_relaxed) == NULL) {
        if (finding) {
            return;
        }
        finding = true;
        next_definition(&next_free, "free");
        finding = false;
    }
    forget_block(block);
    if (may_call_others()) {
        usage_forget(block);
    }
    ((void (*)(void *))atomic_load_explicit(&next_free, memory_order_relaxed))(block);
}

INTERPOSED void *realloc(void *block, size_t bytes)
{
    forget_block(block);
    return NEXT(realloc)(block, bytes);
}

INTERPOSED int munmap(void *base, size_t bytes)
{
    forget(base, bytes);
    return NEXT(munmap)(base, bytes);
}

INTERPOSED void *mmap(void *base, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    if ((flags & MAP_FIXED) != 0) {
        forget(base, bytes);
    }
    return NEXT(mmap)(base, bytes, protection, flags, fd, offset);
}

INTERPOSED void *mmap64(void *base, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return mmap(base, bytes, protection, flags, fd, offset);
}

INTERPOSED void *mremap(void *base, size_t bytes, size_t new_bytes, int flags, ...)
{
    void *target = NULL;
    if ((flags & MREMAP_FIXED) != 0) {
        va_list arguments;
        va_start(arguments, flags);
        target = va_arg(arguments, void *);
        va_end(arguments);
        forget(target, new_bytes);
    }
    forget(base, bytes);
    return NEXT(mremap)(base, bytes, new_bytes, flags, target);
}

INTERPOSED int madvise(void *base, size_t bytes, int advice)
{
    if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE) {
        forget(base, bytes);
    }
    return NEXT(madvise)(base, bytes, advice);
}

/* The segment's size is not known here, so all that lies above its start is forgotten. */
INTERPOSED int shmdt(const void *base)
{
    forget(base, SIZE_MAX);
    return NEXT(shmdt)(base);
}

/* The loader unmaps a library's static data unseen, and with it that of those it needed. */
INTERPOSED int dlclose(void *library)
{
    forget(NULL, SIZE_MAX);
    return NEXT(dlclose)(library);
}
