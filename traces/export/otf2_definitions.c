/* The definitions of an OTF2 archive. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "traces/export/otf2_writer.h"

enum {
    EMPTY_STRING = 0,
    ROOT_NODE = 0, /* The hosts follow. */
    LOCATIONS_GROUP = 0,
    WORLD_GROUP = 1,
    FIRST_COLLECTIVE_GROUP = 2,
};

struct definer {
    const struct otf2_writer *writer;
    const struct export_run *run;
    OTF2_GlobalDefWriter *out;
    OTF2_StringRef string_count;
};

__attribute__((format(printf, 2, 3))) static OTF2_StringRef string(struct definer *definer,
                                                                   const char *format, ...)
{
    char text[2 * EXPORT_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    OTF2_GlobalDefWriter_WriteString(definer->out, definer->string_count, text);
    return definer->string_count++;
}

static void define_processes(struct definer *definer)
{
    const struct trace_header *header = &definer->run->trace->header;
    OTF2_StringRef machine = string(definer, "machine");
    OTF2_StringRef node = string(definer, "node");
    OTF2_GlobalDefWriter_WriteSystemTreeNode(definer->out, ROOT_NODE, string(definer, "simulation"),
                                             machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t i = 0; i < header->host_count; i++) {
        OTF2_GlobalDefWriter_WriteSystemTreeNode(
            definer->out, i + 1, string(definer, "%s", header->hosts[i].name), node, ROOT_NODE);
    }
    for (uint32_t rank = 0; rank < header->rank_count; rank++) {
        OTF2_GlobalDefWriter_WriteLocationGroup(
            definer->out, rank, string(definer, "MPI Rank %u", rank),
            OTF2_LOCATION_GROUP_TYPE_PROCESS, header->placement[rank] + 1,
            OTF2_UNDEFINED_LOCATION_GROUP);
    }
}

/* Every location needs a process, so the links are given rank 0. */
static void define_locations(struct definer *definer)
{
    const struct export_run *run = definer->run;
    const uint64_t *counts = definer->writer->event_counts;
    for (size_t i = 0; i < run->lane_count; i++) {
        OTF2_GlobalDefWriter_WriteLocation(
            definer->out, i, string(definer, "thread %u", run->lanes[i]->thread),
            OTF2_LOCATION_TYPE_CPU_THREAD, counts[i], run->lanes[i]->rank);
    }
    for (uint32_t owner = 0; owner <= run->trace->header.rank_count; owner++) {
        bool links = owner == run->trace->header.rank_count;
        OTF2_GlobalDefWriter_WriteLocation(
            definer->out, run->lane_count + owner, string(definer, links ? "links" : "pools"),
            OTF2_LOCATION_TYPE_METRIC, counts[run->lane_count + owner], links ? 0 : owner);
    }
}

/* A region is a call at one place, which is its description. */
static void define_region(struct definer *definer, uint32_t region, const struct export_call *call)
{
    char place[EXPORT_TEXT_BYTES];
    export_site_format(definer->run, call->site, place);
    OTF2_StringRef name = string(definer, "%s", export_call_name(call->kind));
    OTF2_Paradigm paradigm = call->kind >= CALL_FIRST_MPI ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER;
    const struct otf2_collective *collective = otf2_collective_of(call->kind);
    OTF2_RegionRole role = collective != NULL ? collective->role : OTF2_REGION_ROLE_FUNCTION;
    OTF2_GlobalDefWriter_WriteRegion(definer->out, region, name, name, string(definer, "%s", place),
                                     role, paradigm, OTF2_REGION_FLAG_NONE, EMPTY_STRING, 0, 0);
}

/* A rank that never made a call is stood for by the location of its pools. */
static void define_groups(struct definer *definer)
{
    const struct export_run *run = definer->run;
    uint32_t count = run->trace->header.rank_count;
    uint64_t *locations = memory_zeroed(count, sizeof(uint64_t));
    uint64_t *ranks = memory_zeroed(count, sizeof(uint64_t));
    for (uint32_t rank = 0; rank < count; rank++) {
        size_t lane = export_lane_index(run, rank, 0);
        bool started = lane < run->lane_count && run->lanes[lane]->rank == rank;
        locations[rank] = started ? lane : run->lane_count + rank;
        ranks[rank] = rank;
    }
    OTF2_GlobalDefWriter_WriteGroup(definer->out, LOCATIONS_GROUP, EMPTY_STRING,
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, count, locations);
    OTF2_GlobalDefWriter_WriteGroup(definer->out, WORLD_GROUP, EMPTY_STRING,
                                    OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, count, ranks);
    free(locations);
    free(ranks);
}

static void define_collective_comm(struct definer *definer, uint32_t comm,
                                   const struct export_group *group)
{
    OTF2_StringRef name = string(definer, "%u ranks, from %" PRIu64, group->size, group->ranks[0]);
    OTF2_GlobalDefWriter_WriteGroup(definer->out, FIRST_COLLECTIVE_GROUP + comm, EMPTY_STRING,
                                    OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, group->size, group->ranks);
    OTF2_GlobalDefWriter_WriteComm(definer->out, comm, name, FIRST_COLLECTIVE_GROUP + comm,
                                   OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

/* Each has the world's group, since messages name ranks of the world. */
static void define_comm(struct definer *definer, uint32_t comm,
                        const struct timeline_message *message)
{
    OTF2_StringRef name =
        string(definer, "%scontext %u, of %u ranks", message->tag < 0 ? "collectives of " : "",
               message->context, message->comm_size);
    OTF2_GlobalDefWriter_WriteComm(definer->out, comm, name, WORLD_GROUP, OTF2_UNDEFINED_COMM,
                                   OTF2_COMM_FLAG_NONE);
}

static void define_metric(struct definer *definer, uint32_t metric,
                          const struct timeline_series *series)
{
    OTF2_StringRef name = string(definer, "%s", series->name);
    OTF2_StringRef unit = string(definer, series->kind == TIMELINE_POOL ? "items" : "share");
    OTF2_GlobalDefWriter_WriteMetricMember(definer->out, metric, name, EMPTY_STRING,
                                           OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_NEXT,
                                           OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, unit);
    OTF2_GlobalDefWriter_WriteMetricClass(definer->out, metric, 1, &metric,
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_ABSTRACT);
}

/* Readers expect a file of them for each location, though we have none. */
static void write_local_definitions(const struct otf2_writer *writer)
{
    OTF2_Archive_OpenDefFiles(writer->archive);
    for (size_t location = 0; location < writer->location_count; location++) {
        OTF2_Archive_CloseDefWriter(writer->archive,
                                    OTF2_Archive_GetDefWriter(writer->archive, location));
    }
    OTF2_Archive_CloseDefFiles(writer->archive);
}

void otf2_write_definitions(const struct otf2_writer *writer)
{
    write_local_definitions(writer);
    struct definer definer = {writer, writer->run, OTF2_Archive_GetGlobalDefWriter(writer->archive),
                              EMPTY_STRING};
    if (definer.out == NULL) {
        return;
    }
    OTF2_GlobalDefWriter_WriteClockProperties(definer.out, 1000000000, 0, writer->end_ns + 1,
                                              OTF2_UNDEFINED_TIMESTAMP);
    string(&definer, "%s", "");
    OTF2_GlobalDefWriter_WriteParadigm(definer.out, OTF2_PARADIGM_MPI, string(&definer, "MPI"),
                                       OTF2_PARADIGM_CLASS_PROCESS);
    define_processes(&definer);
    define_locations(&definer);
    define_groups(&definer);
    for (uint32_t i = 0; i < writer->regions.count; i++) {
        define_region(&definer, i, writer->regions.examples[i]);
    }
    for (uint32_t i = 0; i < writer->groups.count; i++) {
        define_collective_comm(&definer, i, writer->groups.examples[i]);
    }
    for (uint32_t i = 0; i < writer->comms.count; i++) {
        define_comm(&definer, (uint32_t)writer->groups.count + i, writer->comms.examples[i]);
    }
    for (uint32_t i = 0; i < writer->metrics.count; i++) {
        define_metric(&definer, i, writer->metrics.examples[i]);
    }
}
