/* The protocol half of the ofi BTL. Sends are datagrams; gets and puts are libfabric's RMA, on
 * memory from the registration cache. Every event goes through the BTL's completion queue, which
 * the thread that makes progress empties, and from which a busy sender takes back descriptors.
 * A transfer that fails is reported to the PML, which sends that range by copy. */
#include "transports/ofi/ofi.h"

#include <stdlib.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/base/races.h"
#include "transports/datagram/datagram.h"
#include "transports/ofi/cq.h"
#include "transports/ofi/wire.h"

struct ofi_btl {
    struct datagram_btl datagrams;
    struct ofi_fabric fabric;
    struct ofi_wire *wire;
    struct rcache *cache;
    struct ofi_cq cq;
};

struct ofi_registration {
    struct btl_registration registration;
    struct rcache_entry *entry;
};

static struct ofi_btl *ofi_of(struct btl *btl)
{
    return container_of(btl, struct ofi_btl, datagrams.btl);
}

/* ---- Completions. ---- */

/* The peer sees nothing of a transfer, so it counts on the link only while it is under way. */
static void finish_transfer(struct ofi_transferred *report, int error)
{
    races_note(RACE_TAKE, report->transfer);
    report->transfer->on_complete(report->transfer, error == 0 ? HANGAR_OK : HANGAR_ERR_SYSTEM);
    report->endpoint->link->underway--;
    free(report);
}

static void finish(struct ofi_btl *ofi, const struct ofi_completion *completion)
{
    struct inbox_event *event = completion->event;
    if (event->kind == OFI_EVENT_TRANSFERRED) {
        finish_transfer(container_of(event, struct ofi_transferred, event), completion->error);
        rcache_prune(ofi->cache);
    } else {
        datagram_finish(&ofi->datagrams, event);
    }
}

static void drain(struct ofi_btl *ofi, bool may_call_back)
{
    struct ofi_completion completion;
    while (ofi_cq_poll(&ofi->cq, may_call_back, &completion)) {
        finish(ofi, &completion);
    }
}

static int gated_error(const struct ofi_btl *ofi, const struct ofi_transferred *report)
{
    int error = (int)gate_choose(CHOICE_WORK_STATUS, report->error);
    if (error == 0 && report->error != 0 && !ofi->datagrams.btl.context->place.board->job.played) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE,
                  "ofi: a transfer with rank %d succeeded in the recorded run, but fails here: %s",
                  report->event.peer, ofi->fabric.library.strerror(report->error));
    }
    return error;
}

static void handle_event(struct inbox_source *source, struct inbox_event *event)
{
    struct ofi_btl *ofi = container_of(source, struct ofi_btl, datagrams.source);
    struct ofi_completion completion = {.event = event, .calls_back = datagram_calls_back(event)};
    bool frees_descriptor = event->kind == DATAGRAM_SENT;
    if (event->kind == OFI_EVENT_TRANSFERRED) {
        completion.error = gated_error(ofi, container_of(event, struct ofi_transferred, event));
    }
    bool queued = ofi_cq_add(&ofi->cq, &completion);
    drain(ofi, true);
    if (!queued) {
        finish(ofi, &completion);
    }
    if (frees_descriptor) {
        datagram_announce_room(&ofi->datagrams);
    }
}

static void discard_event(struct inbox_event *event)
{
    if (event->kind == OFI_EVENT_TRANSFERRED) {
        free(container_of(event, struct ofi_transferred, event));
    } else {
        datagram_discard(event);
    }
}

/* ---- Operations. ---- */

static enum hangar_status add_peer(struct btl *btl, int32_t peer, struct btl_endpoint **endpoint)
{
    return btl->disabled != NULL ? HANGAR_ERR_UNREACHABLE : datagram_add_peer(btl, peer, endpoint);
}

static void *make_route(struct btl_endpoint *endpoint, uint64_t address)
{
    return ofi_wire_peer(ofi_of(endpoint->btl)->wire, endpoint, address);
}

static struct btl_frag *alloc_frag(struct btl_endpoint *endpoint, size_t data_bytes)
{
    struct ofi_btl *ofi = ofi_of(endpoint->btl);
    size_t threshold = (size_t)endpoint->btl->context->params->ofi.progress_threshold;
    if (datagram_outstanding(&ofi->datagrams) >= threshold) {
        drain(ofi, false);
    }
    return datagram_alloc(endpoint, data_bytes);
}

static bool send_datagram(void *route, struct datagram *datagram)
{
    ofi_wire_send(route, datagram);
    return false;
}

