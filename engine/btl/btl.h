/* A byte transfer layer: one way of moving bytes to peers. The engine sees a transport only through
 * this. Every operation may be called from any thread, with the PML's lock held; none calls back.
 * Callbacks come later, from progress, with no lock held. */
#ifndef HANGAR_BTL_BTL_H
#define HANGAR_BTL_BTL_H

#include <sys/uio.h>

#include "engine/base/inbox.h"
#include "engine/base/world.h"

struct btl;
struct reactor;
struct runtime;

/* The bits of btl_<name>_flags. */
enum btl_capability {
    BTL_SEND = 1,
    BTL_PUT = 2,
    BTL_GET = 4,
    BTL_INPLACE = 8
};

/* A transport's own endpoint starts with this. */
struct btl_endpoint {
    struct btl *btl;
    int32_t peer;
    struct board_link *link;
};

/* A descriptor: one send. The receiver gets `data` and then `tail` as one piece. */
struct btl_frag {
    struct btl_endpoint *endpoint;
    void *data; /* The transport's memory, for the caller to fill. */
    size_t data_bytes;
    const void *tail; /* The caller's memory, sent in place. Only with BTL_INPLACE. */
    size_t tail_bytes;
    /* May be NULL. The transport has taken the descriptor back by then. */
    void (*on_complete)(void *context, size_t context_bytes);
    void *context;
    size_t context_bytes;
};

/* What a peer needs in order to reach registered memory. It travels in PML headers. */
struct btl_window {
    uint64_t address, key;
};

struct btl_registration {
    struct btl_window window;
};

/* One put or get. The caller owns it. */
struct btl_transfer {
    void *local;
    size_t bytes;
    struct btl_registration *registration; /* Covers `local`. */
    struct btl_window remote;
    void (*on_complete)(struct btl_transfer *transfer, enum hangar_status status);
};

struct btl_ops {
    /* Finds or makes the endpoint, without connecting. HANGAR_ERR_UNREACHABLE if this transport
     * does not lead there. May wait for the modex, and give HANGAR_AGAIN if that fails. */
    enum hangar_status (*add_peer)(struct btl *btl, int32_t peer, struct btl_endpoint **endpoint);

    /* A descriptor with `data_bytes` of room, at most the larger of eager_limit and max_send_size.
     * NULL is a shortage, which ends with some later completion or arrival. */
    struct btl_frag *(*alloc)(struct btl_endpoint *endpoint, size_t data_bytes);

    /* Takes the descriptor either way. Sends to one endpoint arrive in order, unless the
     * transport `reorders`: then those of one size do. Striped over several links, a send may
     * overtake fewer than 16,384 others of any size.
     * HANGAR_OK:      it has left, and no callback follows.
     * HANGAR_PENDING: `tail` is in use until the callback. */
    enum hangar_status (*send)(struct btl_frag *frag, uint8_t tag);

    /* Optional, with BTL_PUT or BTL_GET. Registration may fail, with NULL. */
    struct btl_registration *(*register_memory)(struct btl *btl, void *base, size_t bytes);
    void (*deregister_memory)(struct btl *btl, struct btl_registration *registration);

    /* HANGAR_OK and HANGAR_PENDING as for send; HANGAR_AGAIN is a shortage. Once a put is complete,
     * its bytes are in place before any later send arrives. */
    enum hangar_status (*put)(struct btl_endpoint *endpoint, struct btl_transfer *transfer);
    enum hangar_status (*get)(struct btl_endpoint *endpoint, struct btl_transfer *transfer);

    /* Runs after the last fence, when nothing polls any more. */
    void (*close)(struct btl *btl);

    /* Optional. Called inside on_receive, `hold` keeps its `data` lent, and the transport's buffer
     * taken, until `release`. */
    void *(*hold)(const void *data);
    void (*release)(struct btl *btl, void *held);
};

/* Messages with no descriptor and no event; `send` is ob1's sendi. `parts` are a header and a
 * payload. Each does nothing if it returns false. They leave no log, so they are only for a job
 * that the gate only watches and that is not `concurrent`. */
struct btl_direct_ops {
    /* Succeeds only where alloc and send would have given HANGAR_OK. */
    bool (*send)(struct btl_endpoint *endpoint, uint8_t tag, const struct iovec parts[2]);

    /* Waits a moment for the transport's next arrival. Takes it if it comes from this endpoint with
     * just this tag and header, and its payload fits; the payload's length is then set. */
    bool (*receive)(struct btl_endpoint *endpoint, uint8_t tag, struct iovec parts[2]);
};

/* Where a transport delivers. The PML fills it in before any progress is made. */
struct btl_receiver {
    /* `data` is only lent, and has no particular alignment. */
    void (*on_receive)(struct btl_receiver *receiver, struct btl_endpoint *from, uint8_t tag,
                       const void *data, size_t bytes);
    /* Descriptors may have come back, so that work which met a shortage can be tried again. */
    void (*on_room)(struct btl_receiver *receiver);
};

/* What the engine lends to every transport. */
struct btl_context {
    struct world_place place;
    const struct params *params;
    bool concurrent; /* Several threads may be in the engine at once. */
    struct runtime *runtime;
    struct reactor *reactor;
    struct inbox *inbox;
    struct btl_receiver *receiver;
};

/* A transport's own module starts with this. */
struct btl {
    const char *name;
    const struct btl_ops *ops;
    const struct btl_direct_ops *direct; /* May be NULL. */
    const struct btl_context *context;
    struct btl_limits limits; /* `flags` has only what it can really do. */
    size_t get_limit_bytes;
    bool reorders;        /* A send may overtake an earlier one of another size. */
    bool pins_memory;     /* Its registrations are a stock that can run out. */
    bool closes_together; /* No rank may close it while another still makes progress. */
    const struct device_params *device; /* NULL if device memory only goes by plain copies. */
    const char *disabled;               /* Why it reaches no peer at all, or NULL. */
    size_t index;                       /* Among the open transports; the BML sets it. */
};

struct btl_component {
    const char *name;
    /* Publishes its addresses with runtime_put(). */
    enum hangar_status (*open)(const struct btl_context *context, struct btl **btl,
                               struct hangar_error *error);
};

/* The transports of this build, NULL-terminated. */
extern const struct btl_component *const btl_components[];

/* What add_peer makes of the status of looking up a peer's address. */
static inline enum hangar_status btl_lookup_status(enum hangar_status status)
{
    return status == HANGAR_ERR_NOT_FOUND || status == HANGAR_ERR_PROTOCOL ? HANGAR_ERR_UNREACHABLE
                                                                           : status;
}

/* Also publishes the endpoint's link on the board. */
void btl_endpoint_init(struct btl_endpoint *endpoint, struct btl *btl, int32_t peer);

/* Tells a user how the connection stands. */
__attribute__((format(printf, 2, 3))) void btl_endpoint_describe(struct btl_endpoint *endpoint,
                                                                 const char *format, ...);

#endif
