/* Hosts and their interfaces. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "sim/net/spec/reader.h"
#include "sim/net/spec/units.h"

enum {
    MAX_CORES = 1 << 16,
    HIGHEST_PORT = 65535,
    NUMBER_BYTES = 6, /* Room in a name for what `count` adds. */
};

static bool read_membership(const struct section *section, struct spec_interface *interface)
{
    const struct spec *spec = section->reader->spec;
    const char *names[SPEC_MAX_NETWORKS + 2] = {NULL};
    for (size_t i = 0; i < spec->network_count; i++) {
        names[i] = spec->networks[i].name;
    }
    names[spec->network_count] = "none";
    const yaml_node_t *node = section_get(section, "network");
    size_t index = 0;
    bool is_good = node == NULL || reader_choose(section->reader, node, "network", names, &index);
    interface->network = index < spec->network_count ? index : SPEC_NO_NETWORK;
    return is_good;
}

static bool is_assignable(const struct spec_subnet *subnet)
{
    const uint8_t *bytes = subnet->address.s6_addr;
    if (IN6_IS_ADDR_V4MAPPED(&subnet->address)) {
        return bytes[12] != 0 && bytes[12] != IN_LOOPBACKNET && bytes[12] < 224;
    }
    return bytes[0] != 0 && !IN6_IS_ADDR_MULTICAST(&subnet->address);
}

static bool add_address(struct reader *reader, const yaml_node_t *node,
                        struct spec_interface *interface, bool for_one_host)
{
    if (interface->address_count == SPEC_MAX_ADDRESSES) {
        return reader_fail(reader, node, "more than %d addresses", SPEC_MAX_ADDRESSES);
    }
    struct spec_subnet *subnet = &interface->addresses[interface->address_count++];
    if (!spec_subnet_parse(node_text(node), subnet)) {
        return reader_reject(reader, node, "addresses",
                             "a subnet such as 10.1.0.0/16 or 2001:db8::/64, or a list of them");
    }
    if (!is_assignable(subnet)) {
        return reader_fail(reader, node, "%s is a loopback, multicast or reserved address",
                           node_text(node));
    }
    return for_one_host || interface->network == SPEC_NO_NETWORK || !spec_subnet_is_fixed(subnet) ||
           reader_fail(reader, node,
                       "%s would be the same address on every host; clear its host bits to have "
                       "the hosts numbered, or add 'network: none' for a bridge inside each host",
                       node_text(node));
}

static bool read_addresses(const struct section *section, struct spec_interface *interface,
                           bool for_one_host)
{
    const yaml_node_t *node = section_get(section, "addresses");
    const yaml_node_t *item = NULL;
    for (size_t i = 0; node != NULL && (item = reader_item(section->reader, node, i)) != NULL;
         i++) {
        if (!add_address(section->reader, item, interface, for_one_host)) {
            return false;
        }
    }
    return interface->address_count > 0 ||
           reader_fail(section->reader, section->node, "%s needs addresses, such as 10.1.0.0/16",
                       interface->name);
}

static bool parse_ports(const char *text, struct spec_port_range *range)
{
    uint32_t first = 0;
    bool is_good = units_take_count(&text, 1, HIGHEST_PORT, &first);
    uint32_t last = first;
    if (is_good && (*text == '-' || *text == ':')) {
        text++;
        is_good = units_take_count(&text, first, HIGHEST_PORT, &last);
    }
    *range = (struct spec_port_range){(uint16_t)first, (uint16_t)last};
    return is_good && *text == '\0';
}

