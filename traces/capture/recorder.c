#include "traces/capture/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "engine/base/spin.h"
#include "traces/capture/order.h"

static struct {
    _Atomic(bool) recording;
    _Atomic(uint32_t) thread_count, last_thread;
    struct spin birth_guard; /* Threads are born in the order of their numbers. */
    char folder[PATH_MAX / 2];
    int rank;
    struct capture_head head;
    struct capture_head *first_head;
    pthread_key_t exit_key;
} process;

static _Thread_local struct recorder *own __attribute__((tls_model("initial-exec")));

static void set_state(struct recorder *recorder, enum capture_state state)
{
    atomic_store_explicit(&recorder->log.head->state, state, memory_order_release);
}

/* ---- Sites. ---- */

struct site {
    uint64_t logged_turn;
    size_t count;
    int64_t values[]; /* Of its entry. */
};

static struct site *locate_site(const char *address, int64_t number)
{
    char path[PATH_MAX] = "";
    Dl_info info;
    struct link_map *module = NULL;
    bool known = dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP) != 0;
    if (!known || realpath(module->l_name[0] ? module->l_name : "/proc/self/exe", path) == NULL) {
        strcpy(path, "unknown");
    }
    size_t count = CAPTURE_SITE_FIELDS + strlen(path);
    struct site *site = memory_zeroed(1, sizeof(*site) + count * sizeof(int64_t));
    site->logged_turn = UINT64_MAX;
    site->count = count;
    site->values[CAPTURE_SITE_NUMBER] = number;
    site->values[CAPTURE_SITE_ADDRESS] = known ? (int64_t)((uintptr_t)address - module->l_addr) : 0;
    for (size_t i = CAPTURE_SITE_FIELDS; i < count; i++) {
        site->values[i] = (unsigned char)path[i - CAPTURE_SITE_FIELDS];
    }
    return site;
}

static int64_t site_of(struct recorder *recorder)
{
    struct site *site = map_get(&recorder->sites, (uintptr_t)recorder->caller);
    if (site == NULL) {
        site = locate_site((const char *)recorder->caller - 1, (int64_t)recorder->sites.count + 1);
        map_put(&recorder->sites, (uintptr_t)recorder->caller, site);
    }
    if (site->logged_turn != recorder->log.turns) {
        capture_log_append(&recorder->log, ENTRY_SITE, NULL, 0, site->values, site->count);
        site->logged_turn = recorder->log.turns;
    }
    return site->values[CAPTURE_SITE_NUMBER];
}

static void forget_sites(struct recorder *recorder)
{
    struct site *site = NULL;
    for (size_t cursor = 0; (site = map_next(&recorder->sites, &cursor)) != NULL;) {
        free(site);
    }
    map_clear(&recorder->sites);
}

/* ---- Threads. ---- */

static void end_thread(void *argument)
{
    struct recorder *recorder = argument;
    recorder->log.head->ended_at = process.first_head->used_bytes;
    set_state(recorder, CAPTURE_ENDED);
    capture_log_close(&recorder->log);
    forget_sites(recorder);
    map_clear(&recorder->followed);
    free(recorder->arguments);
    free(recorder->scratch);
    free(recorder);
    own = NULL;
}

/* A rank that lacks one thread's calls is of no use from there on, so all of it stops. */
static void fail_to_open(int error)
{
    process.recording = false;
    if (process.first_head != NULL) {
        process.first_head->lost_errno = error;
    } else {
        capture_refuse(process.folder, process.head.program,
                       error == EEXIST ? "only the command's first MPI job is" : strerror(error));
    }
}

static struct recorder *begin_thread(void)
{
    char path[PATH_MAX];
    struct capture_log log;
    struct capture_head head;
    memcpy(&head, &process.head, sizeof(head));
    spin_acquire(&process.birth_guard);
    uint32_t thread = process.thread_count++;
    order_note_birth(&head);
    spin_release(&process.birth_guard);
    snprintf(path, sizeof(path), "%s/%d.%u", process.folder, process.rank, thread);
    if (!capture_log_open(&log, path, &head)) {
        fail_to_open(errno);
        return NULL;
    }
    log.head->magic = CAPTURE_MAGIC;
    own = memory_zeroed(1, sizeof(*own));
    *own = (struct recorder){log, thread, .returned_ns = clock_now_ns(CLOCK_MONOTONIC)};
    if (thread == 0) {
        process.first_head = log.head;
    } else {
        pthread_setspecific(process.exit_key, own);
    }
    return own;
}

