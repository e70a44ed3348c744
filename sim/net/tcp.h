/* TCP as an application sees it on a network that loses nothing. No function here waits; failures
 * are negated errno values, and -EAGAIN means to try again after `changed` has been called. */
#ifndef HANGAR_SIM_NET_TCP_H
#define HANGAR_SIM_NET_TCP_H

#include <sys/types.h>

#include "sim/net/host.h"
#include "sim/net/segment.h"

struct sim_endpoint {
    struct in6_addr address;
    uint16_t port;
};

enum sim_tcp_state {
    SIM_TCP_UNCONNECTED,
    SIM_TCP_LISTENING,
    SIM_TCP_CONNECTING,
    SIM_TCP_OPEN,
    SIM_TCP_BROKEN, /* Refused, timed out or reset. */
};

/* What a socket's options set, and what an accepted socket takes from its listener. */
struct sim_tcp_settings {
    size_t send_bytes, receive_bytes;
    bool send_bytes_is_fixed, receive_bytes_is_fixed;
    bool reuses_address;
    bool resets_on_close;
    bool has_no_delay;
    bool is_ipv6_only;
};

struct sim_tcp_nagle {
    uint64_t ack_ns; /* When the last short packet is acknowledged; SIM_NEVER on its way. */
    struct sim_timer ack_timer;
    uint64_t answer_by_ns; /* Data sent before then answers what last arrived. */
    bool is_answering;
};

struct sim_tcp {
    enum sim_tcp_state state;
    size_t host;
    struct sim_endpoint local, remote;
    struct sim_tcp_settings settings;
    int error; /* Reported once. */

    void (*changed)(void *owner, int poll_events);
    void *owner; /* NULL before accept and after release. */
    bool is_released;

    struct list port_node;
    bool port_is_counted;   /* Against the host's cap. */
    bool is_firewalled;     /* The peer's host drops its SYN. */
    struct list unaccepted; /* A listener's queue, or a connection's place in one. */
    size_t unaccepted_count, backlog;
    struct sim_timer connect_timer;
    unsigned connect_attempts;
    int connect_failure; /* What the timer will report; 0 to try again. */

    struct sim_tcp *peer;
    struct sim_channel channel;
    size_t flying_packets, flying_bytes;
    struct sim_segment_queue unsent, received;
    size_t bytes_read_in_window;
    struct sim_tcp_nagle nagle;
    bool send_is_shut, fin_is_sent, fin_is_received, receive_is_shut;
};

struct sim_tcp *sim_tcp_create(size_t host);

/* The application's close. What was written is still delivered, unless that causes a reset. */
void sim_tcp_release(struct sim_tcp *tcp);

int sim_tcp_bind(struct sim_tcp *tcp, struct sim_endpoint local);
int sim_tcp_listen(struct sim_tcp *tcp, size_t backlog);
int sim_tcp_accept(struct sim_tcp *listener, struct sim_tcp **accepted);

/* 0 when an attempt has begun. The socket must be unconnected. */
int sim_tcp_connect(struct sim_tcp *tcp, struct sim_endpoint remote);

ssize_t sim_tcp_send(struct sim_tcp *tcp, struct sim_buffer *from);
ssize_t sim_tcp_receive(struct sim_tcp *tcp, struct sim_buffer *to, bool peek);
int sim_tcp_shutdown(struct sim_tcp *tcp, bool receiving, bool sending);
int sim_tcp_poll(const struct sim_tcp *tcp);

/* TCP_NODELAY and TCP_QUICKACK. */
void sim_tcp_set_no_delay(struct sim_tcp *tcp, bool has_no_delay);
void sim_tcp_acknowledge_now(struct sim_tcp *tcp);

/* The host's own time to hand over up to `bytes`, or to take them. */
uint64_t sim_tcp_send_cost_ns(const struct sim_tcp *tcp, size_t bytes);
uint64_t sim_tcp_receive_cost_ns(const struct sim_tcp *tcp, size_t bytes);

/* Returns the pending errno, or 0, and forgets it. */
int sim_tcp_take_error(struct sim_tcp *tcp);

#endif
