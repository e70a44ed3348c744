/* What the schedule stream can say. The numbers belong to the protocol revision. */
#ifndef HANGAR_BASE_FACTS_H
#define HANGAR_BASE_FACTS_H

#include <stddef.h>
#include <stdint.h>

enum {
    FACT_MAX_FIELDS = 7
};

/* Each is listed with its fields. */
enum fact_kind {
    FACT_SENT,       /* header, peer, communicator, tag, sequence, length, offset */
    FACT_ARRIVED,    /* The same. */
    FACT_MATCHED,    /* receive ordinal, source, communicator, tag, sequence, length */
    FACT_TRANSFER,   /* direction, peer, length, offset */
    FACT_CONNECTION, /* state, peer, attempt, link */
    FACT_FENCE,      /* ordinal, ranks */
    FACT_SYNC,       /* call, turn, result */
    FACT_CREDITS,    /* peer, queue, credits, acknowledgements */
    FACT_KIND_COUNT
};

/* The first field of FACT_SENT and FACT_ARRIVED: ob1's header types, which are also BTL tags. */
enum header_type {
    HEADER_MATCH = 0x41,
    HEADER_RNDV = 0x42,
    HEADER_RGET = 0x43,
    HEADER_ACK = 0x44,
    HEADER_FRAG = 0x46,
    HEADER_PUT = 0x48,
    HEADER_FIN = 0x49,
};

/* The first field of FACT_TRANSFER. */
enum transfer_direction {
    TRANSFER_PUT,
    TRANSFER_GET,
    TRANSFER_FROM_DEVICE,
    TRANSFER_TO_DEVICE
};

/* The first field of FACT_CONNECTION. */
enum connection_state {
    CONNECTION_CLOSED,
    CONNECTION_CONNECTING,
    CONNECTION_CONNECTED,
    CONNECTION_FAILED,
};

enum choice_kind {
    CHOICE_SENT_AT_ONCE, /* Whether a send left in the call that made it. */
    CHOICE_REGISTERED,   /* The registration cache's answer. */
    CHOICE_WORK_STATUS,  /* How a work request ended. */
    CHOICE_QUEUE_RAN_LOW,
    CHOICE_LARGEST_TRANSFER, /* Of a port; 0 if there is none. */
    CHOICE_LINK_COUNT,       /* How many connections lead to a peer. */
    CHOICE_LINK_WEIGHT,      /* The share of long messages that one of them carries. */
    CHOICE_FAULT,            /* Which of the job's faults strikes, from 1; 0 for none. */
    CHOICE_SOCKET_ERROR,     /* Why a connection ended. */
    CHOICE_KEY_COLLECTED,    /* Whether a peer's key was on the board, so that nobody was asked. */
    CHOICE_KIND_COUNT
};

/* Writes a fact for a user: "sent a header: type=RNDV peer=1 ...". */
void fact_format(enum fact_kind kind, const int64_t fields[FACT_MAX_FIELDS], char *text,
                 size_t capacity);
const char *fact_field_name(enum fact_kind kind, size_t field);
const char *choice_name(enum choice_kind kind);

#endif
