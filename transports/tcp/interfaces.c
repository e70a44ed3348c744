#include "transports/tcp/interfaces.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "engine/base/world.h"

/* What one pass over the host's addresses keeps. Of the lists, either may be empty. */
struct choice {
    const char *include, *exclude;
    int64_t disabled_family;
    bool takes_loopback, takes_others;
};

bool tcp_hosts_share_loopback(void)
{
    return strcmp(world_default_interface(), "lo") == 0;
}

static unsigned count_bits(const void *mask, size_t bytes)
{
    unsigned bits = 0;
    for (size_t i = 0; mask != NULL && i < bytes; i++) {
        bits += (unsigned)__builtin_popcount(((const uint8_t *)mask)[i]);
    }
    return bits;
}

/* False for an entry that no peer could dial. A link-local address would need its scope. */
static bool read_entry(const struct ifaddrs *entry, struct tcp_subnet *subnet)
{
    if (entry->ifa_addr == NULL || entry->ifa_netmask == NULL || (entry->ifa_flags & IFF_UP) == 0) {
        return false;
    }
    if (entry->ifa_addr->sa_family == AF_INET) {
        const struct in_addr *mask = &((const struct sockaddr_in *)entry->ifa_netmask)->sin_addr;
        *subnet = tcp_subnet_of_ipv4(((const struct sockaddr_in *)entry->ifa_addr)->sin_addr,
                                     count_bits(mask, sizeof(*mask)));
        return true;
    }
    if (entry->ifa_addr->sa_family != AF_INET6) {
        return false;
    }
    const struct in6_addr *mask = &((const struct sockaddr_in6 *)entry->ifa_netmask)->sin6_addr;
    *subnet = (struct tcp_subnet){((const struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr,
                                  count_bits(mask, sizeof(*mask))};
    return !IN6_IS_ADDR_LINKLOCAL(&subnet->address);
}

static bool item_matches(const char *item, const struct ifaddrs *entry)
{
    struct tcp_subnet own;
    struct tcp_subnet listed;
    return read_entry(entry, &own) &&
           (tcp_subnet_parse(item, &listed) ? tcp_subnet_contains(&listed, &own.address)
                                            : strcmp(item, entry->ifa_name) == 0);
}

static bool list_matches(const char *list, const struct ifaddrs *entry)
{
    for (char item[PARAM_TEXT_BYTES]; tcp_list_next(&list, item);) {
        if (item_matches(item, entry)) {
            return true;
        }
    }
    return false;
}

/* A subnet excludes the whole interface, or its other family would carry on in its place. */
static bool is_excluded(const char *list, const struct ifaddrs *all, const char *name)
{
    for (const struct ifaddrs *entry = all; entry != NULL; entry = entry->ifa_next) {
        if (strcmp(entry->ifa_name, name) == 0 && list_matches(list, entry)) {
            return true;
        }
    }
    return false;
}

/* An interface keeps its first address of each family. False if the card is full. */
static bool add_address(struct tcp_card *card, const struct ifaddrs *entry,
                        struct tcp_address address)
{
    struct tcp_interface *interface = card->interfaces;
    while (interface < card->interfaces + card->count &&
           strncmp(interface->name, entry->ifa_name, IFNAMSIZ - 1) != 0) {
        interface++;
    }
    if (interface == card->interfaces + TCP_MAX_INTERFACES) {
        return false;
    }
    if (interface == card->interfaces + card->count) {
        card->count++;
        snprintf(interface->name, sizeof(interface->name), "%s", entry->ifa_name);
        interface->is_loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0;
    }
    struct tcp_address *place = &interface->addresses[tcp_address_family(&address)];
    bool is_redundant =
        interface->is_loopback && tcp_address_exists(&interface->addresses[TCP_IPV4]);
    *place = tcp_address_exists(place) || is_redundant ? *place : address;
    return true;
}

static bool choose(struct tcp_card *card, const struct ifaddrs *all, struct choice choice)
{
    bool fits = true;
    for (const struct ifaddrs *entry = all; entry != NULL; entry = entry->ifa_next) {
        struct tcp_address address = {0};
        if (read_entry(entry, &address.subnet) &&
            choice.disabled_family != (tcp_address_family(&address) == TCP_IPV4 ? 4 : 6) &&
            ((entry->ifa_flags & IFF_LOOPBACK) != 0 ? choice.takes_loopback
                                                    : choice.takes_others) &&
            (choice.include[0] == '\0' || list_matches(choice.include, entry)) &&
            !is_excluded(choice.exclude, all, entry->ifa_name)) {
            fits &= add_address(card, entry, address);
        }
    }
    return fits;
}

/* Only btl_tcp_if_include takes a real machine's traffic off loopback. */
static struct choice default_choice(const struct tcp_params *params)
{
    bool is_confined = tcp_hosts_share_loopback();
    return (struct choice){"", is_confined ? "" : params->if_exclude, params->disable_family,
                           is_confined, !is_confined};
}

static void notice_unmatched(const char *parameter, const char *list, const struct ifaddrs *all)
{
    char unmatched[2 * PARAM_TEXT_BYTES] = "";
    for (char item[PARAM_TEXT_BYTES]; tcp_list_next(&list, item);) {
        const struct ifaddrs *entry = all;
        while (entry != NULL && !item_matches(item, entry)) {
            entry = entry->ifa_next;
        }
        size_t used = strlen(unmatched);
        if (entry == NULL) {
            snprintf(unmatched + used, sizeof(unmatched) - used, "%s%s", used > 0 ? "," : "", item);
        }
    }
    if (unmatched[0] != '\0') {
        fprintf(stderr, "hangar: ignoring %s in %s: rank 0's host has no such interface\n",
                unmatched, parameter);
    }
}

static void give_notices(const struct tcp_params *params, const struct ifaddrs *all)
{
    notice_unmatched("btl_tcp_if_include", params->if_include, all);
    if (!tcp_hosts_share_loopback()) {
        notice_unmatched("btl_tcp_if_exclude", params->if_exclude, all);
    } else if (params->if_exclude[0] != '\0') {
        fputs("hangar: ignoring btl_tcp_if_exclude: on this machine tcp stays on loopback unless "
              "btl_tcp_if_include names another interface\n",
              stderr);
    }
}

/* 0 if the driver does not say. */
static uint32_t query_speed_mbps(int fd, const char *name)
{
    struct ethtool_cmd command = {.cmd = ETHTOOL_GSET};
    struct ifreq request = {.ifr_data = (char *)&command};
    memcpy(request.ifr_name, name, IFNAMSIZ);
    uint32_t speed_mbps = ioctl(fd, SIOCETHTOOL, &request) == 0 ? ethtool_cmd_speed(&command) : 0;
    return speed_mbps <= INT32_MAX ? speed_mbps : 0;
}

static void add_speeds(struct tcp_card *card, int64_t usual_mbps)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (uint32_t i = 0; i < card->count; i++) {
        uint32_t speed_mbps = fd >= 0 ? query_speed_mbps(fd, card->interfaces[i].name) : 0;
        card->interfaces[i].speed_mbps = speed_mbps > 0 ? speed_mbps : (uint32_t)usual_mbps;
    }
    if (fd >= 0) {
        close(fd);
    }
}

/* Returns whether all that are wanted fit. */
static bool fill_card(struct tcp_card *card, const struct tcp_params *params,
                      const struct ifaddrs *all)
{
    const struct ifaddrs *included = all;
    while (included != NULL && !list_matches(params->if_include, included)) {
        included = included->ifa_next;
    }
    card->is_fallback = included == NULL && params->if_include[0] != '\0';
    return choose(card, all,
                  included != NULL
                      ? (struct choice){params->if_include, "", params->disable_family, true, true}
                      : default_choice(params));
}

static enum hangar_status explain_none(const struct tcp_params *params, const struct ifaddrs *all,
                                       struct hangar_error *error)
{
    struct tcp_card every = {0};
    char text[sizeof(error->text) / 2];
    choose(&every, all, (struct choice){"", "", 0, true, true});
    tcp_card_format(&every, text, sizeof(text));
    const char *family = params->disable_family != 0 ? "btl_tcp_disable_family" : "";
    const char *list = params->if_exclude[0] != '\0'   ? "btl_tcp_if_exclude"
                       : params->if_include[0] != '\0' ? "btl_tcp_if_include"
                                                       : "";
    return hangar_error_set(error, HANGAR_ERR_NOT_FOUND,
                            "tcp: no interface is left to use; check %s%s%s, as this host has %s",
                            list, list[0] != '\0' && family[0] != '\0' ? " and " : "",
                            list[0] != '\0' || family[0] != '\0' ? family : "that one is up", text);
}

enum hangar_status tcp_card_choose(struct tcp_card *card, const struct tcp_params *params,
                                   uint32_t rank, struct hangar_error *error)
{
    memset(card, 0, sizeof(*card));
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "tcp: cannot list the interfaces: %s",
                                strerror(errno));
    }
    if (rank == 0) {
        give_notices(params, all);
    }
    enum hangar_status status = HANGAR_OK;
    if (!fill_card(card, params, all)) {
        status =
            hangar_error_set(error, HANGAR_ERR_INVALID,
                             "tcp: more than %d interfaces; choose some with btl_tcp_if_include",
                             TCP_MAX_INTERFACES);
    } else if (card->count == 0) {
        status = explain_none(params, all, error);
    }
    freeifaddrs(all);
    add_speeds(card, params->limits.bandwidth_mbps);
    return status;
}

struct tcp_address_text tcp_address_format(const struct tcp_address *address)
{
    struct tcp_address_text result;
    bool is_ipv4 = tcp_address_family(address) == TCP_IPV4;
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &address->subnet.address.s6_addr32[is_ipv4 ? 3 : 0],
              result.text, sizeof(result.text));
    return result;
}

void tcp_card_format(const struct tcp_card *card, char *text, size_t capacity)
{
    text[0] = '\0';
    for (uint32_t i = 0; i < card->count; i++) {
        const struct tcp_address *ipv4 = &card->interfaces[i].addresses[TCP_IPV4];
        const struct tcp_address *ipv6 = &card->interfaces[i].addresses[TCP_IPV6];
        size_t used = strlen(text);
        snprintf(text + used, capacity - used, "%s%s %s%s%s", i > 0 ? ", " : "",
                 card->interfaces[i].name,
                 tcp_address_exists(ipv4) ? tcp_address_format(ipv4).text : "",
                 tcp_address_exists(ipv4) && tcp_address_exists(ipv6) ? " " : "",
                 tcp_address_exists(ipv6) ? tcp_address_format(ipv6).text : "");
    }
}
