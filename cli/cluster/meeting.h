/* How the leader of each other node comes to have a connection to rank 0's process, the head.
 *
 * The head listens, and sends an invitation through PMIx. It greets whoever connects, so that a
 * guest knows it from another host at the same private address before it gives the password. A
 * caller that says anything else is dropped, and the listener closes when all are in. Those that
 * fail have said why. */
#ifndef HANGAR_CLI_CLUSTER_MEETING_H
#define HANGAR_CLI_CLUSTER_MEETING_H

#include <netinet/in.h>

#include "traces/header.h"

enum {
    MEETING_MOST_ADDRESSES = 16
};

struct invitation {
    uint8_t greeting[JOB_SECRET_BYTES], password[JOB_SECRET_BYTES];
    in_addr_t bound; /* What the head listens on. This and the rest are in network byte order. */
    in_addr_t addresses[MEETING_MOST_ADDRESSES];
    in_port_t port;
    uint16_t address_count;
};

/* `interfaces` lists names or subnets; NULL stands for all but loopback. Gives a listener, or -1.
 */
int meeting_open(struct invitation *invitation, const char *interfaces);

/* Fills in a descriptor for each host but the first. */
bool meeting_hold(int listener, const struct invitation *invitation, const struct trace_header *job,
                  int *fds);

/* Gives a descriptor and the address at which the head answered, or -1. */
int meeting_attend(const struct invitation *invitation, uint32_t rank, in_addr_t *address);

#endif
