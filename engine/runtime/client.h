/* A rank's end of the runtime: the modex, fences and job events, served by a progress thread.
 * Callbacks run on that thread, with no lock held, and must not wait for the runtime. */
#ifndef HANGAR_RUNTIME_CLIENT_H
#define HANGAR_RUNTIME_CLIENT_H

#include "engine/base/inbox.h"
#include "engine/base/world.h"

struct runtime;

/* `status` is HANGAR_OK, HANGAR_ERR_NOT_FOUND or HANGAR_ERR_JOB_ENDED. `value` is only lent. */
typedef void runtime_callback(enum hangar_status status, const void *value, size_t value_bytes,
                              void *argument);

enum runtime_job_event {
    RUNTIME_EVENT_ABORTED,
    RUNTIME_EVENT_DIED
};

/* Handlers run in the order in which they were added, until one returns true. */
struct runtime_handler {
    struct list node;
    bool (*handle)(struct runtime_handler *handler, enum runtime_job_event event, int32_t rank);
};

struct runtime *runtime_start(const struct world_place *place, struct hangar_error *error);

/* Says goodbye, then stops the thread, and only then frees what the thread uses. */
void runtime_stop(struct runtime *runtime);

/* The handler must outlive the runtime. */
void runtime_add_handler(struct runtime *runtime, struct runtime_handler *handler);

/* A key is never overwritten: HANGAR_ERR_EXISTS. Other ranks see it after runtime_commit(). */
enum hangar_status runtime_put(struct runtime *runtime, const char *key, const void *value,
                               size_t value_bytes);
void runtime_commit(struct runtime *runtime);

/* Answered once `rank` has committed. The blocking form needs a value of exactly that size, and
 * may give HANGAR_AGAIN. If the first fence was a blocking one that collected the keys, it reads
 * them in place. */
void runtime_get_async(struct runtime *runtime, int32_t rank, const char *key,
                       runtime_callback *callback, void *argument);
enum hangar_status runtime_get(struct runtime *runtime, int32_t rank, const char *key, void *value,
                               size_t value_bytes);

/* Ends when every rank has entered it. `callback` may be NULL. The blocking form makes progress on
 * `inbox` meanwhile, if that is not NULL. */
void runtime_fence_async(struct runtime *runtime, runtime_callback *callback, void *argument);
enum hangar_status runtime_fence(struct runtime *runtime, struct inbox *inbox);

/* Has the other ranks told that this one aborts. */
void runtime_abort(struct runtime *runtime);

#endif