void recorder_start(const char *folder, int rank, const struct capture_head *head)
{
    snprintf(process.folder, sizeof(process.folder), "%s", folder);
    process.rank = rank;
    memcpy(&process.head, head, sizeof(*head));
    process.recording =
        pthread_key_create(&process.exit_key, end_thread) == 0 && begin_thread() != NULL;
}

void recorder_stop(struct recorder *recorder)
{
    process.recording = false;
    if (recorder != NULL) {
        process.first_head->state = CAPTURE_ENDED;
    }
}

/* ---- Building a call. ---- */

struct recorder *recorder_enter(enum call_kind kind, const void *caller)
{
    if (!process.recording) {
        return NULL;
    }
    struct recorder *recorder = own != NULL ? own : begin_thread();
    if (recorder == NULL || recorder->entered) {
        return NULL;
    }
    recorder->entered = true;
    recorder->makes_request = false;
    recorder->name = NULL;
    recorder->envelope.known = false;
    recorder->kind = kind;
    recorder->caller = caller;
    recorder->buffer_count = recorder->argument_count = 0;
    recorder_add(recorder, 0);
    return recorder;
}

int recorder_leave(struct recorder *recorder, int code)
{
    if (recorder == NULL) {
        return code;
    }
    recorder->entered = false;
    order_mark(recorder);
    if (recorder->log.head->state == CAPTURE_INSIDE) {
        set_state(recorder, CAPTURE_OUTSIDE);
        recorder->returned_ns = clock_now_ns(CLOCK_MONOTONIC);
    }
    return code;
}

void recorder_add(struct recorder *recorder, int64_t value)
{
    if (recorder == NULL) {
        return;
    }
    if (recorder->argument_count == recorder->capacity) {
        recorder->capacity = max_size(16, 2 * recorder->capacity);
        recorder->arguments = memory_resize(recorder->arguments, recorder->capacity, sizeof(value));
    }
    recorder->arguments[recorder->argument_count++] = value;
}

void recorder_add_array(struct recorder *recorder, const int *values, int count)
{
    if (count < 0 || (count > 0 && values == NULL)) {
        recorder_give_up(recorder);
        return;
    }
    recorder_add(recorder, count);
    for (int i = 0; i < count; i++) {
        recorder_add(recorder, values[i]);
    }
}

void recorder_give_up(struct recorder *recorder)
{
    if (recorder != NULL) {
        recorder->name = call_name(recorder->kind);
    }
}

void *recorder_scratch(struct recorder *recorder, size_t bytes)
{
    if (bytes >= recorder->scratch_bytes) {
        recorder->scratch_bytes = 2 * bytes + 1;
        recorder->scratch = memory_resize(recorder->scratch, recorder->scratch_bytes, 1);
    }
    return recorder->scratch;
}

/* ---- Logging it. ---- */

/* A trace keeps no more of a gap than this, and the rest would not compress. It goes to the next.
 */
static int64_t round_gap(struct recorder *recorder, int64_t gap_ns)
{
    int shift = __builtin_ctz(GAP_UNIT_NS);
    gap_ns += recorder->gap_carry_ns;
    while (gap_ns >> (shift + GAP_MANTISSA_BITS + 1) > 0) {
        shift++;
    }
    recorder->gap_carry_ns = gap_ns & ((INT64_C(1) << shift) - 1);
    return gap_ns - recorder->gap_carry_ns;
}

static void keep_only_name(struct recorder *recorder)
{
    recorder->kind = CALL_MPI_UNSUPPORTED;
    recorder->buffer_count = recorder->argument_count = 0;
    recorder_add(recorder, 0);
    recorder_add(recorder, (int64_t)strlen(recorder->name));
    for (const char *letter = recorder->name; *letter != '\0'; letter++) {
        recorder_add(recorder, *letter);
    }
}

