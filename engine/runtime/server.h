/* The launcher's end of the runtime: it keeps the modex, runs fences, and tells the ranks when one
 * of them aborts or dies. It runs on the caller's event loop, in every world. */
#ifndef HANGAR_RUNTIME_SERVER_H
#define HANGAR_RUNTIME_SERVER_H

#include "engine/base/job.h"

struct event_base;
struct runtime_server;

/* Listens on job->server_address and fills in job->server_port. NULL on failure. */
struct runtime_server *runtime_server_start(struct event_base *events, struct job *job,
                                            struct hangar_error *error);
void runtime_server_stop(struct runtime_server *server);

#endif
