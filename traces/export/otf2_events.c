/* The events of an OTF2 archive. A collective also shows the messages that carried it out. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "traces/export/otf2_writer.h"
#include "traces/export/steps.h"
#include "traces/format.h"

static uint32_t number_in(struct otf2_table *table, uint64_t key, const void *example)
{
    uintptr_t number = (uintptr_t)map_get(&table->numbers, key);
    if (number == 0) {
        table->examples = (const void **)export_grow((void *)table->examples, &table->capacity,
                                                     table->count, 1, sizeof(void *));
        table->examples[table->count++] = example;
        number = table->count;
        map_put(&table->numbers, key, (void *)number);
    }
    return (uint32_t)(number - 1);
}

static bool is_blocking(enum call_kind kind)
{
    return kind == CALL_MPI_SEND || kind == CALL_MPI_SSEND || kind == CALL_MPI_RSEND ||
           kind == CALL_MPI_RECV || kind == CALL_MPI_MRECV;
}

const struct otf2_collective *otf2_collective_of(enum call_kind kind)
{
#define COLLECTIVE(name, role) \
    { \
        CALL_MPI_##name, OTF2_COLLECTIVE_OP_##name, OTF2_REGION_ROLE_##role \
    }
    static const struct otf2_collective collectives[] = {
        COLLECTIVE(BARRIER, BARRIER),
        COLLECTIVE(BCAST, COLL_ONE2ALL),
        COLLECTIVE(SCATTER, COLL_ONE2ALL),
        COLLECTIVE(SCATTERV, COLL_ONE2ALL),
        COLLECTIVE(GATHER, COLL_ALL2ONE),
        COLLECTIVE(GATHERV, COLL_ALL2ONE),
        COLLECTIVE(REDUCE, COLL_ALL2ONE),
        COLLECTIVE(ALLGATHER, COLL_ALL2ALL),
        COLLECTIVE(ALLGATHERV, COLL_ALL2ALL),
        COLLECTIVE(ALLTOALL, COLL_ALL2ALL),
        COLLECTIVE(ALLTOALLV, COLL_ALL2ALL),
        COLLECTIVE(ALLTOALLW, COLL_ALL2ALL),
        COLLECTIVE(ALLREDUCE, COLL_ALL2ALL),
        COLLECTIVE(REDUCE_SCATTER, COLL_ALL2ALL),
        COLLECTIVE(REDUCE_SCATTER_BLOCK, COLL_ALL2ALL),
        COLLECTIVE(SCAN, COLL_OTHER),
        COLLECTIVE(EXSCAN, COLL_OTHER),
    };
#undef COLLECTIVE
    for (size_t i = 0; i < ARRAY_LENGTH(collectives); i++) {
        if (collectives[i].kind == kind) {
            return &collectives[i];
        }
    }
    return NULL;
}

/* NULL unless the call is a blocking collective whose members, and root if it has one, are known.
 */
static const struct export_group *group_of(const struct export_run *run,
                                           const struct export_call *call)
{
    const struct export_group *group = call->comm != 0 ? map_get(&run->groups, call->comm) : NULL;
    const struct otf2_collective *collective = otf2_collective_of(call->kind);
    if (group == NULL || group->joined_count < group->size || collective == NULL) {
        return NULL;
    }
    bool is_rooted = collective->role == OTF2_REGION_ROLE_COLL_ONE2ALL ||
                     collective->role == OTF2_REGION_ROLE_COLL_ALL2ONE;
    return !is_rooted || (uint32_t)call->root < group->size ? group : NULL;
}

/* Definitions are numbered without gaps, so these are counted before any message's communicator. */
static void number_groups(struct otf2_writer *writer)
{
    for (size_t i = 0; i < writer->run->lane_count; i++) {
        const struct export_lane *lane = writer->run->lanes[i];
        for (size_t j = 0; j < lane->call_count; j++) {
            const struct export_group *group = group_of(writer->run, &lane->calls[j]);
            if (group != NULL) {
                number_in(&writer->groups, lane->calls[j].comm, group);
            }
        }
    }
}

