#include "engine/base/usage.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/spin.h"

struct entry {
    enum usage_kind kind;
    int64_t bytes;
};

static bool started;
static _Atomic(int64_t) totals[USAGE_KIND_COUNT];
static struct spin lock; /* Guards `entries`. */
static struct map entries;

/* The ledger's own memory is not counted. */
static _Thread_local bool in_ledger __attribute__((tls_model("initial-exec")));

void usage_add(enum usage_kind kind, int64_t amount)
{
    if (started) {
        atomic_fetch_add_explicit(&totals[kind], amount, memory_order_relaxed);
    }
}

/* Puts `next`, which may be NULL, in the place of the block's entry. Returns that one's bytes. */
static int64_t replace_entry(const void *block, const struct entry *next)
{
    if (!started || in_ledger) {
        return 0;
    }
    in_ledger = true;
    spin_acquire(&lock);
    struct entry *last = map_remove(&entries, (uintptr_t)block);
    if (next != NULL) {
        map_put(&entries, (uintptr_t)block, memory_copy(next, sizeof(*next)));
        usage_add(next->kind, next->bytes);
    }
    spin_release(&lock);
    struct entry removed = last != NULL ? *last : (struct entry){0};
    usage_add(removed.kind, -removed.bytes);
    free(last);
    in_ledger = false;
    return removed.bytes;
}

static void observe(void *block, size_t bytes)
{
    replace_entry(block, bytes > 0 ? &(struct entry){USAGE_HEAP, (int64_t)bytes} : NULL);
}

void usage_forget(const void *block)
{
    if (started) {
        replace_entry(block, NULL);
    }
}

void usage_classify(void *block, enum usage_kind kind)
{
    int64_t bytes = replace_entry(block, NULL);
    replace_entry(block, &(struct entry){kind, bytes});
}

void usage_start(void)
{
    started = true;
    memory_observe(observe);
}

int64_t usage_of(enum usage_kind kind)
{
    return started ? atomic_load_explicit(&totals[kind], memory_order_relaxed) : -1;
}
