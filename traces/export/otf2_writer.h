/* What the files of the OTF2 export share. Events are written first, and number the regions,
 * communicators and metrics as they meet them; the definitions follow.
 *
 * Locations are the lanes, then one for each rank's pools, then one for the links. */
#ifndef HANGAR_EXPORT_OTF2_WRITER_H
#define HANGAR_EXPORT_OTF2_WRITER_H

#include <otf2/otf2.h>

#include "traces/export/run.h"

/* Numbers keys from 0, and keeps the first thing that had each. */
struct otf2_table {
    struct map numbers;
    const void **examples;
    size_t count, capacity;
};

struct otf2_writer {
    const struct export_run *run;
    OTF2_Archive *archive;
    struct otf2_table regions; /* Of struct export_call. */
    struct otf2_table groups;  /* Of struct export_group: the first communicators. */
    struct otf2_table comms;   /* Of struct timeline_message: those that follow. */
    struct otf2_table metrics; /* Of struct timeline_series. */
    uint64_t *event_counts;    /* Of each location. */
    size_t location_count;
    uint64_t end_ns;
};

/* What OTF2 calls a blocking collective. */
struct otf2_collective {
    enum call_kind kind;
    OTF2_CollectiveOp operation;
    OTF2_RegionRole role;
};

/* NULL for any other call. */
const struct otf2_collective *otf2_collective_of(enum call_kind kind);

/* The library reports a failure to its error callback. */
void otf2_write_events(struct otf2_writer *writer);
void otf2_write_definitions(const struct otf2_writer *writer);

#endif
