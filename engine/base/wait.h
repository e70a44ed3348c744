/* What a thread says it is waiting for, in terms that the watcher and a user both understand. */
#ifndef HANGAR_BASE_WAIT_H
#define HANGAR_BASE_WAIT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    WAIT_MAX_OPERATIONS = 8,
    WAIT_TEXT_BYTES = 120,
    WAIT_ANY = -1,
    WAIT_NOBODY = -1
};

enum wait_kind {
    WAIT_NONE,       /* Running, or in a call that we do not see. */
    WAIT_IDLE,       /* A service thread with nothing to do. */
    WAIT_SLEEP,      /* Ends by itself: a sleep, or any wait with a timeout. */
    WAIT_OPERATIONS, /* `operations`. */
    WAIT_FENCE,      /* Until every rank's board_rank.fences reaches `fence`. */
    WAIT_MODEX,      /* Until rank `peer` publishes the key in `text`. */
    WAIT_POOL,       /* Until an item returns to the pool named in `text`. */
    WAIT_LOCK,       /* Held by thread `thread` since `held_since_site`; named in `text`. */
    WAIT_SIGNAL,     /* Condition, semaphore or barrier in `text`: on any other thread here. */
    WAIT_JOIN,       /* Until thread `thread` ends. */
    WAIT_SYSTEM,     /* A simulated system call, described in `text`. */
    WAIT_RECORDED,   /* A replay waits for what its trace says comes next, described in `text`. */
    WAIT_LOG_END,    /* The thread's log is used up; it waits for the gate to open. */
    WAIT_RAN_OUT,    /* A replay without the program has no more calls for this thread. */
    WAIT_STOPPED,    /* The rank or the job has failed; the thread waits to be killed. */
};

enum wait_direction {
    WAIT_SEND,
    WAIT_SYNCHRONOUS_SEND,
    WAIT_RECEIVE,
    WAIT_PROBE
};

/* How far the protocol has come. */
enum wait_step {
    STEP_UNMATCHED,      /* A receive or probe that no message fits. */
    STEP_NO_DESCRIPTOR,  /* Queued until the transport or a pool has room. */
    STEP_IN_TRANSPORT,   /* The transport has the first fragment and has not sent it yet. */
    STEP_AWAITING_MATCH, /* The rendezvous header is out; the peer has not posted a receive. */
    STEP_SENDING_DATA,   /* Matched. */
    STEP_RECEIVING_DATA, /* Matched. */
};

struct wait_operation {
    uint8_t direction; /* enum wait_direction */
    uint8_t step;      /* enum wait_step */
    bool background;   /* Of a non-blocking collective, which a stuck member still moves along. */
    bool device_limit; /* `eager_bytes` is the transport's lower limit for device memory. */
    uint16_t call;     /* The call that started it, and where. */
    uint32_t site;
    int32_t peer;      /* In MPI_COMM_WORLD, or WAIT_ANY. */
    int32_t comm_peer; /* In the communicator, or WAIT_ANY. */
    int32_t tag;       /* WAIT_ANY, or below it for the messages of a collective. */
    uint64_t comm;     /* A board_ref to the board_comm. */
    uint64_t bytes;
    uint64_t eager_bytes; /* Of a send: the largest that would have needed no receive. */
    char transport[8];    /* The BTL, where one is chosen. */
};

struct wait {
    enum wait_kind kind;
    bool progresses; /* The thread hands up what arrives while it waits. */
    bool polling;    /* Not blocked: this is what its latest failed test or probe asked for. */
    bool any;        /* One operation is enough; otherwise it needs all of them. */
    bool on_wire;    /* What the trace has next is an event, and not another thread's step. */
    int32_t peer;
    int32_t thread; /* WAIT_NOBODY if unknown, as for the readers of a read-write lock. */
    uint32_t held_since_site;
    uint32_t taken_site, wanted_site; /* Of a lock of the engine: its own code, on either side. */
    uint32_t fence;
    uint32_t operation_count; /* May exceed the number that are listed. */
    char text[WAIT_TEXT_BYTES];
    struct wait_operation operations[WAIT_MAX_OPERATIONS];
};

#endif
