/* Datagrams arrive at openib's real udcm, which has a stand-in for the device. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "tests/fuzz/openib_stand_ins.h"
#include "transports/openib/datagrams.h"

struct datagrams {
    const uint8_t *next, *end;
};

static struct datagrams arriving;

/* ---- The device. It refuses an address or a size that is none. ---- */

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    assert(attr->qp_state == qp->state + 1);
    qp->state = attr->qp_state;
    return (attr_mask & IBV_QP_PATH_MTU) != 0 && attr->path_mtu < IBV_MTU_256 ? EINVAL : 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    (void)pd;
    errno = EINVAL;
    return attr->dlid == UINT16_MAX ? NULL : memory_zeroed(1, sizeof(struct ibv_ah));
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    free(ah);
    return 0;
}

struct datagrams *datagrams_open(const struct openib_port *port)
{
    (void)port;
    return &arriving;
}

void datagrams_close(struct datagrams *datagrams)
{
    assert(datagrams == &arriving);
}

uint32_t datagrams_qp_number(const struct datagrams *datagrams)
{
    (void)datagrams;
    return 1;
}

int datagrams_fd(const struct datagrams *datagrams)
{
    (void)datagrams;
    return -1;
}

void datagrams_send(struct datagrams *datagrams, struct ibv_ah *path, uint32_t qp_number,
                    const void *message, size_t bytes)
{
    (void)datagrams, (void)qp_number, (void)message;
    assert(path != NULL && bytes <= DATAGRAM_BYTES);
}

bool datagrams_receive(struct datagrams *datagrams, void *message, size_t bytes)
{
    bool whole = (size_t)(datagrams->end - datagrams->next) >= bytes;
    if (whole) {
        memcpy(message, datagrams->next, bytes);
        datagrams->next += bytes;
    }
    return whole;
}

/* The first byte chooses the kind of queues, and whether this rank has dialled rank 1. */
void fuzz_udcm(const uint8_t *bytes, size_t length)
{
    if (length == 0) {
        return;
    }
    struct openib_wire *wire = fuzz_openib_wire(0, (bytes[0] & 1) != 0);
    struct openib_address address = {0};
    struct hangar_error error;
    arriving = (struct datagrams){bytes + 1, bytes + length};
    assert(openib_udcm.open(wire, &address, &error) == HANGAR_OK);
    if ((bytes[0] & 2) != 0) {
        openib_udcm.dial(wire, 1, &address);
    }
    openib_udcm.on_readable(wire);
    openib_udcm.close(wire);
}