/* Tags are unsigned, so a collective's messages have a communicator of their own. */
static void write_step(struct otf2_writer *writer, OTF2_EvtWriter *events,
                       const struct export_step *step, uint64_t ns)
{
    const struct timeline_message *message = step->message;
    uint32_t comm = (uint32_t)writer->groups.count +
                    number_in(&writer->comms, hash_mix(message->comm, message->tag < 0), message);
    uint32_t tag = (uint32_t)llabs(message->tag);
    uint64_t request = export_step_end(step)->posted_turn;
    bool blocking = is_blocking(export_step_end(step)->call);
    uint32_t peer = step->sends ? message->receiver.rank : message->sender.rank;
    if (blocking && step->sends && !step->awaits) {
        OTF2_EvtWriter_MpiSend(events, NULL, ns, peer, comm, tag, message->bytes);
    } else if (blocking && !step->sends && step->awaits) {
        OTF2_EvtWriter_MpiRecv(events, NULL, ns, peer, comm, tag, message->bytes);
    } else if (blocking) {
        return;
    } else if (step->sends && step->awaits) {
        OTF2_EvtWriter_MpiIsendComplete(events, NULL, ns, request);
    } else if (step->sends) {
        OTF2_EvtWriter_MpiIsend(events, NULL, ns, peer, comm, tag, message->bytes, request);
    } else if (step->awaits) {
        OTF2_EvtWriter_MpiIrecv(events, NULL, ns, peer, comm, tag, message->bytes, request);
    } else {
        OTF2_EvtWriter_MpiIrecvRequest(events, NULL, ns, request);
    }
}

/* Returns the first step of a later call. */
static const struct export_step *write_call(struct otf2_writer *writer, OTF2_EvtWriter *events,
                                            size_t lane, size_t index,
                                            const struct export_step *step)
{
    const struct export_call *call = &writer->run->lanes[lane]->calls[index];
    const struct export_group *group = group_of(writer->run, call);
    uint32_t region = number_in(&writer->regions, (uint64_t)call->site << 32 | call->kind, call);
    uint64_t ns = call->begin_ns;
    uint64_t sent = 0;
    uint64_t received = 0;
    OTF2_EvtWriter_Enter(events, NULL, ns, region);
    if (group != NULL) {
        OTF2_EvtWriter_MpiCollectiveBegin(events, NULL, ns);
    }
    for (; step->lane == lane && step->call == index; step++) {
        const struct timeline_end *end = export_step_end(step);
        ns = min_size(max_size(ns, step->awaits ? end->done_ns : end->posted_ns), call->end_ns);
        write_step(writer, events, step, ns);
        if (!step->awaits && end->call == call->kind) {
            *(step->sends ? &sent : &received) += step->message->bytes;
        }
    }
    if (group != NULL) {
        OTF2_EvtWriter_MpiCollectiveEnd(
            events, NULL, call->end_ns, otf2_collective_of(call->kind)->operation,
            number_in(&writer->groups, call->comm, group),
            call->root >= 0 ? (uint32_t)call->root : OTF2_COLLECTIVE_ROOT_NONE, sent, received);
    }
    OTF2_EvtWriter_Leave(events, NULL, call->end_ns, region);
    return step;
}

static void write_sample(struct otf2_writer *writer, OTF2_EvtWriter *events,
                         const struct timeline_series *series, size_t step)
{
    if (step >= series->count || (step > 0 && series->values[step] == series->values[step - 1])) {
        return;
    }
    uint64_t key = trace_checksum(series->name, strlen(series->name));
    writer->end_ns = max_size(writer->end_ns, step * series->step_ns);
    OTF2_EvtWriter_Metric(events, NULL, step * series->step_ns,
                          number_in(&writer->metrics, key, series), 1,
                          &(OTF2_Type){OTF2_TYPE_DOUBLE},
                          &(OTF2_MetricValue){.floating_point = series->values[step]});
}

/* `owner` is a rank, or the number of ranks for the links. Returns the first series of a later one.
 */
static size_t write_series(struct otf2_writer *writer, OTF2_EvtWriter *events, size_t owner,
                           size_t first)
{
    const struct export_run *run = writer->run;
    size_t end = first;
    while (end < run->series_count &&
           (owner == run->trace->header.rank_count ||
            (run->series[end].kind == TIMELINE_POOL && run->series[end].rank == owner))) {
        end++;
    }
    for (size_t step = 0; step < TIMELINE_MAX_STEPS; step++) {
        for (size_t i = first; i < end; i++) {
            write_sample(writer, events, &run->series[i], step);
        }
    }
    return end;
}

void otf2_write_events(struct otf2_writer *writer)
{
    const struct export_run *run = writer->run;
    struct export_step *steps = export_list_steps(run);
    const struct export_step *step = steps;
    number_groups(writer);
    OTF2_Archive_OpenEvtFiles(writer->archive);
    for (size_t location = 0, series = 0; location < writer->location_count; location++) {
        OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(writer->archive, location);
        if (events == NULL) {
            break;
        }
        if (location < run->lane_count) {
            for (size_t i = 0; i < run->lanes[location]->call_count; i++) {
                step = write_call(writer, events, location, i, step);
            }
        } else {
            series = write_series(writer, events, location - run->lane_count, series);
        }
        OTF2_EvtWriter_GetNumberOfEvents(events, &writer->event_counts[location]);
        OTF2_Archive_CloseEvtWriter(writer->archive, events);
    }
    OTF2_Archive_CloseEvtFiles(writer->archive);
    free(steps);
}
