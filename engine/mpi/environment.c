/* Starting, stopping, and questions about the rank. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "engine/base/clock.h"
#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/engine.h"
#include "engine/mpi/audit.h"
#include "engine/mpi/background.h"
#include "engine/mpi/comm.h"
#include "engine/mpi/names.h"
#include "engine/mpi/shortcut.h"

ATOMIC(struct mpi *) mpi_running;
static ATOMIC(bool) initialized, finalized;

bool mpi_is_finalized(void)
{
    return finalized;
}

static bool check_first_init(struct mpi_call *call)
{
    return !initialized || mpi_fail(call, MPI_ERR_OTHER, "MPI may be initialised only once%s",
                                    finalized ? ", even after MPI_Finalize" : "");
}

static void start(int thread_level)
{
    struct mpi *mpi = memory_zeroed(1, sizeof *mpi);
    mpi->thread_level = thread_level;
    mpi->main_thread = gate_thread_record()->id;
    mpi->shortcuts = mpi_shortcuts_choose();
    mpi->engine = engine_start((enum engine_threads)thread_level);
    mpi->pml = engine_pml(mpi->engine);
    lock_init(&mpi->lock, "MPI handles", thread_level == MPI_THREAD_MULTIPLE);
    lock_init(&mpi->background_lock, "MPI send buffer", thread_level == MPI_THREAD_MULTIPLE);
    list_init(&mpi->background);
    for (enum object_kind kind = 0; kind < OBJECT_KINDS; kind++) {
        object_table_init(&mpi->objects[kind], kind);
    }
    mpi_groups_init(mpi);
    mpi_comms_init(mpi);
    mpi_running = mpi;
    initialized = true;
}

static void stop(struct mpi *mpi)
{
    mpi_audit_finalize(mpi);
    mpi_background_let_go(mpi);
    mpi_running = NULL;
    finalized = true;
    engine_stop(mpi->engine);
    mpi_background_fini(mpi);
    for (enum object_kind kind = 0; kind < OBJECT_KINDS; kind++) {
        object_table_clear(&mpi->objects[kind]);
    }
    mpi_names_fini(mpi);
    map_clear(&mpi->reserved_contexts);
    map_clear(&mpi->allocations);
    free(mpi);
}

int PMPI_Init(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    MPI_CALL(call, CALL_MPI_INIT);
    if (mpi_begin_any_time(&call) && check_first_init(&call)) {
        start(MPI_THREAD_SINGLE);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Init);

static bool check_thread_level(struct mpi_call *call, int required)
{
    return (required >= MPI_THREAD_SINGLE && required <= MPI_THREAD_MULTIPLE) ||
           mpi_fail(call, MPI_ERR_ARG,
                    "required is %d, but must be from MPI_THREAD_SINGLE to MPI_THREAD_MULTIPLE",
                    required);
}

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc;
    (void)argv;
    MPI_CALL(call, CALL_MPI_INIT_THREAD);
    mpi_record(&call, required);
    mpi_record_pointer(&call, provided, true);
    if (mpi_begin_any_time(&call) && check_first_init(&call) &&
        check_thread_level(&call, required)) {
        start(required);
        *provided = required;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Init_thread);

int PMPI_Finalize(void)
{
    MPI_CALL(call, CALL_MPI_FINALIZE);
    if (mpi_begin(&call) &&
        mpi_attributes_delete(&call, mpi_find(call.mpi, OBJECT_COMM, MPI_COMM_SELF)) &&
        mpi_attributes_delete(&call, mpi_find(call.mpi, OBJECT_COMM, MPI_COMM_WORLD))) {
        stop(call.mpi);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Finalize);

/* The whole job ends, whatever `comm` is. */
int PMPI_Abort(MPI_Comm comm, int errorcode)
{
    MPI_CALL(call, CALL_MPI_ABORT);
    mpi_record_comm(&call, comm);
    mpi_record(&call, errorcode);
    mpi_begin_any_time(&call);
    engine_abort(call.mpi != NULL ? call.mpi->engine : NULL, errorcode);
}
MPI_ALIAS(MPI_Abort);

int PMPI_Initialized(int *flag)
{
    MPI_CALL(call, CALL_MPI_INITIALIZED);
    mpi_record_pointer(&call, flag, true);
    if (mpi_begin_any_time(&call)) {
        *flag = initialized;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Initialized);

int PMPI_Finalized(int *flag)
{
    MPI_CALL(call, CALL_MPI_FINALIZED);
    mpi_record_pointer(&call, flag, true);
    if (mpi_begin_any_time(&call)) {
        *flag = finalized;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Finalized);

int PMPI_Query_thread(int *provided)
{
    MPI_CALL(call, CALL_MPI_QUERY_THREAD);
    mpi_record_pointer(&call, provided, true);
    if (mpi_begin(&call)) {
        *provided = call.mpi->thread_level;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Query_thread);

int PMPI_Is_thread_main(int *flag)
{
    MPI_CALL(call, CALL_MPI_IS_THREAD_MAIN);
    mpi_record_pointer(&call, flag, true);
    if (mpi_begin(&call)) {
        *flag = gate_thread_record()->id == call.mpi->main_thread;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Is_thread_main);

int PMPI_Get_version(int *version, int *subversion)
{
    MPI_CALL(call, CALL_MPI_GET_VERSION);
    mpi_record_pointer(&call, version, true);
    mpi_record_pointer(&call, subversion, true);
    if (mpi_begin_any_time(&call)) {
        *version = MPI_VERSION;
        *subversion = MPI_SUBVERSION;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Get_version);

int PMPI_Get_processor_name(char *name, int *resultlen)
{
    MPI_CALL(call, CALL_MPI_GET_PROCESSOR_NAME);
    mpi_record_pointer(&call, name, true);
    mpi_record_pointer(&call, resultlen, true);
    if (mpi_begin(&call)) {
        const struct world_place *place = gate_place();
        const struct job_host *host =
            board_host(place->board, board_rank(place->board, place->rank)->host);
        *resultlen =
            snprintf(name, MPI_MAX_PROCESSOR_NAME, "%.*s", MPI_MAX_PROCESSOR_NAME - 1, host->name);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Get_processor_name);

double PMPI_Wtime(void)
{
    MPI_CALL(call, CALL_MPI_WTIME);
    mpi_begin_any_time(&call);
    int64_t now_ns = gate_clock(clock_now_ns(CLOCK_MONOTONIC));
    mpi_end(&call);
    return (double)now_ns / NS_PER_SECOND;
}
MPI_ALIAS(MPI_Wtime);

double PMPI_Wtick(void)
{
    MPI_CALL(call, CALL_MPI_WTICK);
    mpi_begin_any_time(&call);
    mpi_end(&call);
    return 1.0 / NS_PER_SECOND;
}
MPI_ALIAS(MPI_Wtick);
