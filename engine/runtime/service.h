/* One of the engine's own threads, which hands up the events of one source until it is stopped. */
#ifndef HANGAR_RUNTIME_SERVICE_H
#define HANGAR_RUNTIME_SERVICE_H

#include "engine/base/gate.h"
#include "engine/runtime/reactor.h"

struct service {
    struct reactor reactor; /* A plain one. */
    struct inbox *inbox;
    struct gate_thread *thread;
    struct waiter stop; /* The thread's one wait. */
};

enum hangar_status service_init(struct service *service, struct inbox_source *source,
                                struct hangar_error *error);

/* Once the reactor has its watches. */
void service_start(struct service *service, enum gate_service which, const char *name);

/* Waits for the thread's end. Nothing polls the reactor after this. */
void service_stop(struct service *service);
void service_fini(struct service *service);

#endif
