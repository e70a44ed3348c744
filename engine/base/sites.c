#include "engine/base/sites.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#include "engine/base/map.h"

enum {
    MODULE_LIMIT = 256,
    USUAL_PATH_BYTES = 256,
    SLOT_COUNT = 2 * SITE_LIMIT,
    MODULE_SHIFT = 48
};

/* Entries are written first and published by one store, so no process ever waits for another. A
 * lost race leaves a duplicate or an unused entry, which does no harm. */
struct sites {
    struct sites_division division; /* All zeroes while this is the job's only table. */
    _Atomic(uint32_t) count;
    _Atomic(board_ref) modules[MODULE_LIMIT]; /* Paths. */
    _Atomic(uint32_t) slots[SLOT_COUNT];
    uint64_t keys[SITE_LIMIT]; /* Module and address. */
};

size_t sites_bytes(void)
{
    return sizeof(struct sites);
}

void sites_divide(struct board *board, struct sites_division division)
{
    board->sites = division.first + division.own * division.stride_bytes;
    ((struct sites *)((char *)board + board->sites))->division = division;
}

static uint32_t table_count(const struct sites *own)
{
    return own->division.count > 0 ? own->division.count : 1;
}

static const struct sites *table_at(const struct board *board, uint32_t index)
{
    const struct sites *own = board_at(board, board->sites);
    const struct sites_division *division = &own->division;
    return division->count > 0 ? board_at(board, division->first + index * division->stride_bytes)
                               : own;
}

static uint32_t last_entry(const struct sites *sites)
{
    uint32_t count = sites->count;
    return count < SITE_LIMIT ? count : SITE_LIMIT - 1;
}

void sites_visit(const struct board *board,
                 void (*visit)(void *context, const void *part, size_t bytes), void *context)
{
    const struct sites *sites = board_at(board, board->sites);
    visit(context, &sites->count, sizeof(sites->count));
    visit(context, sites->keys, (last_entry(sites) + 1) * sizeof(*sites->keys));
    for (size_t module = 0; module < MODULE_LIMIT && sites->modules[module] != 0; module++) {
        const char *path = (const char *)board + sites->modules[module];
        visit(context, path, strlen(path) + 1);
        visit(context, &sites->modules[module], sizeof(board_ref));
    }
}

static uint32_t intern_module(struct board *board, struct sites *sites, const char *path)
{
    for (uint32_t module = 0; module < MODULE_LIMIT; module++) {
        board_ref known = sites->modules[module];
        if (known == 0) {
            board_ref copy = board_add_text(board, path);
            if (atomic_compare_exchange_strong(&sites->modules[module], &known, copy)) {
                return module;
            }
        }
        if (strcmp((const char *)board + known, path) == 0) {
            return module;
        }
    }
    return MODULE_LIMIT;
}

static uint32_t intern_key(struct sites *sites, uint64_t key)
{
    for (uint64_t slot = hash_mix(0, key) >> 32;; slot++) {
        uint32_t site = sites->slots[slot % SLOT_COUNT];
        if (site == SITE_UNKNOWN) {
            if (sites->count >= SITE_LIMIT - 1) {
                return SITE_UNKNOWN;
            }
            uint32_t fresh = ++sites->count;
            if (fresh >= SITE_LIMIT) {
                return SITE_UNKNOWN;
            }
            sites->keys[fresh] = key;
            if (atomic_compare_exchange_strong(&sites->slots[slot % SLOT_COUNT], &site, fresh)) {
                return fresh;
            }
        }
        if (sites->keys[site] == key) {
            return site;
        }
    }
}

/* The loader has no name for the executable, and asking the kernel is slow. */
static uint32_t intern_object(struct board *board, struct sites *sites, const struct link_map *map)
{
    static _Atomic(const struct sites *) asked_for;
    static _Atomic(uint32_t) executable;
    if (map->l_name[0] != '\0') {
        return intern_module(board, sites, map->l_name);
    }
    if (asked_for != sites) {
        char usual[USUAL_PATH_BYTES] = ""; /* PATH_MAX would cost each rank a page of stack. */
        char *path = usual;
        if (readlink("/proc/self/exe", path, sizeof(usual) - 1) == sizeof(usual) - 1) {
            path = board_at(board, board_alloc(board, PATH_MAX));
            (void)!readlink("/proc/self/exe", path, PATH_MAX - 1);
        }
        executable = intern_module(board, sites, path);
        asked_for = sites;
    }
    return executable;
}

