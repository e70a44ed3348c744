#include "engine/base/calls.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/memory.h"

/* Lists of names are in recorded order, separated by spaces. An array's name ends in "[]". */
struct call_type {
    const char *name;
    const char *arguments;
    const char *pointers;
    size_t buffer_count; /* Of an MPI call. */
};

static const struct call_type call_types[] = {
    [CALL_EXIT] = {"exit", "status", "", 0},
    [CALL_THREAD_CREATE] = {"pthread_create", "", "", 0},
    [CALL_THREAD_JOIN] = {"pthread_join", "thread", "", 0},
    [CALL_THREAD_EXIT] = {"pthread_exit", "", "", 0},
    [CALL_MUTEX_LOCK] = {"pthread_mutex_lock", "blocking type", "", 0},
    [CALL_MUTEX_UNLOCK] = {"pthread_mutex_unlock", "type", "", 0},
    [CALL_RWLOCK_LOCK] = {"pthread_rwlock_lock", "blocking write", "", 0},
    [CALL_RWLOCK_UNLOCK] = {"pthread_rwlock_unlock", "", "", 0},
    [CALL_COND_WAIT] = {"pthread_cond_wait", "blocking", "", 0},
    [CALL_COND_SIGNAL] = {"pthread_cond_signal", "", "", 0},
    [CALL_COND_BROADCAST] = {"pthread_cond_broadcast", "", "", 0},
    [CALL_SEM_WAIT] = {"sem_wait", "blocking", "", 0},
    [CALL_SEM_POST] = {"sem_post", "", "", 0},
    [CALL_BARRIER_WAIT] = {"pthread_barrier_wait", "count", "", 0},
    [CALL_SLEEP] = {"sleep", "", "", 0},
    [CALL_CLOCK] = {"clock_gettime", "", "", 0},
    [CALL_RANDOM] = {"random", "bytes", "", 0},

    [CALL_MPI_INIT] = {"MPI_Init", "", "", 0},
    [CALL_MPI_INIT_THREAD] = {"MPI_Init_thread", "required", "provided", 0},
    [CALL_MPI_FINALIZE] = {"MPI_Finalize", "", "", 0},
    [CALL_MPI_ABORT] = {"MPI_Abort", "comm errorcode", "", 0},
    [CALL_MPI_INITIALIZED] = {"MPI_Initialized", "", "flag", 0},
    [CALL_MPI_FINALIZED] = {"MPI_Finalized", "", "flag", 0},
    [CALL_MPI_QUERY_THREAD] = {"MPI_Query_thread", "", "provided", 0},
    [CALL_MPI_IS_THREAD_MAIN] = {"MPI_Is_thread_main", "", "flag", 0},
    [CALL_MPI_GET_VERSION] = {"MPI_Get_version", "", "version subversion", 0},
    [CALL_MPI_GET_PROCESSOR_NAME] = {"MPI_Get_processor_name", "", "name resultlen", 0},
    [CALL_MPI_WTIME] = {"MPI_Wtime", "", "", 0},
    [CALL_MPI_WTICK] = {"MPI_Wtick", "", "", 0},
    [CALL_MPI_ERROR_CLASS] = {"MPI_Error_class", "errorcode", "errorclass", 0},
    [CALL_MPI_ERROR_STRING] = {"MPI_Error_string", "errorcode", "string resultlen", 0},
    [CALL_MPI_TYPE_SIZE] = {"MPI_Type_size", "datatype", "size", 0},
    [CALL_MPI_GET_COUNT] = {"MPI_Get_count", "datatype", "status count", 0},
    [CALL_MPI_SEND] = {"MPI_Send", "comm count datatype dest tag", "", 1},
    [CALL_MPI_SSEND] = {"MPI_Ssend", "comm count datatype dest tag", "", 1},
    [CALL_MPI_ISEND] = {"MPI_Isend", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_ISSEND] = {"MPI_Issend", "comm count datatype dest tag", "request", 1},
    [CALL_MPI_RECV] = {"MPI_Recv", "comm count datatype source tag", "status", 1},
    [CALL_MPI_IRECV] = {"MPI_Irecv", "comm count datatype source tag", "request", 1},
    [CALL_MPI_SENDRECV] = {"MPI_Sendrecv",
                           "comm sendcount sendtype dest sendtag recvcount recvtype source recvtag",
                           "status", 2},
    [CALL_MPI_PROBE] = {"MPI_Probe", "comm source tag", "status", 0},
    [CALL_MPI_IPROBE] = {"MPI_Iprobe", "comm source tag", "flag status", 0},
    [CALL_MPI_WAIT] = {"MPI_Wait", "request", "request status", 0},
    [CALL_MPI_WAITALL] = {"MPI_Waitall", "count requests[]", "requests statuses", 0},
    [CALL_MPI_WAITANY] = {"MPI_Waitany", "count requests[]", "requests index status", 0},
    [CALL_MPI_TEST] = {"MPI_Test", "request", "request flag status", 0},
    [CALL_MPI_TESTANY] = {"MPI_Testany", "count requests[]", "requests index flag status", 0},
    [CALL_MPI_REQUEST_FREE] = {"MPI_Request_free", "request", "request", 0},
    [CALL_MPI_COMM_RANK] = {"MPI_Comm_rank", "comm", "rank", 0},
    [CALL_MPI_COMM_SIZE] = {"MPI_Comm_size", "comm", "size", 0},
    [CALL_MPI_COMM_DUP] = {"MPI_Comm_dup", "comm", "newcomm", 0},
    [CALL_MPI_COMM_SPLIT] = {"MPI_Comm_split", "comm color key", "newcomm", 0},
    [CALL_MPI_COMM_CREATE_GROUP] = {"MPI_Comm_create_group", "comm group tag", "newcomm", 0},
    [CALL_MPI_COMM_FREE] = {"MPI_Comm_free", "comm", "comm", 0},
    [CALL_MPI_COMM_SET_ERRHANDLER] = {"MPI_Comm_set_errhandler", "comm errhandler", "", 0},
    [CALL_MPI_COMM_GROUP] = {"MPI_Comm_group", "comm", "group", 0},
    [CALL_MPI_GROUP_INCL] = {"MPI_Group_incl", "group n ranks[]", "ranks newgroup", 0},
    [CALL_MPI_GROUP_SIZE] = {"MPI_Group_size", "group", "size", 0},
    [CALL_MPI_GROUP_RANK] = {"MPI_Group_rank", "group", "rank", 0},
    [CALL_MPI_GROUP_FREE] = {"MPI_Group_free", "group", "group", 0},
    [CALL_MPI_BARRIER] = {"MPI_Barrier", "comm", "", 0},
    [CALL_MPI_IBARRIER] = {"MPI_Ibarrier", "comm", "request", 0},
    [CALL_MPI_BCAST] = {"MPI_Bcast", "comm root count datatype", "", 1},
    [CALL_MPI_IBCAST] = {"MPI_Ibcast", "comm root count datatype", "request", 1},
    [CALL_MPI_GATHER] = {"MPI_Gather", "comm root sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_GATHERV] = {"MPI_Gatherv",
                          "comm root sendcount sendtype recvcounts[] displs[] recvtype",
                          "recvcounts displs", 2},
    [CALL_MPI_SCATTER] = {"MPI_Scatter", "comm root sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_SCATTERV] = {"MPI_Scatterv",
                           "comm root sendcounts[] displs[] sendtype recvcount recvtype",
                           "sendcounts displs", 2},
    [CALL_MPI_ALLGATHER] = {"MPI_Allgather", "comm sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_ALLGATHERV] = {"MPI_Allgatherv",
                             "comm sendcount sendtype recvcounts[] displs[] recvtype",
                             "recvcounts displs", 2},
    [CALL_MPI_ALLTOALL] = {"MPI_Alltoall", "comm sendcount sendtype recvcount recvtype", "", 2},
    [CALL_MPI_ALLTOALLV] = {"MPI_Alltoallv",
                            "comm sendcounts[] sdispls[] sendtype recvcounts[] rdispls[] recvtype",
                            "sendcounts sdispls recvcounts rdispls", 2},
    [CALL_MPI_REDUCE] = {"MPI_Reduce", "comm root count datatype op", "", 2},
    [CALL_MPI_ALLREDUCE] = {"MPI_Allreduce", "comm count datatype op", "", 2},
    [CALL_MPI_REDUCE_SCATTER] = {"MPI_Reduce_scatter", "comm recvcounts[] datatype op",
                                 "recvcounts", 2},
    [CALL_MPI_SCAN] = {"MPI_Scan", "comm count datatype op", "", 2},
};

