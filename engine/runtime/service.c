#include "engine/runtime/service.h"

enum hangar_status service_init(struct service *service, struct inbox_source *source,
                                struct hangar_error *error)
{
    enum hangar_status status = reactor_init_plain(&service->reactor, error);
    if (status == HANGAR_OK) {
        service->inbox = inbox_create(&service->reactor.wire, 0);
        inbox_add_source(service->inbox, source);
    }
    return status;
}

static void *run(void *argument)
{
    struct service *service = argument;
    inbox_wait(service->inbox, &service->stop);
    return NULL;
}

void service_start(struct service *service, enum gate_service which, const char *name)
{
    inbox_start(service->inbox);
    waiter_init_idle(&service->stop);
    service->thread = gate_service_start(which, name, run, service);
    service->stop.thread = service->thread;
}

void service_stop(struct service *service)
{
    waiter_signal(&service->stop);
    gate_service_join(service->thread);
    inbox_stop(service->inbox);
}

void service_fini(struct service *service)
{
    inbox_destroy(service->inbox);
    reactor_fini(&service->reactor);
}
