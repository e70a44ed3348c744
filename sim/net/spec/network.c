/* Networks: their keys, and their size for a number of hosts. */
#include <math.h>
#include <string.h>

#include "engine/base/memory.h"
#include "sim/net/spec/reader.h"
#include "sim/net/spec/units.h"

enum {
    MAX_SWITCH_PORTS = 512,
    FAT_TREE_HOSTS_PER_SWITCH = 16,
    DRAGONFLY_HOSTS_PER_SWITCH = 4,
    TORUS_DIMENSIONS = 3,
};

static const char *const network_keys[] = {SPEC_NETWORK_KEYS, NULL};
static const char *const topologies[] = {[SIM_STAR] = "star",
                                         [SIM_FAT_TREE] = "fat-tree",
                                         [SIM_DRAGONFLY] = "dragonfly",
                                         [SIM_TORUS] = "torus",
                                         NULL};

static bool keys_suit_topology(const struct section *section, enum sim_topology topology)
{
    static const struct {
        const char *key;
        unsigned topologies;
    } uses[] = {
        {"hop_latency", 1 << SIM_FAT_TREE | 1 << SIM_DRAGONFLY | 1 << SIM_TORUS},
        {"hosts_per_switch", 1 << SIM_FAT_TREE | 1 << SIM_DRAGONFLY},
        {"oversubscription", 1 << SIM_FAT_TREE},
        {"switches_per_group", 1 << SIM_DRAGONFLY},
        {"global_links", 1 << SIM_DRAGONFLY},
        {"dimensions", 1 << SIM_TORUS},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(uses); i++) {
        const yaml_node_t *node = section_get(section, uses[i].key);
        if (node != NULL && (uses[i].topologies & 1U << topology) == 0) {
            return reader_fail(section->reader, node, "%s means nothing to a %s; add topology: %s",
                               uses[i].key, topologies[topology],
                               topologies[__builtin_ctz(uses[i].topologies)]);
        }
    }
    return true;
}

static bool read_topology(const struct section *section, struct sim_fabric *fabric)
{
    const yaml_node_t *node = section_get(section, "topology");
    size_t index = SIM_STAR;
    if (node != NULL && !reader_choose(section->reader, node, "topology", topologies, &index)) {
        return false;
    }
    fabric->topology = (enum sim_topology)index;
    fabric->hosts_per_switch =
        index == SIM_FAT_TREE ? FAT_TREE_HOSTS_PER_SWITCH : DRAGONFLY_HOSTS_PER_SWITCH;
    return keys_suit_topology(section, fabric->topology);
}

static bool read_oversubscription(const struct section *section, struct sim_fabric *fabric)
{
    const yaml_node_t *node = section_get(section, "oversubscription");
    double ratio = 1;
    if (node != NULL && (!units_parse_ratio(node_text(node), &ratio) || ratio < 1)) {
        return reader_reject(section->reader, node, "oversubscription",
                             "a ratio of 1 or more, such as 2 or 3:1");
    }
    double uplinks = fabric->hosts_per_switch / ratio;
    fabric->uplinks = (uint32_t)lround(uplinks);
    return node == NULL || (fabric->uplinks > 0 && fabs(uplinks - fabric->uplinks) < 1e-6) ||
           reader_fail(section->reader, node,
                       "an oversubscription of %s leaves a switch of %u hosts %.3g uplinks; "
                       "choose hosts_per_switch to make that whole",
                       node_text(node), fabric->hosts_per_switch, uplinks);
}

/* Adds the "4" of a list, or all of "4x4x2". */
static bool add_dimensions(struct sim_fabric *fabric, const char *text, uint64_t *hosts)
{
    for (;; text++) {
        uint32_t size = 0;
        if (fabric->dimension_count == SIM_MAX_DIMENSIONS ||
            !units_take_count(&text, 2, SPEC_MAX_HOSTS, &size)) {
            return false;
        }
        fabric->dimensions[fabric->dimension_count++] = size;
        *hosts *= size;
        if (*text != 'x' || *hosts > SPEC_MAX_HOSTS) {
            return *text == '\0' && *hosts <= SPEC_MAX_HOSTS;
        }
    }
}

static bool read_dimensions(const struct section *section, struct sim_fabric *fabric)
{
    static const char wanted[] = "1 to 6 sizes of 2 or more, such as 4x4x2, for up to 131072 hosts";
    const yaml_node_t *node = section_get(section, "dimensions");
    const yaml_node_t *item = NULL;
    uint64_t hosts = 1;
    for (size_t i = 0; node != NULL && (item = reader_item(section->reader, node, i)) != NULL;
         i++) {
        if (!add_dimensions(fabric, node_text(item), &hosts)) {
            return reader_reject(section->reader, item, "dimensions", wanted);
        }
    }
    return node == NULL || hosts > 1 || reader_reject(section->reader, node, "dimensions", wanted);
}