static const struct {
    uint32_t value;
    char name[28];
} constants[] = {
    {0x4c000101, "MPI_CHAR"},
    {0x4c000118, "MPI_SIGNED_CHAR"},
    {0x4c000102, "MPI_UNSIGNED_CHAR"},
    {0x4c00010d, "MPI_BYTE"},
    {0x4c00040e, "MPI_WCHAR"},
    {0x4c000203, "MPI_SHORT"},
    {0x4c000204, "MPI_UNSIGNED_SHORT"},
    {0x4c000405, "MPI_INT"},
    {0x4c000406, "MPI_UNSIGNED"},
    {0x4c000807, "MPI_LONG"},
    {0x4c000808, "MPI_UNSIGNED_LONG"},
    {0x4c000809, "MPI_LONG_LONG_INT"},
    {0x4c000819, "MPI_UNSIGNED_LONG_LONG"},
    {0x4c00040a, "MPI_FLOAT"},
    {0x4c00080b, "MPI_DOUBLE"},
    {0x4c00100c, "MPI_LONG_DOUBLE"},
    {0x4c00010f, "MPI_PACKED"},
    {0x4c000137, "MPI_INT8_T"},
    {0x4c000238, "MPI_INT16_T"},
    {0x4c000439, "MPI_INT32_T"},
    {0x4c00083a, "MPI_INT64_T"},
    {0x4c00013b, "MPI_UINT8_T"},
    {0x4c00023c, "MPI_UINT16_T"},
    {0x4c00043d, "MPI_UINT32_T"},
    {0x4c00083e, "MPI_UINT64_T"},
    {0x4c00013f, "MPI_C_BOOL"},
    {0x4c000840, "MPI_C_FLOAT_COMPLEX"},
    {0x4c001041, "MPI_C_DOUBLE_COMPLEX"},
    {0x4c002042, "MPI_C_LONG_DOUBLE_COMPLEX"},
    {0x4c000843, "MPI_AINT"},
    {0x4c000844, "MPI_OFFSET"},
    {0x4c000845, "MPI_COUNT"},
    {0x4c000133, "MPI_CXX_BOOL"},
    {0x4c000834, "MPI_CXX_FLOAT_COMPLEX"},
    {0x4c001035, "MPI_CXX_DOUBLE_COMPLEX"},
    {0x4c002036, "MPI_CXX_LONG_DOUBLE_COMPLEX"},
    {0x4c000816, "MPI_2INT"},
    {0x8c000000, "MPI_FLOAT_INT"},
    {0x8c000001, "MPI_DOUBLE_INT"},
    {0x8c000002, "MPI_LONG_INT"},
    {0x8c000003, "MPI_SHORT_INT"},
    {0x8c000004, "MPI_LONG_DOUBLE_INT"},
    {0x0c000000, "MPI_DATATYPE_NULL"},
    {0x18000000, "MPI_OP_NULL"},
    {0x58000001, "MPI_MAX"},
    {0x58000002, "MPI_MIN"},
    {0x58000003, "MPI_SUM"},
    {0x58000004, "MPI_PROD"},
    {0x58000005, "MPI_LAND"},
    {0x58000006, "MPI_BAND"},
    {0x58000007, "MPI_LOR"},
    {0x58000008, "MPI_BOR"},
    {0x58000009, "MPI_LXOR"},
    {0x5800000a, "MPI_BXOR"},
    {0x5800000b, "MPI_MINLOC"},
    {0x5800000c, "MPI_MAXLOC"},
    {0x5800000d, "MPI_REPLACE"},
    {0x5800000e, "MPI_NO_OP"},
    {0x14000000, "MPI_ERRHANDLER_NULL"},
    {0x54000000, "MPI_ERRORS_ARE_FATAL"},
    {0x54000001, "MPI_ERRORS_RETURN"},
    {0x54000003, "MPI_ERRORS_ABORT"},
};

