/* Stand-ins for queue pairs, and for the parts of openib's wire half that read nothing from a peer.
 */
#ifndef HANGAR_TESTS_FUZZ_OPENIB_STAND_INS_H
#define HANGAR_TESTS_FUZZ_OPENIB_STAND_INS_H

#include "tests/fuzz/fuzz.h"
#include "transports/openib/wire_internal.h"

enum {
    FUZZ_QUEUES = 2
};

/* A fresh wire, valid until the next call. Its first queue may be a P queue, and the job's secret
 * is all zeroes. */
struct openib_wire *fuzz_openib_wire(uint32_t rank, bool per_peer);

#endif