static struct btl_registration *register_memory(struct btl *btl, void *base, size_t bytes)
{
    struct ofi_btl *ofi = ofi_of(btl);
    struct rcache_entry *entry = rcache_acquire(ofi->cache, base, bytes, RCACHE_PROGRAM_MEMORY);
    if (entry == NULL) {
        return NULL;
    }
    struct ofi_registration *pinned = memory_alloc(sizeof(*pinned));
    *pinned = (struct ofi_registration){{ofi_fabric_window(&ofi->fabric, entry, base)}, entry};
    return &pinned->registration;
}

static void deregister_memory(struct btl *btl, struct btl_registration *registration)
{
    struct ofi_registration *pinned =
        container_of(registration, struct ofi_registration, registration);
    rcache_release(ofi_of(btl)->cache, pinned->entry);
    free(pinned);
}

static enum hangar_status start_transfer(struct btl_endpoint *endpoint,
                                         struct btl_transfer *transfer,
                                         enum transfer_direction direction)
{
    struct lock *lock = &ofi_of(endpoint->btl)->datagrams.lock;
    lock_acquire(lock); /* The order of transfers names their completions. */
    endpoint->link->underway++;
    ofi_wire_transfer(datagram_endpoint_of(endpoint)->route, transfer, direction);
    lock_release(lock);
    return HANGAR_PENDING;
}

static enum hangar_status write_remote(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    return start_transfer(endpoint, transfer, TRANSFER_PUT);
}

static enum hangar_status read_remote(struct btl_endpoint *endpoint, struct btl_transfer *transfer)
{
    return start_transfer(endpoint, transfer, TRANSFER_GET);
}

/* ---- The module. ---- */

static void close_btl(struct btl *btl)
{
    struct ofi_btl *ofi = ofi_of(btl);
    ofi_fabric_stop(&ofi->fabric);
    ofi_wire_close(ofi->wire);
    ofi_cq_fini(&ofi->cq);
    rcache_destroy(ofi->cache);
    ofi_fabric_close(&ofi->fabric);
    datagram_btl_fini(&ofi->datagrams);
    free(ofi);
}

static struct btl describe_btl(const struct btl_context *context)
{
    static const struct btl_ops ops = {.add_peer = add_peer,
                                       .alloc = alloc_frag,
                                       .send = datagram_send,
                                       .put = write_remote,
                                       .get = read_remote,
                                       .register_memory = register_memory,
                                       .deregister_memory = deregister_memory,
                                       .close = close_btl};
    const struct ofi_params *params = &context->params->ofi;
    struct btl btl = {.name = "ofi", .ops = &ops, .context = context, .limits = params->limits};
    btl.limits.flags &= BTL_SEND | BTL_INPLACE | (params->mode == OFI_BOTH ? BTL_PUT | BTL_GET : 0);
    btl.get_limit_bytes = (size_t)params->limits.rdma_pipeline_frag_size;
    btl.pins_memory = true;
    btl.closes_together = true; /* Or a provider spends seconds dialling a rank that has gone. */
    btl.disabled = params->mode == OFI_ONE_SIDED ? "btl_ofi_mode 0 allows no sends" : NULL;
    return btl;
}

static enum hangar_status open_btl(const struct btl_context *context, struct btl **btl,
                                   struct hangar_error *error)
{
    static const char *const event_names[] = {"a message", "the completion of a send",
                                              "the completion of a get or put", NULL};
    static const struct datagram_transport transport = {"btl.ofi",         "ofi lock",
                                                        "ofi descriptors", "btl_ofi_free_list_max",
                                                        make_route,        send_datagram};
    struct ofi_btl *ofi = memory_zeroed(1, sizeof(*ofi));
    if (ofi_fabric_open(&ofi->fabric, &context->params->ofi, error) != HANGAR_OK) {
        free(ofi);
        return HANGAR_ERR_SYSTEM;
    }
    ofi->datagrams.btl = describe_btl(context);
    ofi->datagrams.source =
        (struct inbox_source){SOURCE_OFI, "ofi", event_names, handle_event, discard_event};
    ofi->datagrams.transport = &transport;
    struct rcache_driver pinning = ofi_fabric_pinning(&ofi->fabric);
    ofi->cache = rcache_create(context, &pinning);
    ofi->wire = ofi_wire_open(context, &ofi->datagrams.source, &ofi->fabric);
    ofi_cq_init(&ofi->cq, context);
    *btl = &ofi->datagrams.btl;
    return datagram_btl_init(&ofi->datagrams, ofi->fabric.address);
}

const struct btl_component btl_ofi_component = {"ofi", open_btl};