enum {
    SHOWN_ELEMENTS = 8
};

const char *call_name(enum call_kind kind)
{
    return (size_t)kind < ARRAY_LENGTH(call_types) ? call_types[kind].name : NULL;
}

const char *call_constant_name(int64_t value)
{
    for (size_t i = 0; i < ARRAY_LENGTH(constants); i++) {
        if ((int32_t)constants[i].value == value) {
            return constants[i].name;
        }
    }
    return NULL;
}

/* ---- The lists of names. ---- */

struct parameter {
    const char *name;
    int length; /* 0 past the end of the list. */
    bool array;
};

static struct parameter next_parameter(const char **list)
{
    const char *name = *list;
    size_t length = strcspn(name, " ");
    bool array = length > 0 && name[length - 1] == ']';
    *list += length + (name[length] == ' ');
    return (struct parameter){name, (int)(array ? length - 2 : length), array};
}

static bool ends_with(struct parameter parameter, const char *suffix)
{
    size_t length = strlen(suffix);
    return (size_t)parameter.length >= length &&
           memcmp(parameter.name + parameter.length - length, suffix, length) == 0;
}

static bool names_requests(struct parameter parameter)
{
    return ends_with(parameter, "request") || ends_with(parameter, "requests");
}

static bool names_objects(struct parameter parameter)
{
    return ends_with(parameter, "comm") || ends_with(parameter, "group") ||
           names_requests(parameter);
}