/* Below MPI_THREAD_MULTIPLE the program's threads take turns. */
static void follow_last_caller(struct recorder *recorder)
{
    uint32_t last = process.last_thread;
    if (last != recorder->thread && !process.head.concurrent) {
        order_follow(recorder, last);
        process.last_thread = recorder->thread;
    }
}

static void log_call(struct recorder *recorder)
{
    follow_last_caller(recorder);
    if (recorder->name != NULL) {
        keep_only_name(recorder);
    }
    int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
    int64_t fields[] = {recorder->kind,
                        site_of(recorder),
                        round_gap(recorder, now_ns - recorder->returned_ns),
                        recorder->makes_request,
                        (int64_t)recorder->buffer_count,
                        (intptr_t)recorder->buffers[0],
                        (intptr_t)recorder->buffers[1]};
    recorder->returned_ns = now_ns;
    recorder->log.head->awaited = recorder->envelope;
    capture_log_append(&recorder->log, ENTRY_CALL, fields,
                       CAPTURE_CALL_FIELDS + recorder->buffer_count, recorder->arguments,
                       recorder->argument_count);
}

void recorder_commit(struct recorder *recorder)
{
    if (recorder != NULL) {
        recorder->poll_count = 0;
        log_call(recorder);
        set_state(recorder, CAPTURE_INSIDE);
    }
}

void recorder_commit_nonblocking(struct recorder *recorder)
{
    if (recorder != NULL) {
        recorder->makes_request = true;
        recorder_commit(recorder);
    }
}

void recorder_retract(struct recorder *recorder)
{
    if (recorder != NULL && recorder->name == NULL) {
        capture_log_append(&recorder->log, ENTRY_RETRACT, NULL, 0, NULL, 0);
    }
}

/* Past its room, a poll counts as seen: leaving a failed one out changes no match. */
static bool is_new_poll(struct recorder *recorder)
{
    uint64_t hash = hash_mix(recorder->kind, (uintptr_t)recorder->caller);
    for (size_t i = 0; i < recorder->argument_count; i++) {
        hash = hash_mix(hash, (uint64_t)recorder->arguments[i]);
    }
    size_t slot = 0;
    while (slot < recorder->poll_count && recorder->polls[slot] != hash) {
        slot++;
    }
    if (slot < recorder->poll_count || slot == RECORDER_POLLS) {
        return false;
    }
    recorder->polls[recorder->poll_count++] = hash;
    return true;
}

void recorder_commit_failed_poll(struct recorder *recorder)
{
    if (recorder == NULL) {
        return;
    }
    if (is_new_poll(recorder)) {
        log_call(recorder);
        recorder_outcome(recorder, OUTCOME_NOTHING_FOUND, (int64_t[]){1}, 1);
    }
    struct capture_head *head = recorder->log.head;
    atomic_store_explicit(&head->failed_polls, head->failed_polls + 1, memory_order_relaxed);
    set_state(recorder, CAPTURE_POLLING);
}

void recorder_insert(struct recorder *recorder, enum call_kind kind, const int64_t *arguments,
                     size_t count)
{
    if (recorder != NULL) {
        follow_last_caller(recorder);
        int64_t fields[CAPTURE_CALL_FIELDS] = {kind, site_of(recorder)};
        capture_log_append(&recorder->log, ENTRY_CALL, fields, CAPTURE_CALL_FIELDS, arguments,
                           count);
    }
}

void recorder_outcome(struct recorder *recorder, enum outcome_record kind, const int64_t *fields,
                      size_t count)
{
    if (recorder != NULL && recorder->name == NULL) {
        capture_log_append(&recorder->log, ENTRY_OUTCOME, (int64_t[]){kind}, 1, fields, count);
    }
}

void recorder_found(struct recorder *recorder, int index, int source, int tag)
{
    recorder_outcome(recorder, OUTCOME_FOUND, (int64_t[]){index, source, tag}, 3);
}
