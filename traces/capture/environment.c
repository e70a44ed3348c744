/* The start and end of a rank, and what can be learnt of its library. */
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "traces/capture/handles.h"
#include "traces/format.h"

/* So that the program's children make their own choice of a recorder. */
static void restore_environment(void)
{
    const char *preload = getenv(CAPTURE_PRELOAD_VARIABLE);
    if (preload != NULL) {
        setenv("LD_PRELOAD", preload, 1);
        unsetenv(CAPTURE_PRELOAD_VARIABLE);
    }
}

static bool refused;

/* A trace that lacked some of a program's calls would show hangs that it does not have. */
__attribute__((constructor)) static void prepare(void)
{
    restore_environment();
    const char *hidden = onward_resolve(), *folder = getenv(CAPTURE_FOLDER_VARIABLE);
    refused = hidden != NULL;
    if (refused && folder != NULL) {
        char reason[128];
        snprintf(reason, sizeof(reason), "it has its own %s, which hides the recorder's", hidden);
        capture_refuse(folder, program_invocation_name, reason);
    }
}

static int is_module(struct dl_phdr_info *module, size_t size, void *name)
{
    (void)size;
    return strcmp(basename(module->dlpi_name), name) == 0;
}

/* Open MPI unloads the components that it has not selected. */
static bool has_component(const char *framework, const char *component)
{
    char name[64];
    snprintf(name, sizeof(name), "mca_%s_%s.so", framework, component);
    return dl_iterate_phdr(is_module, name) != 0;
}

static uint64_t read_eager_limit(enum capture_btl btl)
{
    char name[64];
    int index = 0, count = 0;
    uint64_t limit = 0;
    MPI_T_cvar_handle handle;
    snprintf(name, sizeof(name), "btl_%s_eager_limit", capture_btl_name(btl));
    if (PMPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
        PMPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS) {
        if (count == 1) {
            PMPI_T_cvar_read(handle, &limit);
        }
        PMPI_T_cvar_handle_free(&handle);
    }
    return limit;
}

/* The tool interface loads every component, so those in use are noted first. */
static void read_limits(struct capture_head *head, int level)
{
    bool used[CAPTURE_BTLS];
    for (enum capture_btl btl = 0; btl < CAPTURE_BTLS; btl++) {
        used[btl] = has_component("btl", capture_btl_name(btl));
    }
    if (!has_component("pml", "ob1") || PMPI_T_init_thread(level, &level) != MPI_SUCCESS) {
        return;
    }
    for (enum capture_btl btl = 0; btl < CAPTURE_BTLS; btl++) {
        head->eager_limits[btl] = used[btl] ? read_eager_limit(btl) : 0;
    }
    PMPI_T_finalize();
}

static void describe_process(struct capture_head *head)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0, size = 0;
    PMPI_Get_library_version(version, &length);
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    for (char *tab; (tab = strchr(version, '\t')) != NULL;) {
        *tab = ' ';
    }
    head->rank_count = (uint32_t)size;
    snprintf(head->version, sizeof(head->version), "%.*s", (int)strcspn(version, ",\n"), version);
    snprintf(head->library, sizeof(head->library), "%s", CAPTURE_LIBRARY);
    snprintf(head->program, sizeof(head->program), "%s", program_invocation_name);
    gethostname(head->host, sizeof(head->host) - 1);
}

/* A trace fills only part of its cap with calls, so the ranks share that part. */
static void apply_cap(struct capture_head *head)
{
    const char *text = getenv(CAPTURE_CAP_VARIABLE);
    head->max_bytes = text != NULL ? strtoull(text, NULL, 10) : 0;
    if (head->max_bytes != 0) {
        uint64_t shared = head->max_bytes - 2 * trace_latest_bytes(head->max_bytes);
        capture_log_set_cap(shared / head->rank_count);
    }
}

/* A rank knows its number only once MPI_Init has returned, so the call is logged then. */
static int begin(int code, const void *caller)
{
    const char *folder = getenv(CAPTURE_FOLDER_VARIABLE);
    if (code != MPI_SUCCESS || folder == NULL || refused) {
        return code;
    }
    struct capture_head head = {0};
    int rank = 0, level = MPI_THREAD_SINGLE;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Query_thread(&level);
    head.concurrent = level == MPI_THREAD_MULTIPLE;
    describe_process(&head);
    apply_cap(&head);
    handles_init();
    recorder_start(folder, rank, &head);
    struct recorder *recorder = recorder_enter(CALL_MPI_INIT_THREAD, caller);
    recorder_add(recorder, level);
    recorder_commit(recorder);
    if (recorder != NULL && rank == 0) {
        read_limits(recorder->log.head, level); /* It is slow, and another rank may end the job. */
    }
    return recorder_leave(recorder, code);
}

int MPI_Init(int *argc, char ***argv)
{
    return begin(ONWARD(MPI_Init)(argc, argv), CALLER);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return begin(ONWARD(MPI_Init_thread)(argc, argv, required, provided), CALLER);
}

int MPI_Finalize(void)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_FINALIZE, CALLER);
    recorder_commit(recorder);
    int code = recorder_leave(recorder, ONWARD(MPI_Finalize)());
    recorder_stop(recorder);
    return code;
}

int MPI_Abort(MPI_Comm comm, int errorcode)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_ABORT, CALLER);
    handles_add_comm(recorder, comm);
    recorder_add(recorder, errorcode);
    recorder_commit(recorder);
    return recorder_leave(recorder, ONWARD(MPI_Abort)(comm, errorcode));
}

int MPI_Type_free(MPI_Datatype *datatype)
{
    struct recorder *recorder = recorder_enter(CALL_MPI_TYPE_FREE, CALLER);
    handles_add_freed(recorder, HANDLE_DATATYPE, datatype != NULL ? KEY(*datatype) : 0);
    return recorder_leave(recorder, ONWARD(MPI_Type_free)(datatype));
}
