/* The thread that serves connections, so that they are made while a rank computes. Their steps are
 * the wire's; what passes the gate here is the end of one. */
#ifndef HANGAR_OPENIB_EVENT_THREAD_H
#define HANGAR_OPENIB_EVENT_THREAD_H

#include "transports/openib/wire.h"

struct openib_event_thread;

struct openib_event_thread *openib_event_thread_create(struct hangar_error *error);
struct reactor *openib_event_thread_reactor(struct openib_event_thread *thread);
void openib_event_thread_start(struct openib_event_thread *thread);

/* Nothing polls the reactor after this. */
void openib_event_thread_stop(struct openib_event_thread *thread);
void openib_event_thread_destroy(struct openib_event_thread *thread);

/* Keeps a record of an rdmacm connection that this side initiated. */
void openib_event_thread_add_client(struct openib_event_thread *thread, int32_t peer,
                                    struct openib_connection *connection, uint32_t id_count);

/* If there is such a record, has the thread disconnect its ids, and waits for that. */
void openib_event_thread_finalize(struct openib_event_thread *thread, int32_t peer);

#endif
