/* What a measured simulation tells its launcher: events, through one ring on the board. All ranks
 * share one real thread, so the ring has one writer and its events are in order of time. */
#ifndef HANGAR_MEASURE_EVENTS_H
#define HANGAR_MEASURE_EVENTS_H

#include "engine/base/board.h"
#include "engine/base/meter.h"
#include "engine/base/usage.h"

enum {
    METER_RING_EVENTS = 1 << 16
};

enum meter_event_kind {
    METER_CALL_BEGIN,     /* call */
    METER_CALL_END,       /* nothing */
    METER_JOINED,         /* member */
    METER_COLLECTIVE,     /* collective */
    METER_SEND_POSTED,    /* message */
    METER_RECEIVE_POSTED, /* message.request, message.call */
    METER_MATCHED,        /* message, less its call */
    METER_REQUEST_DONE,   /* message.request */
    METER_RELEASED,       /* message.request */
    METER_HELD_BACK,      /* held */
    METER_CONNECTION,     /* connection */
    METER_USAGE,          /* usage: a new peak */
    METER_POOL,           /* pool */
    METER_ALGORITHM,      /* algorithm */
    METER_LINK,           /* link; links are numbered from 0 as they appear. No rank. */
    METER_TRAFFIC,        /* traffic. No rank. */
};

struct meter_event {
    uint64_t time_ns;
    enum meter_event_kind kind;
    uint32_t rank, thread;
    union {
        struct {
            enum call_kind kind;
            uint32_t site;
        } call;
        struct {
            uint64_t comm;
            uint32_t size, rank;
        } member;
        struct {
            uint64_t comm;
            int32_t root;
        } collective;
        struct {
            uint64_t request, comm, bytes;
            int32_t peer, tag;
            uint32_t comm_size;
            uint16_t context, sequence, call;
            bool synchronous;
        } message;
        struct {
            enum meter_shortage shortage;
            int32_t peer, change;
        } held;
        struct {
            enum connection_state state;
            int32_t peer, link;
        } connection;
        struct {
            enum usage_kind kind;
            int64_t amount;
        } usage;
        struct {
            board_ref name;
            int64_t out, limit;
            uint32_t number; /* Within its rank. */
        } pool;
        struct {
            board_ref operation;
            int32_t number;
        } algorithm;
        struct {
            board_ref name;
            double bytes_per_ns;
        } link;
        struct {
            uint64_t link, bytes, began_ns, left_ns;
        } traffic;
    };
};

/* Where the time between a program's calls comes from. Its sleeps always count. */
enum meter_compute {
    COMPUTE_NONE,
    COMPUTE_FROM_TRACE,
    COMPUTE_MEASURED, /* The processor time that it really takes. */
};

struct meter_settings {
    enum meter_compute compute;
    double compute_scale;
    bool follows_matches; /* See follow.c. */
};

/* At job.meter. */
struct meter {
    struct meter_settings settings;
    bool wants_pools;
    int64_t processor_ns; /* With COMPUTE_MEASURED: at the latest call or return of any rank. */
    ATOMIC(uint64_t) written;
    struct meter_event ring[METER_RING_EVENTS];
    ATOMIC(uint64_t) drained;
};

#endif
