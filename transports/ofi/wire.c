/* Polling libfabric. A wait blocks on the descriptor of its completion queue, once fi_trywait()
 * allows that. Nothing promises that the descriptor fires when a refused operation would be taken,
 * so while there is one, a timer does too, ever more rarely. At its slowest, a peer
 * that has taken nothing yet is probed. */
#include "transports/ofi/wire_internal.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"

enum {
    FIRST_RETRY_US = 100,
    LAST_RETRY_US = 4000000,
    US_PER_SECOND = 1000000
};

static _Noreturn void fail_endpoint(const struct ofi_wire *wire, int error)
{
    const struct ofi_fabric *fabric = wire->fabric;
    gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "ofi: the endpoint on %s (%s) has failed: %s",
              fabric->interface.name, fabric->interface.address, fabric->library.strerror(error));
}

static void finish(struct ofi_wire *wire, struct ofi_request *request, size_t bytes, int error)
{
    if (request != NULL) {
        request->finish(wire, request, bytes, error);
    } else {
        wire->stray_error = error;
    }
}

/* Such an error ends the job, unless a link that has broken accounts for it. */
static void trace_stray_error(struct ofi_wire *wire)
{
    if (wire->stray_error != 0 && !ofi_output_probe(wire, true)) {
        fail_endpoint(wire, wire->stray_error);
    }
}

static bool reap_error(struct ofi_wire *wire)
{
    struct fi_cq_err_entry failure = {0};
    bool found = fi_cq_readerr(wire->fabric->cq, &failure, 0) == 1;
    if (found) {
        /* Some providers negate the code, and some leave it out. */
        finish(wire, failure.op_context, 0, failure.err != 0 ? abs(failure.err) : FI_EOTHER);
    }
    return found;
}

static bool reap(struct ofi_wire *wire)
{
    size_t most = (size_t)wire->context->params->ofi.num_cq_read;
    ssize_t count = fi_cq_read(wire->fabric->cq, wire->completions, most);
    if (count == -FI_EAVAIL) {
        return reap_error(wire);
    }
    if (count < 0 && count != -FI_EAGAIN && count != -FI_EINTR) {
        fail_endpoint(wire, (int)-count);
    }
    for (ssize_t i = 0; i < count; i++) {
        finish(wire, wire->completions[i].op_context, wire->completions[i].len, 0);
    }
    return count > 0;
}

static void plan_retry(struct ofi_wire *wire)
{
    if (list_empty(&wire->refused) && list_empty(&wire->idle_receives)) {
        evtimer_del(wire->retry);
    } else if (!evtimer_pending(wire->retry, NULL)) {
        struct timeval delay = {wire->retry_us / US_PER_SECOND, wire->retry_us % US_PER_SECOND};
        evtimer_add(wire->retry, &delay);
        if (wire->retry_us < LAST_RETRY_US) {
            wire->retry_us *= 2;
        } else {
            ofi_output_probe(wire, false);
        }
    }
}

static bool poll_fabric(struct reactor_client *client, bool about_to_block)
{
    struct ofi_wire *wire = container_of(client, struct ofi_wire, client);
    struct fid *waited = &wire->fabric->cq->fid;
    pthread_mutex_lock(&wire->mutex);
    bool moved = reap(wire);
    trace_stray_error(wire);
    ofi_input_repost(wire);
    moved |= ofi_output_retry(wire);
    bool blocks = about_to_block && !moved && fi_trywait(wire->fabric->fabric, &waited, 1) == 0;
    if (moved) {
        wire->retry_us = FIRST_RETRY_US;
        evtimer_del(wire->retry);
    } else if (blocks) {
        plan_retry(wire);
    }
    pthread_mutex_unlock(&wire->mutex);
    return moved || (about_to_block && !blocks);
}

static void on_stirring(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    poll_fabric(&((struct ofi_wire *)argument)->client, false);
}

struct ofi_wire *ofi_wire_open(const struct btl_context *context, struct inbox_source *source,
                               struct ofi_fabric *fabric)
{
    struct event_base *events = context->reactor->events;
    struct ofi_wire *wire = memory_alloc(sizeof(*wire));
    *wire = (struct ofi_wire){
        .client.prepare = poll_fabric,
        .context = context,
        .source = source,
        .fabric = fabric,
        .readable = event_new(events, fabric->wait_fd, EV_READ | EV_PERSIST, on_stirring, wire),
        .retry = evtimer_new(events, on_stirring, wire),
        .retry_us = FIRST_RETRY_US,
        .completions =
            memory_zeroed((size_t)context->params->ofi.num_cq_read, sizeof(*wire->completions)),
    };
    memcpy(&wire->secret, context->place.board->job.secret, sizeof(wire->secret));
    pthread_mutex_init(&wire->mutex, NULL);
    list_init(&wire->refused);
    ofi_input_init(wire);
    event_add(wire->readable, NULL);
    reactor_add_client(context->reactor, &wire->client);
    return wire;
}

void ofi_wire_close(struct ofi_wire *wire)
{
    list_remove(&wire->client.node);
    event_free(wire->readable);
    event_free(wire->retry);
    ofi_output_fini(wire);
    ofi_input_fini(wire);
    pthread_mutex_destroy(&wire->mutex);
    free(wire->completions);
    free(wire);
}