uint32_t site_intern(struct board *board, const void *address)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0) {
        return SITE_UNKNOWN;
    }
    const struct link_map *map = object.dlfo_link_map;
    struct sites *sites = board_at(board, board->sites);
    uint64_t module = intern_object(board, sites, map);
    if (module == MODULE_LIMIT) {
        return SITE_UNKNOWN;
    }
    uint32_t entry = intern_key(sites, module << MODULE_SHIFT | ((uintptr_t)address - map->l_addr));
    return entry == SITE_UNKNOWN ? SITE_UNKNOWN : entry * table_count(sites) + sites->division.own;
}

uint32_t site_count(const struct board *board)
{
    uint32_t tables = table_count(board_at(board, board->sites));
    uint32_t highest = 0;
    for (uint32_t index = 0; index < tables; index++) {
        uint32_t site = last_entry(table_at(board, index)) * tables + index;
        highest = site > highest ? site : highest;
    }
    return highest;
}

bool site_locate(const struct board *board, uint32_t site, const char **path, uint64_t *address)
{
    uint32_t tables = table_count(board_at(board, board->sites));
    const struct sites *sites = table_at(board, site % tables);
    uint32_t entry = site / tables;
    if (entry == SITE_UNKNOWN || entry > last_entry(sites)) {
        return false;
    }
    *path = board_at(board, sites->modules[(sites->keys[entry] >> MODULE_SHIFT) % MODULE_LIMIT]);
    *address = sites->keys[entry] & (((uint64_t)1 << MODULE_SHIFT) - 1);
    return *path != NULL;
}

struct stack_walk {
    struct board *board;
    uintptr_t awaited; /* Frames are skipped until one returns here. */
    uint32_t *frames;
    uint32_t count;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct stack_walk *walk = argument;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    if (interrupted) {
        walk->count = 0; /* What came before is the signal handler. */
    }
    if (address == 0 || walk->count == BOARD_STACK_FRAMES) {
        return _URC_END_OF_STACK;
    }
    if (walk->awaited != 0 && address != walk->awaited) {
        return _URC_NO_REASON;
    }
    walk->awaited = 0;
    /* A return address may already belong to the next line. */
    const void *instruction = (const void *)(interrupted ? address : address - 1);
    walk->frames[walk->count++] = site_intern(walk->board, instruction);
    return _URC_NO_REASON;
}

uint32_t site_capture_frames(struct board *board, uint32_t frames[BOARD_STACK_FRAMES],
                             const void *return_address)
{
    struct stack_walk walk = {.board = board, .awaited = (uintptr_t)return_address};
    walk.frames = frames;
    _Unwind_Backtrace(add_frame, &walk);
    return walk.count;
}

void site_capture_stack(struct board *board, struct board_thread *thread)
{
    thread->frame_count = site_capture_frames(board, thread->frames, NULL);
}

struct return_walk {
    const void **addresses;
    size_t count, capacity;
    uintptr_t end;
};

static _Unwind_Reason_Code add_return(struct _Unwind_Context *context, void *argument)
{
    struct return_walk *walk = argument;
    uintptr_t address = _Unwind_GetIP(context);
    if (address == 0 || walk->count == walk->capacity || _Unwind_GetCFA(context) > walk->end) {
        return _URC_END_OF_STACK;
    }
    walk->addresses[walk->count++] = (const void *)address;
    return _URC_NO_REASON;
}

size_t site_capture_returns(const void **addresses, size_t capacity, uintptr_t end)
{
    struct return_walk walk = {.addresses = addresses, .capacity = capacity, .end = end};
    _Unwind_Backtrace(add_return, &walk);
    return walk.count;
}