static bool read_firewall(const struct section *section, struct spec_interface *interface)
{
    struct reader *reader = section->reader;
    const yaml_node_t *node = section_get(section, "blocked_ports");
    if (node != NULL && interface->network == SPEC_NO_NETWORK) {
        return reader_fail(reader, node, "blocked_ports means nothing with 'network: none'");
    }
    const yaml_node_t *item = NULL;
    for (size_t i = 0; node != NULL && (item = reader_item(reader, node, i)) != NULL; i++) {
        if (i == SPEC_MAX_PORT_RANGES) {
            return reader_fail(reader, item, "more than %d ranges of ports", SPEC_MAX_PORT_RANGES);
        }
        if (!parse_ports(node_text(item), &interface->blocked_ports[interface->blocked_count++])) {
            return reader_reject(reader, item, "blocked_ports",
                                 "a port, a range such as 1024-65535, or a list of them");
        }
    }
    return true;
}

static bool add_interface(struct reader *reader, const yaml_node_t *key, const yaml_node_t *value,
                          struct spec_machine *machine, bool for_one_host)
{
    static const char *const keys[] = {"addresses", "network", "blocked_ports", NULL};
    if (machine->interface_count == SPEC_MAX_INTERFACES) {
        return reader_fail(reader, key, "more than %d interfaces", SPEC_MAX_INTERFACES);
    }
    if (strcmp(node_text(key), "lo") == 0) {
        return reader_fail(reader, key, "every host has lo already; leave it out");
    }
    struct spec_interface *interface = &machine->interfaces[machine->interface_count++];
    *interface = (struct spec_interface){.line = node_line(key)};
    struct section section;
    return reader_name(reader, key, "an interface", interface->name, sizeof interface->name) &&
           section_open(&section, reader, value, interface->name, keys) &&
           read_membership(&section, interface) &&
           read_addresses(&section, interface, for_one_host) && read_firewall(&section, interface);
}

static bool read_interfaces(struct reader *reader, const yaml_node_t *node,
                            struct spec_machine *machine, bool for_one_host)
{
    struct section section;
    bool is_good = section_open(&section, reader, node, "interfaces", NULL);
    bool is_connected = false;
    machine->interface_count = 0;
    const yaml_node_t *key = NULL;
    const yaml_node_t *value = NULL;
    for (size_t cursor = 0; is_good && section_next(&section, &cursor, &key, &value);) {
        is_good = add_interface(reader, key, value, machine, for_one_host);
        is_connected |=
            is_good && machine->interfaces[machine->interface_count - 1].network != SPEC_NO_NETWORK;
    }
    return is_good &&
           (is_connected || reader_fail(reader, node, "a host needs an interface on a network"));
}

static bool read_machine(const struct section *section, struct spec_machine *machine,
                         bool for_one_host)
{
    const yaml_node_t *interfaces = section_get(section, "interfaces");
    return section_count(section, "cores", MAX_CORES, &machine->cores) &&
           section_count(section, "max_ports", HIGHEST_PORT, &machine->max_ports) &&
           section_time(section, "send_overhead", &machine->send_overhead_ns) &&
           section_time(section, "receive_overhead", &machine->receive_overhead_ns) &&
           section_rate(section, "copy_bandwidth", &machine->copy_bytes_per_ns) &&
           section_time(section, "wakeup", &machine->wakeup_ns) &&
           section_size(section, "burst", &machine->burst_bytes) &&
           section_time(section, "registration_overhead", &machine->registration_overhead_ns) &&
           section_rate(section, "registration_bandwidth", &machine->registration_bytes_per_ns) &&
           (interfaces == NULL ||
            read_interfaces(section->reader, interfaces, machine, for_one_host));
}

/* With a count, the name is a prefix and the hosts are numbered from 0. */
static bool add_hosts(struct reader *reader, const yaml_node_t *node, const char *name,
                      uint32_t count, const struct spec_machine *machine)
{
    struct spec *spec = reader->spec;
    size_t total = spec->host_count + max_size(count, 1);
    if (total > SPEC_MAX_HOSTS) {
        return reader_fail(reader, node, "more than %d hosts", SPEC_MAX_HOSTS);
    }
    spec->hosts = memory_resize(spec->hosts, total, sizeof *spec->hosts);
    for (uint32_t number = 0; spec->host_count < total; number++) {
        struct spec_host *host = &spec->hosts[spec->host_count++];
        *host = (struct spec_host){.machine = machine, .line = node_line(node)};
        snprintf(host->name, sizeof host->name, count > 0 ? "%s%u" : "%s", name, number);
    }
    return true;
}

