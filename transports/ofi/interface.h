/* Where the endpoint is. The provider is given a number, so that it never looks a name up or picks
 * an interface itself. */
#ifndef HANGAR_OFI_INTERFACE_H
#define HANGAR_OFI_INTERFACE_H

#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>

struct ofi_interface {
    char name[IFNAMSIZ];
    char address[INET_ADDRSTRLEN];
};

/* The one that is `wanted`, if the host has it. Otherwise loopback where that is the world's
 * default, or else the one that the host's name resolves to. False if it has no IPv4 address. */
bool ofi_interface_choose(struct ofi_interface *interface, const char *wanted);

#endif