const char *call_pointer_name(enum call_kind kind, size_t number, int *length)
{
    const char *list = call_name(kind) != NULL ? call_types[kind].pointers : "";
    struct parameter pointer = next_parameter(&list);
    for (size_t i = 0; i < number; i++) {
        pointer = next_parameter(&list);
    }
    *length = pointer.length;
    return pointer.length > 0 ? pointer.name : NULL;
}

/* ---- Validation. ---- */

static bool in_range(struct parameter parameter, int64_t value)
{
    if (value >= INT32_MIN && value <= INT32_MAX) {
        return true;
    }
    return names_objects(parameter) && value >= -1 - (int64_t)UINT32_MAX;
}

static bool has_mpi_arguments(const struct call *call)
{
    if (call->kind < CALL_FIRST_MPI || call_name(call->kind) == NULL || call->argument_count == 0) {
        return false;
    }
    const int64_t *next = call->arguments + 1, *end = call->arguments + call->argument_count;
    for (const char *list = call_types[call->kind].arguments; *list != '\0';) {
        struct parameter parameter = next_parameter(&list);
        int64_t length = parameter.array && next < end ? *next++ : 1;
        if (length < 0 || length > end - next) {
            return false;
        }
        for (; length > 0; length--) {
            if (!in_range(parameter, *next++)) {
                return false;
            }
        }
    }
    return next == end;
}

bool call_is_well_formed_mpi(const struct call *call)
{
    return has_mpi_arguments(call) && call->place_count == call_types[call->kind].buffer_count;
}

/* ---- Formatting. ---- */

struct writer {
    char *text;
    size_t used, capacity;
    const char *separator;
};

__attribute__((format(printf, 2, 3))) static void put(struct writer *out, const char *format, ...)
{
    if (out->used < out->capacity) {
        va_list values;
        va_start(values, format);
        int length = vsnprintf(out->text + out->used, out->capacity - out->used, format, values);
        va_end(values);
        out->used += (size_t)length;
    }
}

static void put_label(struct writer *out, const char *name, int length)
{
    put(out, "%s%.*s=", out->separator, length, name);
    out->separator = ", ";
}

