/* Finds out why an address cannot be reached, which libfabric does not say: one provider asks for
 * another try for ever, and the other reports an error that names no peer. A plain connection tells
 * a dead address from a rank that is merely busy, because that rank's kernel still answers. */
#ifndef HANGAR_OFI_PROBE_H
#define HANGAR_OFI_PROBE_H

#include <netinet/in.h>
#include <stdbool.h>

struct event_base;

/* Starts as zero, apart from `on_end`. */
struct ofi_probe {
    /* Called from the event loop, with 0 or an errno. It must call ofi_probe_stop(). */
    void (*on_end)(struct ofi_probe *probe, int error);
    bool has_started;
    struct event *event; /* NULL unless it is under way. */
    int error;
};

/* Does nothing the second time. */
void ofi_probe_start(struct ofi_probe *probe, struct event_base *events, struct sockaddr_in to);
void ofi_probe_stop(struct ofi_probe *probe);

#endif