static bool read_entry(struct reader *reader, const yaml_node_t *node)
{
    static const char *const keys[] = {"name", "count", SPEC_MACHINE_KEYS, NULL};
    struct spec_machine *common = reader->spec->machine;
    char name[SPEC_NAME_BYTES - NUMBER_BYTES];
    if (node->type != YAML_MAPPING_NODE) {
        return reader_name(reader, node, "a host", name, sizeof name) &&
               add_hosts(reader, node, name, 0, common);
    }
    struct section section;
    if (!section_open(&section, reader, node, "a host", keys)) {
        return false;
    }
    const yaml_node_t *name_node = section_get(&section, "name");
    if (name_node == NULL) {
        return reader_fail(reader, node, "this host needs a name");
    }
    struct spec_machine *machine = memory_copy(common, sizeof *common);
    common->next = machine;
    uint32_t count = 0;
    return reader_name(reader, name_node, "a host", name, sizeof name) &&
           section_count(&section, "count", SPEC_MAX_HOSTS, &count) &&
           read_machine(&section, machine, count <= 1) &&
           add_hosts(reader, node, name, count, machine);
}

static int compare_hosts(const void *a, const void *b)
{
    const struct spec_host *first = a;
    const struct spec_host *second = b;
    int order = strcmp(first->name, second->name);
    return order != 0 ? order : (first->line > second->line) - (first->line < second->line);
}

static bool names_differ(struct reader *reader)
{
    const struct spec *spec = reader->spec;
    struct spec_host *sorted = memory_copy(spec->hosts, spec->host_count * sizeof *sorted);
    qsort(sorted, spec->host_count, sizeof *sorted, compare_hosts);
    bool is_good = true;
    for (size_t i = 1; i < spec->host_count && is_good; i++) {
        is_good = strcmp(sorted[i - 1].name, sorted[i].name) != 0 ||
                  spec_fail(spec, reader->error, sorted[i].line, "the host %s is listed twice",
                            sorted[i].name);
    }
    free(sorted);
    return is_good;
}

static bool read_list(struct reader *reader, const yaml_node_t *node)
{
    const yaml_node_t *item = NULL;
    for (size_t i = 0; (item = reader_item(reader, node, i)) != NULL; i++) {
        if (!read_entry(reader, item)) {
            return false;
        }
    }
    return reader->spec->host_count > 0 ? names_differ(reader)
                                        : reader_fail(reader, node, "the list of hosts is empty");
}

bool hosts_read(const struct section *top)
{
    struct spec_machine *common = memory_zeroed(1, sizeof *common);
    top->reader->spec->machine = common;
    common->cores = 1;
    common->interface_count = 1;
    common->interfaces[0] = (struct spec_interface){.name = "eth0", .address_count = 1, .line = 1};
    spec_subnet_parse("10.0.0.0/8", &common->interfaces[0].addresses[0]);
    if (!read_machine(top, common, false)) {
        return false;
    }
    const yaml_node_t *node = section_get(top, "hosts");
    if (node == NULL || node->type == YAML_SEQUENCE_NODE) {
        return node == NULL || read_list(top->reader, node);
    }
    uint32_t count = 0;
    const char *text = node_text(node);
    if (!units_take_count(&text, 1, SPEC_MAX_HOSTS, &count) || *text != '\0') {
        return reader_reject(top->reader, node, "hosts",
                             "a number from 1 to 131072, or a list such as [alpha, beta]");
    }
    return add_hosts(top->reader, node, "node", count, common);
}
