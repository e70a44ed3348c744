/* Thread-specific data. Keys are never reused and have no limit, as each process makes its own. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>

#include "sim/core/base.h"
#include "sim/core/sanitizer.h"
#include "sim/posix/pthread.h"

/* Lower keys are libc's, made outside the simulation. Here they have no destructors. */
#define FIRST_KEY PTHREAD_KEYS_MAX

typedef void destructor_fn(void *value);

struct sim_key_value {
    pthread_key_t key;
    void *value;
};

static destructor_fn **destructors;
static size_t key_count, key_capacity;

SIM_EXPORT int pthread_key_create(pthread_key_t *key, destructor_fn *destructor)
{
    if (sim_self == NULL) {
        return SIM_REAL(pthread_key_create)(key, destructor);
    }
    destructors = sim_grow(destructors, &key_capacity, key_count, sizeof *destructors);
    destructors[key_count] = destructor;
    *key = (pthread_key_t)(FIRST_KEY + key_count++);
    return 0;
}
SIM_ALIAS(__pthread_key_create, pthread_key_create);

SIM_EXPORT int pthread_key_delete(pthread_key_t key)
{
    if (sim_self == NULL) {
        return SIM_REAL(pthread_key_delete)(key);
    }
    if (key >= FIRST_KEY + key_count) {
        return EINVAL;
    }
    if (key >= FIRST_KEY) {
        destructors[key - FIRST_KEY] = NULL;
    }
    return 0;
}

static struct sim_key_value *find_value(pthread_key_t key)
{
    struct sim_pthread *self = sim_pthread_of(sim_self);
    for (size_t i = 0; i < self->value_count; i++) {
        if (self->values[i].key == key) {
            return &self->values[i];
        }
    }
    return NULL;
}

SIM_EXPORT void *pthread_getspecific(pthread_key_t key)
{
    if (sim_self == NULL) {
        return SIM_REAL(pthread_getspecific)(key);
    }
    const struct sim_key_value *entry = find_value(key);
    if (entry == NULL && sim_sanitized && key < FIRST_KEY) {
        return SIM_REAL(pthread_getspecific)(key); /* Its record of the real thread. */
    }
    return entry == NULL ? NULL : entry->value;
}

SIM_EXPORT int pthread_setspecific(pthread_key_t key, const void *value)
{
    if (sim_self == NULL) {
        return SIM_REAL(pthread_setspecific)(key, value);
    }
    if (key >= FIRST_KEY + key_count) {
        return EINVAL;
    }
    struct sim_key_value *entry = find_value(key);
    if (entry == NULL) {
        struct sim_pthread *self = sim_pthread_of(sim_self);
        self->values =
            sim_grow(self->values, &self->value_capacity, self->value_count, sizeof *entry);
        entry = &self->values[self->value_count++];
    }
    *entry = (struct sim_key_value){key, (void *)value};
    return 0;
}

void sim_keys_destruct(void)
{
    struct sim_pthread *self = sim_pthread_of(sim_self);
    for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; round++) {
        for (size_t i = 0; i < self->value_count; i++) {
            struct sim_key_value entry = self->values[i];
            if (entry.value != NULL && entry.key >= FIRST_KEY &&
                destructors[entry.key - FIRST_KEY] != NULL) {
                self->values[i].value = NULL;
                destructors[entry.key - FIRST_KEY](entry.value);
            }
        }
    }
}
