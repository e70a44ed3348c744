/* What the files of the ledger share. */
#ifndef HANGAR_MEASURE_ACCOUNTS_H
#define HANGAR_MEASURE_ACCOUNTS_H

#include "engine/base/map.h"
#include "replay/measure/coverage.h"
#include "replay/measure/ledger.h"
#include "replay/measure/series.h"

enum delay {
    DELAY_CONNECTION,
    DELAY_CREDIT,
    DELAY_POOL,
    DELAY_COUNT
};

struct thread_account {
    struct timeline_call call; /* The latest. */
    uint64_t call_count;
    bool in_call;
};

/* One rank. Its MPI clock runs while any of its threads is in an MPI call. */
struct account {
    uint64_t begin_ns, end_ns; /* Of its first call; of its exit, or 0 until then. */
    uint32_t threads_in_mpi;
    uint64_t mpi_ns, updated_ns;
    struct coverage transfers; /* On the MPI clock. */
    int64_t held_back[DELAY_COUNT];
    uint64_t delayed_ns[DELAY_COUNT]; /* On the MPI clock too. */

    uint64_t messages, bytes; /* Sent. */
    uint64_t turn_count;      /* See struct timeline_end. */
    uint32_t connections, most_connections;
    int64_t peaks[USAGE_KIND_COUNT];

    struct map threads, peers, pools;
    struct map operations; /* Unfinished, by request. */
    struct map unmatched;  /* Messages to this rank. */
};

struct link_account {
    const char *name;
    double bytes_per_ns;
    uint64_t bytes;
    struct series *series; /* NULL unless the sink wants it. */
};

struct passage {
    struct series *series;
    uint64_t began_ns, left_ns, bytes;
};

struct algorithm_account {
    const char *operation;
    int32_t number;
    uint64_t calls;
};

struct ledger {
    const struct board *board;
    struct meter *meter;
    struct timeline_sink sink;
    uint64_t now_ns;     /* Of the latest event. */
    uint64_t end_ns;     /* Of the latest event of a rank. */
    uint64_t horizon_ns; /* The latest time that any series has. */
    struct account *accounts;
    struct link_account *links;
    size_t link_count;
    struct passage *late; /* Traffic since `end_ns`, which no series has yet. */
    size_t late_count;
    struct algorithm_account *algorithms;
    size_t algorithm_count;
    struct {
        uint64_t count, ns;
    } calls[CALL_KIND_COUNT];
};

/* ---- ledger.c ---- */

/* Brings a rank's clocks up to the ledger's time. */
struct account *ledger_account(struct ledger *ledger, uint32_t rank);
struct thread_account *ledger_thread(struct account *account, uint32_t thread);

/* The record under a key, made zeroed if there is none. */
void *ledger_entry(struct map *map, uint64_t key, size_t bytes);

/* Frees the records too. */
void ledger_free_entries(struct map *map);

/* ---- messages.c ---- */

void messages_on_posted(struct ledger *ledger, const struct meter_event *event);
void messages_on_matched(struct ledger *ledger, const struct meter_event *event);
void messages_on_done(struct ledger *ledger, const struct meter_event *event);
void messages_on_released(struct ledger *ledger, const struct meter_event *event);

/* Gives the sink those that are unfinished, and frees them. */
void messages_finish(struct ledger *ledger);

/* ---- resources.c ---- */

/* Takes any event that is about neither a call nor a message. */
void resources_on_event(struct ledger *ledger, const struct meter_event *event);

/* A hung job is watched, and then stopped, long after its last call. That traffic would make every
 * step coarse, so it joins the series only if a rank does something later. */
void resources_admit_late(struct ledger *ledger);

/* Gives the sink each series, and frees all that resources_on_event() made. */
void resources_finish(struct ledger *ledger);

/* ---- totals.c ---- */

json_t *totals_to_json(const struct ledger *ledger);

#endif
