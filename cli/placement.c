#include "cli/placement.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/platform.h"
#include "cli/report.h"
#include "engine/base/memory.h"

/* The hosts that one program may use, in order. A host that is named twice has one entry. */
struct slots {
    struct platform_host *hosts;
    size_t count;
};

struct placer {
    struct trace_header *header;
    json_t *host_numbers; /* By name, for the hosts that have a rank. */
    uint32_t *residents;  /* By host number. */
};

static void add_slots(struct slots *slots, const char *name, uint32_t count)
{
    for (size_t i = 0; i < slots->count; i++) {
        if (strcmp(slots->hosts[i].host.name, name) == 0) {
            slots->hosts[i].cores = min_size(slots->hosts[i].cores + count, TRACE_MAX_RANKS + 1);
            return;
        }
    }
    slots->hosts = memory_resize(slots->hosts, slots->count + 1, sizeof(*slots->hosts));
    struct platform_host *added = &slots->hosts[slots->count++];
    *added = (struct platform_host){.cores = count};
    snprintf(added->host.name, sizeof(added->host.name), "%s", name);
}

static bool parse_host(struct slots *slots, char *item, const struct platform *platform)
{
    uint64_t count = 1;
    char *colon = strchr(item, ':');
    if (colon != NULL) {
        *colon = '\0';
        if (!parse_count(colon + 1, 1, TRACE_MAX_RANKS, &count)) {
            return report_refusal("--host %s needs a number of slots after ':', not '%s'", item,
                                  colon + 1);
        }
    }
    if (!trace_host_name_is_valid(item)) {
        return report_refusal("--host needs names made of letters, digits and .-_, not '%s'", item);
    }
    if (platform->host_count > 0 && !platform_has_host(platform, item)) {
        return report_refusal("the platform has no host '%s'; its first is %s", item,
                              platform->hosts[0].host.name);
    }
    add_slots(slots, item, (uint32_t)count);
    return true;
}

static bool parse_hosts(struct slots *slots, struct words lists, const struct platform *platform)
{
    bool good = true;
    for (size_t i = 0; i < lists.count && good; i++) {
        char *copy = memory_copy(lists.items[i], strlen(lists.items[i]) + 1);
        for (char *rest = copy; good && rest != NULL;) {
            good = parse_host(slots, strsep(&rest, ","), platform);
        }
        free(copy);
    }
    return good;
}

/* The one node of a job that names none has a slot for each core, as with mpirun. */
static void add_default_host(struct slots *slots, const struct world *world)
{
    char name[JOB_HOST_NAME_BYTES] = "node0";
    if (!world->simulated &&
        (gethostname(name, sizeof(name) - 1) != 0 || !trace_host_name_is_valid(name))) {
        snprintf(name, sizeof(name), "localhost");
    }
    cpu_set_t cores;
    bool known = sched_getaffinity(0, sizeof(cores), &cores) == 0;
    add_slots(slots, name, known ? (uint32_t)CPU_COUNT(&cores) : 1);
}

static uint32_t free_slots(const struct placer *placer, const struct platform_host *host)
{
    const json_t *number = json_object_get(placer->host_numbers, host->host.name);
    uint32_t used = number != NULL ? placer->residents[json_integer_value(number)] : 0;
    return host->cores > used ? host->cores - used : 0;
}

static void place_ranks(struct placer *placer, const struct job_host *host, uint32_t count)
{
    struct trace_header *header = placer->header;
    if (count == 0) {
        return;
    }
    json_t *known = json_object_get(placer->host_numbers, host->name);
    uint32_t number = known != NULL ? (uint32_t)json_integer_value(known) : header->host_count++;
    if (known == NULL) {
        json_object_set_new(placer->host_numbers, host->name, json_integer(number));
        header->hosts = memory_resize(header->hosts, header->host_count, sizeof(*host));
        header->hosts[number] = *host;
    }
    placer->residents[number] += count;
    header->placement =
        memory_resize(header->placement, header->rank_count + count, sizeof(uint32_t));
    while (count-- > 0) {
        header->placement[header->rank_count++] = number;
    }
}

/* Fills each host in turn. Ranks beyond the slots are shared evenly among the hosts. */
static bool place_program(struct placer *placer, const struct slots *slots, uint32_t *rank_count)
{
    uint64_t room = 0;
    for (size_t i = 0; i < slots->count; i++) {
        room += free_slots(placer, &slots->hosts[i]);
    }
    uint64_t left = *rank_count != 0 ? *rank_count : max_size(room, 1);
    if (placer->header->rank_count + left > TRACE_MAX_RANKS) {
        return report_refusal("a job may have at most %d ranks", TRACE_MAX_RANKS);
    }
    *rank_count = (uint32_t)left;
    uint64_t excess = left > room ? left - room : 0;
    for (size_t i = 0; i < slots->count; i++) {
        uint64_t extra = excess / slots->count + (i < excess % slots->count);
        uint32_t count = (uint32_t)min_size(free_slots(placer, &slots->hosts[i]) + extra, left);
        place_ranks(placer, &slots->hosts[i].host, count);
        left -= count;
    }
    return true;
}

/* A program without --host uses the platform's hosts, or else those of the first program. */
static bool place_part(struct placer *placer, const struct options *options, size_t index,
                       const struct platform *platform)
{
    const struct job_part *part = &options->parts[index];
    struct trace_program *program = &placer->header->programs[index];
    trace_program_set_command(program, part->command.items[0], part->command.items + 1,
                              part->command.count - 1);
    program->rank_count = part->rank_count;
    struct words lists = part->hosts.count > 0 ? part->hosts : options->parts[0].hosts;
    if (part->hosts.count == 0 && platform->host_count > 0) {
        struct slots all = {platform->hosts, platform->host_count};
        return place_program(placer, &all, &program->rank_count);
    }
    struct slots slots = {0};
    if (lists.count == 0) {
        add_default_host(&slots, options->world);
    }
    bool placed =
        parse_hosts(&slots, lists, platform) && place_program(placer, &slots, &program->rank_count);
    free(slots.hosts);
    return placed;
}

bool placement_decide(struct trace_header *header, const struct options *options)
{
    header->program_count = (uint32_t)options->part_count;
    header->programs = memory_zeroed(options->part_count, sizeof(*header->programs));
    struct placer placer = {header, json_object(),
                            memory_zeroed(TRACE_MAX_RANKS, sizeof(uint32_t))};
    struct platform platform;
    bool good = platform_read(&platform, options);
    for (size_t i = 0; i < options->part_count && good; i++) {
        good = place_part(&placer, options, i, &platform);
    }
    free(platform.hosts);
    free(placer.residents);
    json_decref(placer.host_numbers);
    return good;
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
