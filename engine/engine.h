/* One rank's engine: the runtime client, the transports, the BML and the PML, started and stopped
 * in order. */
#ifndef HANGAR_ENGINE_H
#define HANGAR_ENGINE_H

#include "engine/base/shared.h"

struct engine;
struct pml;

/* In the order of MPI's thread levels. */
enum engine_threads {
    ENGINE_SINGLE,
    ENGINE_FUNNELED,
    ENGINE_SERIALIZED,
    ENGINE_MULTIPLE
};

/* Call it inside MPI_Init's gate_call_begin(). It ends the job if it cannot start. */
struct engine *engine_start(enum engine_threads threads);

/* Waits for every rank to come here, moving queued sends meanwhile, then frees everything. */
void engine_stop(struct engine *engine);

/* Tells the launcher and the other ranks. `engine` may be NULL. */
NORETURN void engine_abort(struct engine *engine, int code);

struct pml *engine_pml(const struct engine *engine);

#endif