static bool read_network(const struct section *section, struct spec_network *network)
{
    struct sim_fabric *fabric = &network->fabric;
    *fabric = (struct sim_fabric){.bytes_per_ns = 1.25, .global_links = 1};
    network->latency_ns = 10000;
    network->line = node_line(section->node);
    bool is_good = read_topology(section, fabric) &&
                   section_rate(section, "bandwidth", &fabric->bytes_per_ns) &&
                   section_time(section, "latency", &network->latency_ns);
    network->hop_latency_ns = network->latency_ns / (fabric->topology == SIM_TORUS ? 1 : 2);
    return is_good && section_time(section, "hop_latency", &network->hop_latency_ns) &&
           section_count(section, "hosts_per_switch", MAX_SWITCH_PORTS,
                         &fabric->hosts_per_switch) &&
           section_count(section, "switches_per_group", MAX_SWITCH_PORTS,
                         &fabric->switches_per_group) &&
           section_count(section, "global_links", MAX_SWITCH_PORTS, &fabric->global_links) &&
           read_oversubscription(section, fabric) && read_dimensions(section, fabric);
}

static bool read_named(struct reader *reader, const yaml_node_t *key, const yaml_node_t *value)
{
    struct spec *spec = reader->spec;
    if (spec->network_count == SPEC_MAX_NETWORKS) {
        return reader_fail(reader, key, "more than %d networks", SPEC_MAX_NETWORKS - 1);
    }
    if (strcmp(node_text(key), "none") == 0 || strcmp(node_text(key), "default") == 0) {
        return reader_fail(reader, key, "the name %s is taken; give this network another",
                           node_text(key));
    }
    struct spec_network *network = &spec->networks[spec->network_count++];
    struct section section;
    bool is_good = reader_name(reader, key, "a network", network->name, sizeof network->name) &&
                   section_open(&section, reader, value, network->name, network_keys) &&
                   read_network(&section, network);
    network->line = node_line(key);
    return is_good;
}

bool networks_read(const struct section *top)
{
    struct spec *spec = top->reader->spec;
    spec->networks[spec->network_count++] = (struct spec_network){.name = "default"};
    const yaml_node_t *node = section_get(top, "networks");
    struct section named;
    bool is_good = read_network(top, &spec->networks[0]) &&
                   (node == NULL || section_open(&named, top->reader, node, "networks", NULL));
    const yaml_node_t *key = NULL;
    const yaml_node_t *value = NULL;
    for (size_t cursor = 0;
         is_good && node != NULL && section_next(&named, &cursor, &key, &value);) {
        is_good = read_named(top->reader, key, value);
    }
    return is_good;
}

static bool is_used(const struct spec *spec, size_t network)
{
    for (const struct spec_machine *machine = spec->machine; machine != NULL;
         machine = machine->next) {
        for (size_t i = 0; i < machine->interface_count; i++) {
            if (machine->interfaces[i].network == network) {
                return true;
            }
        }
    }
    return false;
}

bool networks_check_use(const struct section *top)
{
    const struct spec *spec = top->reader->spec;
    for (size_t i = 1; i < spec->network_count; i++) {
        if (!is_used(spec, i)) {
            return spec_fail(spec, top->reader->error, spec->networks[i].line,
                             "no interface is on the network %s; give one 'network: %s'",
                             spec->networks[i].name, spec->networks[i].name);
        }
    }
    for (const char *const *key = network_keys; *key != NULL && !is_used(spec, 0); key++) {
        const yaml_node_t *node = section_get(top, *key);
        if (node != NULL) {
            return reader_fail(top->reader, node,
                               "%s here describes the default network, which no interface is on",
                               *key);
        }
    }
    return true;
}

static uint32_t divide_up(size_t count, size_t unit)
{
    return (uint32_t)((count + unit - 1) / unit);
}

/* As near a cube as will hold the hosts. */
static void size_torus(struct sim_fabric *fabric, size_t host_count)
{
    size_t left = max_size(host_count, 2);
    for (int dimensions = TORUS_DIMENSIONS; left > 1; dimensions--) {
        uint32_t size = (uint32_t)ceil(pow((double)left, 1.0 / dimensions) - 1e-9);
        fabric->dimensions[fabric->dimension_count++] = size;
        left = divide_up(left, size);
    }
}

static bool fit_torus(struct sim_fabric *fabric, size_t host_count)
{
    if (fabric->dimension_count == 0) {
        size_torus(fabric, host_count);
    }
    size_t room = 1;
    for (size_t i = 0; i < fabric->dimension_count; i++) {
        room *= fabric->dimensions[i];
    }
    return host_count <= room;
}

/* Each switch of a group leads to one other group, which bounds their number. */
static bool fit_dragonfly(struct sim_fabric *fabric)
{
    if (fabric->switches_per_group == 0) {
        fabric->switches_per_group = (uint32_t)ceil(sqrt(fabric->switches));
    }
    fabric->groups = divide_up(fabric->switches, fabric->switches_per_group);
    return fabric->groups <= fabric->switches_per_group;
}

bool spec_network_fit(const struct spec_network *network, size_t host_count,
                      struct sim_fabric *fabric)
{
    *fabric = network->fabric;
    fabric->switches = divide_up(host_count, fabric->hosts_per_switch);
    if (fabric->topology == SIM_TORUS) {
        return fit_torus(fabric, host_count);
    }
    return fabric->topology != SIM_DRAGONFLY || fit_dragonfly(fabric);
}
