#include "cli/job/placement.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/job/hosts.h"
#include "cli/job/platform.h"
#include "cli/support/process.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

struct placer {
    struct trace_header *header;
    const struct options *options;
    const struct mapping *mapping;
    const struct platform *platform;
    struct hosts occupied; /* The header's hosts; `slots` counts the ranks on each. */
};

static void give_cores(struct host_entry *entry, uint32_t cores, const struct mapping *mapping)
{
    entry->slots = (uint32_t)max_size(1, cores / max_size(1, mapping->cores_per_rank));
}

/* Enough for the whole job on a platform that is sized to it. Without a platform there is one,
 * unless the mapping is by the node. Whoever asks for that wants traffic between nodes, so it gets
 * a second even if one has cores enough. */
static uint32_t nodes_needed(const struct placer *placer)
{
    const struct mapping *mapping = placer->mapping;
    size_t fullest = 0;
    size_t ranks = 0;
    for (size_t i = 0; i < placer->options->part_count; i++) {
        size_t given = max_size(1, placer->options->parts[i].rank_count);
        fullest = max_size(fullest, given);
        ranks += given;
    }
    size_t per_node = mapping->policy == MAP_BY_NODE ? 1 : ranks;
    if (mapping->policy == MAP_PER_NODE) {
        ranks = fullest;
        per_node = mapping->per_object;
    } else if (placer->platform->cores > 0) {
        struct host_entry node;
        give_cores(&node, placer->platform->cores, mapping);
        per_node = (size_t)node.slots * (mapping->policy == MAP_PER_CORE ? mapping->per_object : 1);
    }
    size_t nodes = (ranks + per_node - 1) / max_size(1, per_node);
    size_t fewest = mapping->policy == MAP_BY_NODE && ranks > 1 ? 2 : 1;
    return (uint32_t)min_size(max_size(nodes, fewest), TRACE_MAX_RANKS);
}

static void make_nodes(const struct placer *placer, struct hosts *hosts)
{
    uint32_t count = nodes_needed(placer);
    uint32_t cores = placer->mapping->policy == MAP_BY_NODE && count > 1 ? 1 : process_core_count();
    cores = placer->platform->cores > 0 ? placer->platform->cores : cores;
    for (uint32_t i = 0; i < count; i++) {
        char name[JOB_HOST_NAME_BYTES] = "";
        if (count > 1 || placer->options->world->simulated) {
            snprintf(name, sizeof(name), "node%u", i);
        } else if (gethostname(name, sizeof(name) - 1) != 0 || !trace_host_name_is_valid(name)) {
            snprintf(name, sizeof(name), "localhost");
        }
        give_cores(hosts_add(hosts, name), cores, placer->mapping);
    }
}

/* Adds the platform's hosts if none is named. Otherwise it must have those that are. */
static bool use_platform(const struct placer *placer, struct hosts *hosts)
{
    const struct platform *platform = placer->platform;
    for (size_t i = 0; i < hosts->count; i++) {
        if (!platform_has_host(platform, hosts->entries[i].host.name)) {
            return report_refusal("the platform has no host '%s'; its first is %s",
                                  hosts->entries[i].host.name, platform->hosts[0].host.name);
        }
    }
    bool all = hosts->count == 0;
    for (size_t i = 0; i < platform->host_count; i++) {
        const char *name = platform->hosts[i].host.name;
        struct host_entry *entry = all ? hosts_add(hosts, name) : hosts_find(hosts, name);
        if (all || (entry != NULL && entry->by_cores)) {
            give_cores(entry, platform->hosts[i].cores, placer->mapping);
        }
    }
    return true;
}

/* The reporter's cores are unknown, so say what stands in for them where that decides anything. */
static void assume_cores(const struct placer *placer, struct hosts *hosts,
                         const struct job_part *part)
{
    enum mapping_policy policy = placer->mapping->policy;
    uint32_t known_cores = placer->platform->cores;
    bool matters = known_cores == 0 && policy != MAP_PER_NODE &&
                   (policy != MAP_BY_NODE || part->rank_count == 0);
    for (struct host_entry *entry = hosts->entries; entry < hosts->entries + hosts->count;
         entry++) {
        if (entry->by_cores) {
            give_cores(entry, known_cores > 0 ? known_cores : process_core_count(),
                       placer->mapping);
        }
        if (entry->by_cores && matters && placer->header->rank_count == 0) {
            report_notice("hosts without slots=N, such as %s, get %u, by this machine's cores",
                          entry->host.name, entry->slots);
            matters = false;
        }
    }
}

static bool names_hosts(const struct job_part *part)
{
    return part->hosts.count > 0 || part->hostfiles.count > 0;
}

static bool choose_hosts(const struct placer *placer, const struct job_part *part,
                         struct hosts *hosts)
{
    struct words files = names_hosts(part) ? part->hostfiles : placer->options->default_hostfiles;
    if (!hosts_gather(hosts, files, part->hosts)) {
        return false;
    }
    if (placer->platform->host_count > 0) {
        return use_platform(placer, hosts);
    }
    if (hosts->count == 0) {
        make_nodes(placer, hosts);
    }
    assume_cores(placer, hosts, part);
    return true;
}

static uint32_t less(uint32_t count, uint32_t used)
{
    return count > used ? count - used : 0;
}

