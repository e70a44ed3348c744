/* The events of an OTF2 archive. A collective shows as the messages that carried it out. */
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

/* Tags are unsigned, so a collective's messages have a communicator of their own. */
static void write_step(struct otf2_writer *writer, OTF2_EvtWriter *events,
                       const struct export_step *step, uint64_t ns)
{
    const struct timeline_message *message = step->message;
    uint32_t comm = number_in(&writer->comms, hash_mix(message->comm, message->tag < 0), message);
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

/* Returns the first step of a later lane. */
static const struct export_step *write_lane(struct otf2_writer *writer, OTF2_EvtWriter *events,
                                            size_t index, const struct export_step *step)
{
    const struct export_lane *lane = writer->run->lanes[index];
    for (size_t i = 0; i < lane->call_count; i++) {
        const struct export_call *call = &lane->calls[i];
        uint32_t region =
            number_in(&writer->regions, (uint64_t)call->site << 32 | call->kind, call);
        uint64_t ns = call->begin_ns;
        OTF2_EvtWriter_Enter(events, NULL, ns, region);
        for (; step->lane == index && step->call == i; step++) {
            const struct timeline_end *end = export_step_end(step);
            ns = min_size(max_size(ns, step->awaits ? end->done_ns : end->posted_ns), call->end_ns);
            write_step(writer, events, step, ns);
        }
        OTF2_EvtWriter_Leave(events, NULL, call->end_ns, region);
    }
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
    OTF2_Archive_OpenEvtFiles(writer->archive);
    for (size_t location = 0, series = 0; location < writer->location_count; location++) {
        OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(writer->archive, location);
        if (events == NULL) {
            break;
        }
        if (location < run->lane_count) {
            step = write_lane(writer, events, location, step);
        } else {
            series = write_series(writer, events, location - run->lane_count, series);
        }
        OTF2_EvtWriter_GetNumberOfEvents(events, &writer->event_counts[location]);
        OTF2_Archive_CloseEvtWriter(writer->archive, events);
    }
    OTF2_Archive_CloseEvtFiles(writer->archive);
    free(steps);
}
