/* The connection between the head and one relay, and what they say over it.
 *
 * The head sends BOARD, the BYTES of what it has laid out, and START. From then on it asks, with
 * POLL, then INSPECT, then STOP, and each is answered by what has changed and one REPORT. Only
 * OUTPUT and a REFUSAL come unasked. Either end takes the loss of the connection for the loss of
 * the other node. Both are the same build, so structures cross as they are. */
#ifndef HANGAR_CLI_CLUSTER_TIE_H
#define HANGAR_CLI_CLUSTER_TIE_H

#include <event2/event.h>
#include <stdbool.h>

enum tie_kind {
    /* Either way. The comments give the subject; then the payload. */
    TIE_BYTES, /* A board_ref; what belongs there. */
    TIE_WORDS, /* ; changes, as mirror.c writes them. */
    /* To a relay. */
    TIE_BOARD, /* The relay's host; the head's struct board. */
    TIE_START,
    TIE_POLL,
    TIE_KILL, /* A rank. */
    TIE_INSPECT,
    TIE_STOP,
    /* To the head. */
    TIE_STDOUT, /* A rank; what it printed. */
    TIE_STDERR,
    TIE_EXIT,    /* A rank; its wait status. */
    TIE_DUES,    /* ; what this node adds to each rank's messages_due. */
    TIE_REFUSAL, /* ; why the job cannot run. */
    TIE_REPORT,  /* ; a struct tie_report. */
};

struct tie_report {
    uint32_t failures; /* Of the node's ranks so far. */
    int32_t interrupt_signal;
};

struct tie_message {
    enum tie_kind kind;
    uint64_t subject;
    const void *payload; /* Not aligned. */
    size_t bytes;
};

/* Set the callbacks and the context, and zero the rest. */
struct tie {
    /* False for a message that makes no sense, which loses the tie. */
    bool (*on_message)(void *context, const struct tie_message *message);
    void (*on_lost)(void *context, const char *why); /* Once, and never from tie_send(). */
    void *context;

    bool open;
    int fd;
    struct evbuffer *input, *output;
    struct event *readable, *writable, *check;
};

/* Takes the descriptor. */
void tie_open(struct tie *tie, struct event_base *events, int fd);

/* Queues a copy for the event loop to send. Does nothing once the tie is closed. */
void tie_send(struct tie *tie, enum tie_kind kind, uint64_t subject, const void *payload,
              size_t bytes);

/* Sends what can go at once. */
void tie_push(struct tie *tie);

/* Blocks until what is queued has been sent, or never can be. Only one end may do this. */
void tie_flush(struct tie *tie);

/* Closes it, and calls on_lost. Like tie_close(), it does nothing to a closed tie. */
void tie_lose(struct tie *tie, const char *why);
void tie_close(struct tie *tie);

#endif