/* The constant of mpi.h that the value stands for, or NULL. */
static const char *symbol_of(struct parameter parameter, int64_t value)
{
    static const struct {
        char suffix[12];
        int value;
        char symbol[24];
    } symbols[] = {
        {"comm", CALL_OBJECT_NULL, "MPI_COMM_NULL"},
        {"comm", CALL_COMM_WORLD, "MPI_COMM_WORLD"},
        {"comm", CALL_COMM_SELF, "MPI_COMM_SELF"},
        {"group", CALL_OBJECT_NULL, "MPI_GROUP_NULL"},
        {"group", CALL_GROUP_EMPTY, "MPI_GROUP_EMPTY"},
        {"request", CALL_OBJECT_NULL, "MPI_REQUEST_NULL"},
        {"requests", CALL_OBJECT_NULL, "MPI_REQUEST_NULL"},
        {"dest", -1, "MPI_PROC_NULL"},
        {"source", -1, "MPI_PROC_NULL"},
        {"source", -2, "MPI_ANY_SOURCE"},
        {"tag", -1, "MPI_ANY_TAG"},
        {"color", -32766, "MPI_UNDEFINED"},
        {"required", 0, "MPI_THREAD_SINGLE"},
        {"required", 1, "MPI_THREAD_FUNNELED"},
        {"required", 2, "MPI_THREAD_SERIALIZED"},
        {"required", 3, "MPI_THREAD_MULTIPLE"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(symbols); i++) {
        if (symbols[i].value == value && ends_with(parameter, symbols[i].suffix)) {
            return symbols[i].symbol;
        }
    }
    bool constant = ends_with(parameter, "type") || ends_with(parameter, "op") ||
                    ends_with(parameter, "errhandler");
    return constant ? call_constant_name(value) : NULL;
}

static void put_mpi_value(struct writer *out, struct parameter parameter, int64_t value)
{
    const char *symbol = symbol_of(parameter, value);
    if (symbol != NULL) {
        put(out, "%s", symbol);
    } else if (!names_objects(parameter)) {
        put(out, "%" PRId64, value);
    } else if (value < 0) {
        put(out, "invalid 0x%" PRIx64, (uint64_t)(-1 - value));
    } else if (call_object_thread(value) >= 0) {
        put(out, "#%" PRIu64 " of thread %" PRId64, call_object_ordinal(value),
            call_object_thread(value));
    } else {
        put(out, "%" PRId64 " back", value);
    }
}

static void put_mpi_array(struct writer *out, struct parameter parameter, const int64_t *elements,
                          int64_t length)
{
    put(out, "[");
    for (int64_t i = 0; i < length && i < SHOWN_ELEMENTS; i++) {
        put(out, "%s", i > 0 ? ", " : "");
        put_mpi_value(out, parameter, elements[i]);
    }
    if (length > SHOWN_ELEMENTS) {
        put(out, ", and %" PRId64 " more", length - SHOWN_ELEMENTS);
    }
    put(out, "]");
}

static void put_mpi_pointers(struct writer *out, const struct call *call)
{
    int64_t flags = call->arguments[0];
    size_t buffer_count = call_types[call->kind].buffer_count;
    for (size_t place = 0; place < buffer_count; place++) {
        if (flags & (CALL_IN_PLACE << place)) {
            const char *name = buffer_count == 1 ? "buf" : place == 0 ? "sendbuf" : "recvbuf";
            put_label(out, name, (int)strlen(name));
            put(out, "MPI_IN_PLACE");
        }
    }
    if (flags & CALL_SAME_BUFFERS) {
        put(out, "%ssendbuf=recvbuf", out->separator);
    }
    const char *list = call_types[call->kind].pointers;
    for (int64_t bit = CALL_NULL_POINTER; *list != '\0'; bit <<= 1) {
        struct parameter pointer = next_parameter(&list);
        if (flags & bit) {
            put_label(out, pointer.name, pointer.length);
            put(out, "NULL");
        }
    }
}

static void put_mpi_arguments(struct writer *out, const struct call *call)
{
    const int64_t *next = call->arguments + 1;
    for (const char *list = call_types[call->kind].arguments; *list != '\0';) {
        struct parameter parameter = next_parameter(&list);
        put_label(out, parameter.name, parameter.length);
        if (parameter.array) {
            put_mpi_array(out, parameter, next + 1, *next);
            next += *next;
        } else {
            put_mpi_value(out, parameter, *next);
        }
        next++;
    }
    put_mpi_pointers(out, call);
}

static void put_numbers(struct writer *out, const struct call *call)
{
    bool named = call->kind < CALL_FIRST_MPI && call_name(call->kind) != NULL;
    const char *list = named ? call_types[call->kind].arguments : "";
    for (size_t i = 0; i < call->argument_count && out->used < out->capacity; i++) {
        struct parameter parameter = next_parameter(&list);
        put(out, "%s%.*s%s%" PRId64, i > 0 ? ", " : "", parameter.length, parameter.name,
            parameter.length > 0 ? "=" : "", call->arguments[i]);
    }
}

void call_format(const struct call *call, char *text, size_t capacity)
{
    const char *name = call_name(call->kind);
    struct writer out = {.text = text, .capacity = capacity, .separator = ""};
    put(&out, "%s(", name != NULL ? name : "unknown call");
    if (has_mpi_arguments(call)) {
        put_mpi_arguments(&out, call);
    } else {
        put_numbers(&out, call);
    }
    put(&out, ")");
}
