/* A platform as a user describes it: hosts, their interfaces, and the networks that join them.
 * docs/platforms.md is the reference for the format. */
#ifndef HANGAR_SIM_NET_SPEC_SPEC_H
#define HANGAR_SIM_NET_SPEC_SPEC_H

#include <net/if.h>

#include "engine/base/status.h"
#include "sim/net/bridge.h"
#include "sim/net/spec/address.h"

#define SPEC_NO_NETWORK SIZE_MAX

enum {
    SPEC_VERSION = 1,
    SPEC_MAX_HOSTS = 1 << 17,
    SPEC_MAX_NETWORKS = 16,
    SPEC_MAX_INTERFACES = 16,
    SPEC_MAX_ADDRESSES = 4, /* Of one interface. */
    SPEC_MAX_PORT_RANGES = 8,
    SPEC_NAME_BYTES = 64,
};

struct spec_network {
    char name[SPEC_NAME_BYTES];
    struct sim_fabric fabric; /* A size of 0 is left to spec_network_fit(). */
    uint64_t latency_ns;      /* Between the two nearest hosts. */
    uint64_t hop_latency_ns;  /* Added by each further link. */
    size_t line;
};

struct spec_port_range {
    uint16_t first, last;
};

struct spec_interface {
    char name[IFNAMSIZ];
    size_t network; /* SPEC_NO_NETWORK if it leads nowhere. */
    struct spec_subnet addresses[SPEC_MAX_ADDRESSES];
    size_t address_count;
    struct spec_port_range blocked_ports[SPEC_MAX_PORT_RANGES];
    size_t blocked_count;
    size_t line;
};

/* What a host is like. */
struct spec_machine {
    struct spec_machine *next; /* The spec's list of those that it must free. */
    uint32_t cores;
    uint32_t max_ports; /* 0 for no cap. */
    uint64_t send_overhead_ns, receive_overhead_ns;
    double copy_bytes_per_ns; /* 0 when copying is free. */
    uint64_t wakeup_ns;
    uint64_t burst_bytes; /* 0 unless a token bucket shapes its link. */
    uint64_t registration_overhead_ns;
    double registration_bytes_per_ns; /* 0 when the size costs nothing. */
    struct spec_interface interfaces[SPEC_MAX_INTERFACES];
    size_t interface_count;
};

struct spec_host {
    char name[SPEC_NAME_BYTES];
    const struct spec_machine *machine;
    size_t line;
};

struct spec_parameter {
    const char *name;
    char *value; /* The launcher checks it. */
    size_t line;
};

struct spec {
    char *label; /* For messages: the file's or preset's name. */
    char *text;  /* The same platform on one line, less its parameters. NULL for XML. */
    bool is_xml; /* SimGrid has the hosts and the one network; the rest here is the default. */
    char *calibration; /* A printable sentence on where the figures come from, or NULL. */
    bool every_packet_is_a_flow;
    struct spec_network networks[SPEC_MAX_NETWORKS];
    size_t network_count;
    struct spec_machine *machine; /* Of every host that says nothing else. */
    struct spec_host *hosts;      /* None when the platform is sized to the job. */
    size_t host_count;
    struct spec_parameter *parameters;
    size_t parameter_count;
};

struct spec_preset {
    const char *name, *text;
    const char *source; /* Where its figures come from. */
};

/* NULL past the last. */
const struct spec_preset *spec_preset_at(size_t index);

/* The candidate that a misspelt word was meant to be, or NULL. The list ends with NULL. */
typedef const char *spec_suggester(const char *word, const char *const *candidates);

/* `source` is a preset's name, a file's, a description in braces, or NULL for the default.
 * `suggest` may be NULL. Call spec_free() either way. */
bool spec_load(struct spec *spec, const char *source, spec_suggester *suggest,
               struct hangar_error *error);
void spec_free(struct spec *spec);

static inline bool spec_is_inline(const char *source)
{
    return source[0] == '{';
}

/* Whether a platform may set this MCA parameter. */
bool spec_may_set(const char *name);

/* Whether the networks and subnets have room for this many hosts. spec_load() has checked that of
 * a platform that lists its hosts. */
bool spec_holds(const struct spec *spec, size_t host_count, struct hangar_error *error);

/* The network with every size chosen. False if it cannot join that many hosts. */
bool spec_network_fit(const struct spec_network *network, size_t host_count,
                      struct sim_fabric *fabric);

#endif
