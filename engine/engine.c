#include "engine/engine.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/defect.h"
#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/base/usage.h"
#include "engine/base/verbose.h"
#include "engine/pml/instance.h"
#include "engine/runtime/client.h"
#include "engine/runtime/reactor.h"

/* Communicators never get this one; it carries the messages of mpi_preconnect_all. */
enum {
    PRECONNECT_CONTEXT = UINT16_MAX
};

struct engine {
    struct btl_context context;
    struct board_rank *record;
    struct reactor reactor;
    struct bml bml;
    struct pml *pml;
};

static void check(enum hangar_status status, const struct hangar_error *error)
{
    if (status != HANGAR_OK) {
        gate_fail(FAILURE_ENGINE, EXIT_FAILURE, "%s", error->text);
    }
}

/* A fence fails only when another rank has ended the job, and the launcher reports that one. */
static void fence(const struct engine *engine, struct inbox *inbox, const char *call)
{
    if (engine->context.runtime == NULL) {
        return;
    }
    verbose_log(VERBOSE_RUNTIME, VERBOSE_EVENTS, "entering the fence of %s", call);
    if (runtime_fence(engine->context.runtime, inbox) != HANGAR_OK) {
        gate_stop();
    }
    verbose_log(VERBOSE_RUNTIME, VERBOSE_EVENTS, "every rank has entered the fence of %s", call);
}

static void exchange_addresses(const struct engine *engine)
{
    const struct btl_context *context = &engine->context;
    if (context->runtime == NULL) {
        return;
    }
    runtime_commit(context->runtime);
    verbose_log(VERBOSE_RUNTIME, VERBOSE_CHOICES, "published this rank's addresses; %s",
                context->params->async_modex ? "MPI_Init will not wait for the others'"
                                             : "MPI_Init waits for the others'");
    if (!context->params->async_modex) {
        fence(engine, NULL, "MPI_Init");
    } else if (context->params->collect_data) {
        runtime_fence_async(context->runtime, NULL, NULL);
    }
}

static void preconnect(struct pml *pml, int32_t rank, int32_t size)
{
    struct pml_comm *comm = pml_comm_open(pml, PRECONNECT_CONTEXT, rank, size, NULL, "MPI_Init");
    for (int32_t distance = 1; distance <= size / 2; distance++) {
        struct pml_request *requests[] = {
            pml_irecv(&(struct pml_message){.comm = comm, .peer = (rank - distance + size) % size}),
            pml_isend(&(struct pml_message){.comm = comm, .peer = (rank + distance) % size},
                      PML_STANDARD),
        };
        pml_wait_all(requests, ARRAY_LENGTH(requests));
        pml_request_release(requests[0], NULL);
        pml_request_release(requests[1], NULL);
    }
    pml_comm_close(comm);
}

static void set_up_peers(struct engine *engine)
{
    const struct btl_context *context = &engine->context;
    int32_t size = (int32_t)context->place.board->job.rank_count;
    for (int32_t rank = 0; rank < size && size < context->params->add_procs_cutoff; rank++) {
        pml_add_peer(engine->pml, rank);
    }
    if (context->params->preconnect_all) {
        preconnect(engine->pml, (int32_t)context->place.rank, size);
    }
}

static void log_given(enum verbose_topic topic, const struct params *params, const char *prefix)
{
    const struct param *param = NULL;
    for (size_t i = 0; verbose_wants(topic, VERBOSE_CHOICES) && (param = param_at(i)) != NULL;
         i++) {
        if (strncmp(param->name, prefix, strlen(prefix)) == 0 &&
            params_given(params, param->name)) {
            char text[PARAM_TEXT_BYTES];
            params_format(params, param, text);
            verbose_log(topic, VERBOSE_CHOICES, "%s is %s", param->name, text);
        }
    }
}

static void log_selection(const struct params *params, enum engine_threads threads)
{
    verbose_log(VERBOSE_PML, VERBOSE_CHOICES, "selected ob1, for %s",
                threads == ENGINE_MULTIPLE ? "concurrent threads" : "one thread at a time");
    log_given(VERBOSE_PML, params, "pml_ob1_");
    verbose_log(VERBOSE_COLL, VERBOSE_CHOICES, "selected tuned, with %s",
                params->coll.use_dynamic_rules
                    ? "the algorithms that parameters force"
                    : "its fixed rules; forcing an algorithm needs coll_tuned_use_dynamic_rules");
    log_given(VERBOSE_COLL, params, "coll_tuned_");
}

struct engine *engine_start(enum engine_threads threads)
{
    const struct world_place *place = gate_place();
    const struct job *job = &place->board->job;
    struct hangar_error error;
    if (job->params.memory.accounting) {
        usage_start();
    }
    struct engine *engine = memory_zeroed(1, sizeof(*engine));
    engine->record = board_rank(place->board, place->rank);
    engine->record->init_thread = gate_thread_record()->id;
    engine->record->any_thread = threads >= ENGINE_SERIALIZED;
    engine->record->concurrent = threads == ENGINE_MULTIPLE;
    engine->record->phase = PHASE_INITIALIZED;
    log_selection(&job->params, threads);

    struct btl_context *context = &engine->context;
    *context = (struct btl_context){.place = *place,
                                    .params = &job->params,
                                    .concurrent = threads == ENGINE_MULTIPLE,
                                    .reactor = &engine->reactor};
    if (job->server_port != 0) {
        context->runtime = runtime_start(place, &error);
        check(context->runtime != NULL ? HANGAR_OK : HANGAR_ERR_SYSTEM, &error);
    }
    check(reactor_init(&engine->reactor, &error), &error);
    context->inbox =
        inbox_create(&engine->reactor.wire, job->params.yield_when_idle ? 0 : world_spin_ns(job));
    engine->pml = pml_create(context, &engine->bml);
    check(bml_open(&engine->bml, context, btl_components, &error), &error);
    inbox_start(context->inbox);
    exchange_addresses(engine);
    set_up_peers(engine);
    return engine;
}

void engine_stop(struct engine *engine)
{
    struct btl_context *context = &engine->context;
    bool progresses = !defect_is_on(&context->place, DEFECT_FINALIZE_FENCE);
    fence(engine, progresses ? context->inbox : NULL, "MPI_Finalize");
    if (engine->bml.closes_together) {
        fence(engine, NULL, "MPI_Finalize, before connections close");
    }
    if (context->runtime != NULL) {
        runtime_stop(context->runtime);
    }
    inbox_stop(context->inbox);
    pml_destroy(engine->pml);
    bml_close(&engine->bml);
    inbox_destroy(context->inbox);
    reactor_fini(&engine->reactor);
    engine->record->phase = PHASE_FINALIZED;
    free(engine);
}

void engine_abort(struct engine *engine, int code)
{
    if (engine != NULL && engine->context.runtime != NULL) {
        runtime_abort(engine->context.runtime);
    }
    gate_fail(FAILURE_ABORT, code, "MPI_Abort was called with code %d", code);
}

struct pml *engine_pml(const struct engine *engine)
{
    return engine->pml;
}
