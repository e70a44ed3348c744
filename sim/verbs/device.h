/* Each host's one RoCE adapter, the contexts that processes open on it, and what those own. */
#ifndef HANGAR_SIM_VERBS_DEVICE_H
#define HANGAR_SIM_VERBS_DEVICE_H

#include <infiniband/verbs.h>

#include "sim/verbs/events.h"
#include "sim/verbs/table.h"

#define SIM_PORT 1
#define SIM_ACTIVE_MTU IBV_MTU_1024
#define SIM_MAX_INLINE_BYTES 512
#define SIM_MAX_MESSAGE_BYTES (UINT32_C(1) << 31)

/* The limits of the device, which are those of rxe. */
extern const struct ibv_device_attr sim_device_limits;

enum sim_object_kind {
    SIM_OBJECT_PD,
    SIM_OBJECT_MR,
    SIM_OBJECT_AH,
    SIM_OBJECT_CHANNEL,
    SIM_OBJECT_CQ,
    SIM_OBJECT_SRQ,
    SIM_OBJECT_QP,
    SIM_OBJECT_KINDS,
};

struct sim_adapter {
    size_t host;
    struct sim_table queue_pairs, regions;
    int counts[SIM_OBJECT_KINDS];
    uint8_t next_key_tag;
};

struct sim_device {
    struct verbs_context verbs;
    struct sim_adapter *adapter;
    struct sim_process *process;
    struct list process_node;
    struct list objects; /* Newest first, so each comes before those that it uses. */
    struct sim_event_queue *async;
};

/* Part of everything that a context owns. */
struct sim_object {
    struct list node;
    struct sim_device *device;
    enum sim_object_kind kind;
    uint32_t users; /* Other objects that need this one. */
    struct sim_event_source async;
    void (*destroy)(struct sim_object *object); /* Frees it. Must not wait. */
};

static inline struct sim_device *sim_device_of(const struct ibv_context *context)
{
    return container_of(context, struct sim_device, verbs.context);
}

/* NULL is allowed. */
static inline void sim_prefetch(const void *object, size_t bytes)
{
    enum {
        LINE_BYTES = 64
    };
    for (size_t offset = 0; object != NULL && offset < bytes + LINE_BYTES - 1;
         offset += LINE_BYTES) {
        __builtin_prefetch((const char *)object + (offset < bytes ? offset : bytes - 1));
    }
}

/* NULL if no process there has opened the device. */
struct sim_adapter *sim_adapter_of(size_t host);

/* A new context for the calling process. */
struct ibv_context *sim_device_open(void);

/* Whether the adapter's limit leaves room for another object of a kind. */
bool sim_device_has_room(const struct ibv_context *context, enum sim_object_kind kind);

void sim_object_add(struct sim_object *object, struct ibv_context *context,
                    enum sim_object_kind kind, void (*destroy)(struct sim_object *));

/* What the ibv_destroy calls do: EBUSY, or 0 once every event taken has been acknowledged. */
int sim_object_destroy(struct sim_object *object, const char *call);

/* Queues an asynchronous event about the object. */
void sim_object_report(struct sim_object *object, struct ibv_async_event event);

/* Sets errno and returns NULL, as a call that makes an object does when it fails. */
void *sim_verbs_fail(int error);

/* Sets errno too, unless `error` is 0. */
int sim_verbs_result(int error);

/* rxe's queues hold one less than a power of two. */
uint32_t sim_queue_depth(uint32_t wanted);

#endif