/* Slots are shared by a job's programs, but as with mpirun each program has a ppr of its own. */
static struct mapping_share share_of(const struct placer *placer, const struct host_entry *entry)
{
    const struct mapping *mapping = placer->mapping;
    const struct host_entry *occupied = hosts_find(&placer->occupied, entry->host.name);
    uint32_t used = occupied != NULL ? occupied->slots : 0;
    size_t most = min_size(mapping->within_slots ? entry->slots : HOST_UNLIMITED, entry->max_slots);
    uint32_t limit = less((uint32_t)most, used);
    if (mapping->per_object == 0) {
        return (struct mapping_share){(uint32_t)min_size(less(entry->slots, used), limit), limit,
                                      0};
    }
    size_t objects = mapping->policy == MAP_PER_NODE ? 1 : entry->slots;
    limit = (uint32_t)min_size(objects * mapping->per_object, limit);
    return (struct mapping_share){limit, limit, 0};
}

/* A count of 0 becomes one rank for each free slot. */
static bool settle_count(const struct placer *placer, const struct mapping_share *shares,
                         size_t share_count, uint32_t *rank_count)
{
    uint64_t room = 0;
    uint64_t limit = 0;
    for (size_t i = 0; i < share_count; i++) {
        room += shares[i].room;
        limit += shares[i].limit;
    }
    uint64_t wanted = *rank_count != 0 ? *rank_count : max_size(room, 1);
    if (placer->header->rank_count + wanted > TRACE_MAX_RANKS) {
        return report_refusal("a job may have at most %d ranks", TRACE_MAX_RANKS);
    }
    if (wanted > limit) {
        return report_refusal("the hosts have room for %" PRIu64 " of %" PRIu64 " ranks, as %s; "
                              "name more hosts or lower -np",
                              limit, wanted,
                              placer->mapping->within_slots      ? "oversubscription is forbidden"
                              : placer->mapping->per_object != 0 ? "the mapping fixes their shares"
                                                                 : "max_slots limits them");
    }
    *rank_count = (uint32_t)wanted;
    return true;
}

static uint32_t occupy(struct placer *placer, const struct job_host *host)
{
    struct trace_header *header = placer->header;
    struct host_entry *entry = hosts_add(&placer->occupied, host->name);
    if (entry->slots++ == 0) {
        header->hosts = memory_resize(header->hosts, header->host_count + 1, sizeof(*host));
        header->hosts[header->host_count++] = *host;
    }
    return (uint32_t)(entry - placer->occupied.entries);
}

static bool place_program(struct placer *placer, const struct hosts *hosts, uint32_t *rank_count)
{
    struct trace_header *header = placer->header;
    struct mapping_share *shares = memory_zeroed(hosts->count, sizeof(*shares));
    for (size_t i = 0; i < hosts->count; i++) {
        shares[i] = share_of(placer, &hosts->entries[i]);
    }
    bool fits = settle_count(placer, shares, hosts->count, rank_count);
    if (fits) {
        header->placement =
            memory_resize(header->placement, header->rank_count + *rank_count, sizeof(uint32_t));
        uint32_t *assigned = header->placement + header->rank_count;
        mapping_assign(placer->mapping, shares, hosts->count, assigned, *rank_count);
        for (uint32_t i = 0; i < *rank_count; i++) {
            assigned[i] = occupy(placer, &hosts->entries[assigned[i]].host);
        }
        header->rank_count += *rank_count;
    }
    free(shares);
    return fits;
}

/* A program that names no hosts has the platform's, or else those of the first program. */
static bool place_programs(struct placer *placer)
{
    struct hosts first = {0};
    bool good = choose_hosts(placer, placer->options->parts, &first);
    for (size_t i = 0; i < placer->options->part_count && good; i++) {
        const struct job_part *part = &placer->options->parts[i];
        struct trace_program *program = &placer->header->programs[i];
        trace_program_set_command(program, part->command.items[0], part->command.items + 1,
                                  part->command.count - 1);
        program->rank_count = part->rank_count;
        struct hosts own = {0};
        bool inherits = i == 0 || (!names_hosts(part) && placer->platform->host_count == 0);
        good = (inherits || choose_hosts(placer, part, &own)) &&
               place_program(placer, inherits ? &first : &own, &program->rank_count);
        hosts_free(&own);
    }
    hosts_free(&first);
    return good;
}

bool placement_decide(struct trace_header *header, const struct options *options)
{
    header->program_count = (uint32_t)options->part_count;
    header->programs = memory_zeroed(options->part_count, sizeof(*header->programs));
    struct platform platform;
    struct placer placer = {header, options, &options->mapping, &platform, {0}};
    bool good = platform_read(&platform, options) && place_programs(&placer);
    free(platform.hosts);
    hosts_free(&placer.occupied);
    if (good && options->mapping.counts_sockets) {
        report_notice("a host counts as one socket here; for ranks on two, double the number");
    }
    return good;
}

void placement_print(const struct trace_header *header)
{
    for (uint32_t host = 0; host < header->host_count; host++) {
        fprintf(stderr, "hangar: %s has ranks", header->hosts[host].name);
        for (uint32_t rank = 0; rank < header->rank_count; rank++) {
            if (header->placement[rank] == host) {
                fprintf(stderr, " %u", rank);
            }
        }
        fputc('\n', stderr);
    }
}

bool placement_adapt(struct trace_header *header, const struct options *options)
{
    struct platform platform;
    bool good = platform_read(&platform, options);
    bool fits = true;
    for (uint32_t host = 0; good && platform.host_count > 0 && host < header->host_count; host++) {
        fits = fits && platform_has_host(&platform, header->hosts[host].name);
    }
    if (!fits && platform.host_count < header->host_count) {
        good = report_refusal("the trace has %u hosts, but the platform only %zu",
                              header->host_count, platform.host_count);
    }
    for (uint32_t host = 0; good && !fits && host < header->host_count; host++) {
        header->hosts[host] = platform.hosts[host].host;
    }
    free(platform.hosts);
    return good;
}
