/* What the files that make up TCP share. */
#ifndef HANGAR_SIM_NET_TCP_INTERNAL_H
#define HANGAR_SIM_NET_TCP_INTERNAL_H

#include "sim/net/tcp.h"

#define SIM_TCP_MSS_BYTES ((size_t)1448)

/* Once its channel is open. */
void sim_tcp_tune_send_buffer(struct sim_tcp *tcp);

/* Sends a segment through the platform's `burst` and `wakeup`. */
void sim_tcp_host_send(struct sim_channel *channel, struct sim_segment *segment);

/* Sends what the window and Nagle's algorithm allow. */
void sim_tcp_transmit(struct sim_tcp *tcp);

/* Sends a packet with no data. `arrive` must call sim_tcp_land(). */
void sim_tcp_send_control(struct sim_tcp *tcp, void (*arrive)(struct sim_transfer *));

/* Frees a packet that has arrived, and returns its sender. */
struct sim_tcp *sim_tcp_land(struct sim_transfer *transfer);

/* Frees a socket and its peer once both are released and nothing is in flight. */
void sim_tcp_collect(struct sim_tcp *tcp);

void sim_tcp_notify(struct sim_tcp *tcp, int poll_events);
void sim_tcp_break(struct sim_tcp *tcp, int error);

/* Resets the connections that nobody accepted. */
void sim_tcp_stop_listening(struct sim_tcp *listener);

/* A port that no socket on the host is bound to, or 0. */
uint16_t sim_tcp_ephemeral_port(size_t host);
bool sim_tcp_port_conflicts(const struct sim_tcp *tcp, struct sim_endpoint local);
struct sim_tcp *sim_tcp_find_listener(size_t host, struct sim_endpoint local);

/* False if the host is at its cap. The place is given back with the port. */
bool sim_tcp_count_port(struct sim_tcp *tcp, struct in6_addr address);
void sim_tcp_release_port(struct sim_tcp *tcp);

/* Whether unsent data must wait. If so, the acknowledgement will transmit it. */
bool sim_tcp_nagle_holds(struct sim_tcp *tcp);
void sim_tcp_nagle_sent(struct sim_tcp *tcp, size_t bytes);
void sim_tcp_nagle_arrived(struct sim_tcp *receiver, size_t bytes);

#endif
