/* The launcher's end of the runtime: it keeps the modex, runs fences, and tells the ranks when one
 * of them aborts or dies. It runs on the caller's event loop, in every world. */
#ifndef HANGAR_RUNTIME_SERVER_H
#define HANGAR_RUNTIME_SERVER_H

#include "engine/base/board.h"

struct event_base;
struct runtime_server;

/* Listens on the job's server_address and fills in its server_port. NULL on failure. */
struct runtime_server *runtime_server_start(struct event_base *events, struct board *board,
                                            struct hangar_error *error);
void runtime_server_stop(struct runtime_server *server);

#endif
