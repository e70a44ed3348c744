/* ob1's headers, at its sizes. The type is also the BTL tag (enum header_type). Requests and RDMA
 * fragments are named by ordinals that their owner looks up, never by address. */
#ifndef HANGAR_PML_HEADERS_H
#define HANGAR_PML_HEADERS_H

#include <assert.h>

#include "engine/base/facts.h"
#include "engine/btl/btl.h"

enum header_flag {
    HEADER_PIN = 4,     /* The sender's buffer is registered. */
    HEADER_CONTIG = 8,  /* It is contiguous. */
    HEADER_NORDMA = 16, /* In an ACK: everything else goes by copy. */
    HEADER_CANCEL = 32, /* The ACK is part of cancelling a send: see cancel.c. */
    HEADER_VERDICT = 64,
};

/* The whole message follows. */
struct __attribute__((packed)) match_header {
    uint8_t type, flags;
    uint16_t context;
    int32_t source, tag;
    uint16_t sequence;
};

/* The first of the data may follow. */
struct rndv_header {
    struct match_header match;
    uint64_t total_bytes, send;
};

struct rget_header {
    struct rndv_header rndv;
    uint64_t frag;
    struct btl_window window;
};

/* Asks for a range by copy; 0 bytes means all the rest. */
struct ack_header {
    uint8_t type, flags;
    uint64_t send, recv, offset, bytes;
};

/* Data follows. */
struct frag_header {
    uint8_t type, flags;
    uint64_t offset, send, recv;
};

/* Asks the sender to write a range. */
struct put_header {
    uint8_t type, flags;
    uint64_t send, recv, frag, offset, bytes;
    struct btl_window window;
};

/* From the side that did the RDMA. Negative bytes mean that it failed, and will be made up for by
 * copy. */
struct fin_header {
    uint8_t type, flags;
    uint64_t frag;
    int64_t bytes;
};

union pml_header {
    uint8_t type;
    struct match_header match;
    struct rndv_header rndv;
    struct rget_header rget;
    struct ack_header ack;
    struct frag_header frag;
    struct put_header put;
    struct fin_header fin;
};

static_assert(sizeof(struct match_header) == 14, "as in ob1");
static_assert(sizeof(struct rndv_header) == 32, "as in ob1");
static_assert(sizeof(struct ack_header) == 40, "as in ob1");
static_assert(sizeof(struct frag_header) == 32, "as in ob1");
static_assert(sizeof(struct fin_header) == 24, "as in ob1");

/* 0 for a type that is not one. */
static inline size_t pml_header_bytes(uint8_t type)
{
    switch (type) {
    case HEADER_MATCH:
        return sizeof(struct match_header);
    case HEADER_RNDV:
        return sizeof(struct rndv_header);
    case HEADER_RGET:
        return sizeof(struct rget_header);
    case HEADER_ACK:
        return sizeof(struct ack_header);
    case HEADER_FRAG:
        return sizeof(struct frag_header);
    case HEADER_PUT:
        return sizeof(struct put_header);
    case HEADER_FIN:
        return sizeof(struct fin_header);
    default:
        return 0;
    }
}

/* Copies the header out of what arrived. False if there is not a whole one of the tag's type. */
bool pml_header_parse(uint8_t tag, const void *data, size_t bytes, union pml_header *header);

/* The size of the message that a MATCH, RNDV or RGET announces. */
static inline uint64_t pml_header_message_bytes(const union pml_header *header,
                                                size_t payload_bytes)
{
    return header->type == HEADER_MATCH ? payload_bytes : header->rndv.total_bytes;
}

/* The header's logical fields, for FACT_SENT and FACT_ARRIVED. */
void pml_header_fact(const union pml_header *header, int32_t peer, size_t payload_bytes,
                     int64_t fields[FACT_MAX_FIELDS]);

#endif
