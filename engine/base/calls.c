#include "engine/base/calls.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/memory.h"

struct call_type {
    const char *name;
    const char *arguments; /* Their names in recorded order, separated by spaces. */
};

static const struct call_type call_types[] = {
    [CALL_EXIT] = {"exit", "status"},
    [CALL_THREAD_CREATE] = {"pthread_create", ""},
    [CALL_THREAD_JOIN] = {"pthread_join", "thread"},
    [CALL_THREAD_EXIT] = {"pthread_exit", ""},
    [CALL_MUTEX_LOCK] = {"pthread_mutex_lock", "blocking type"},
    [CALL_MUTEX_UNLOCK] = {"pthread_mutex_unlock", "type"},
    [CALL_RWLOCK_LOCK] = {"pthread_rwlock_lock", "blocking write"},
    [CALL_RWLOCK_UNLOCK] = {"pthread_rwlock_unlock", ""},
    [CALL_COND_WAIT] = {"pthread_cond_wait", "blocking"},
    [CALL_COND_SIGNAL] = {"pthread_cond_signal", ""},
    [CALL_COND_BROADCAST] = {"pthread_cond_broadcast", ""},
    [CALL_SEM_WAIT] = {"sem_wait", "blocking"},
    [CALL_SEM_POST] = {"sem_post", ""},
    [CALL_BARRIER_WAIT] = {"pthread_barrier_wait", "count"},
    [CALL_SLEEP] = {"sleep", ""},
    [CALL_CLOCK] = {"clock_gettime", ""},
    [CALL_RANDOM] = {"random", "bytes"},
};

const char *call_name(enum call_kind kind)
{
    return (size_t)kind < ARRAY_LENGTH(call_types) ? call_types[kind].name : NULL;
}

void call_format(const struct call *call, char *text, size_t capacity)
{
    const char *name = call_name(call->kind);
    const char *names = name != NULL ? call_types[call->kind].arguments : "";
    size_t used = (size_t)snprintf(text, capacity, "%s(", name != NULL ? name : "unknown call");
    for (size_t i = 0; i < call->argument_count && used < capacity; i++) {
        int length = (int)strcspn(names, " ");
        used += (size_t)snprintf(text + used, capacity - used, "%s%.*s=%" PRId64, i ? ", " : "",
                                 length, names, call->arguments[i]);
        names += length + (names[length] == ' ');
    }
    if (used < capacity) {
        snprintf(text + used, capacity - used, ")");
    }
}
