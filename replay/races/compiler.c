/* What gcc and clang call in code that is compiled with -fsanitize=thread. */
#include <link.h>

#include "replay/races/edges.h"
#include "replay/races/entries.h"

static bool started;

static int add_globals(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)&started - start < segment->p_memsz) {
            block_add((void *)start, segment->p_memsz);
        }
    }
    return 0;
}

/* A constructor of each instrumented source calls it. */
ENTRY(void, __tsan_init, void)
{
    if (!started) {
        started = true;
        dl_iterate_phdr(add_globals, NULL);
    }
}

ENTRY(void, __tsan_func_entry, void *return_address)
{
    if (frames_push(return_address)) {
        edges_enter_engine();
    }
}

ENTRY(void, __tsan_func_exit, void)
{
    if (frames_pop()) {
        edges_leave_engine();
    }
}

/* ---- Plain accesses. ---- */

ENTRY(void, __tsan_read_range, void *address, size_t bytes)
{
    entry_access(address, bytes, ACCESS_READ, CALLER);
}

ENTRY(void, __tsan_write_range, void *address, size_t bytes)
{
    entry_access(address, bytes, ACCESS_WRITE, CALLER);
}

#define ACCESS(name, bytes, kind) \
    ENTRY(void, __tsan_##name##bytes, void *address) \
    { \
        entry_access(address, bytes, kind, CALLER); \
    }

#define ACCESSES(bytes) \
    ACCESS(read, bytes, ACCESS_READ) \
    ACCESS(write, bytes, ACCESS_WRITE) \
    ACCESS(unaligned_read, bytes, ACCESS_READ) \
    ACCESS(unaligned_write, bytes, ACCESS_WRITE)

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

/* ---- Atomics. Each is carried out here, in the strongest order. There are no fences, so code
 * that has one does not link. ---- */

#define LOAD(bits, type) \
    ENTRY(type, __tsan_atomic##bits##_load, const volatile type *address, int order) \
    { \
        type value = __atomic_load_n(address, __ATOMIC_SEQ_CST); \
        edges_after_atomic(address, order); \
        return value; \
    }

#define STORE(bits, type) \
    ENTRY(void, __tsan_atomic##bits##_store, volatile type *address, type value, int order) \
    { \
        edges_before_atomic(address, order); \
        __atomic_store_n(address, value, __ATOMIC_SEQ_CST); \
    }

#define UPDATE(bits, type, name, builtin) \
    ENTRY(type, __tsan_atomic##bits##_##name, volatile type *address, type value, int order) \
    { \
        edges_before_atomic(address, order); \
        type old = builtin(address, value, __ATOMIC_SEQ_CST); \
        edges_after_atomic(address, order); \
        return old; \
    }

#define COMPARE_FOR_VALUE(bits, type) \
    ENTRY(type, __tsan_atomic##bits##_compare_exchange_val, volatile type *address, type expected, \
          type value, int order, int failure_order) \
    { \
        edges_before_atomic(address, order); \
        type old = __sync_val_compare_and_swap(address, expected, value); \
        edges_after_atomic(address, old == expected ? order : failure_order); \
        return old; \
    }

#define COMPARE(bits, type, strength) \
    ENTRY(bool, __tsan_atomic##bits##_compare_exchange_##strength, volatile type *address, \
          type *expected, type value, int order, int failure_order) \
    { \
        type wanted = *expected; \
        *expected = __tsan_atomic##bits##_compare_exchange_val(address, wanted, value, order, \
                                                               failure_order); \
        return *expected == wanted; \
    }

#define ATOMICS(bits, type) \
    LOAD(bits, type) \
    STORE(bits, type) \
    UPDATE(bits, type, exchange, __atomic_exchange_n) \
    UPDATE(bits, type, fetch_add, __atomic_fetch_add) \
    UPDATE(bits, type, fetch_sub, __atomic_fetch_sub) \
    UPDATE(bits, type, fetch_and, __atomic_fetch_and) \
    UPDATE(bits, type, fetch_or, __atomic_fetch_or) \
    UPDATE(bits, type, fetch_xor, __atomic_fetch_xor) \
    COMPARE_FOR_VALUE(bits, type) \
    COMPARE(bits, type, strong) \
    COMPARE(bits, type, weak)

ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)
