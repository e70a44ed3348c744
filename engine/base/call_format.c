/* A recorded call as text, with the names that mpi.h gives its constants. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "engine/base/call_lists.h"
#include "engine/base/memory.h"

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
    {0x4c00011a, "MPI_CHARACTER"},
    {0x4c00041b, "MPI_INTEGER"},
    {0x4c00041c, "MPI_REAL"},
    {0x4c00081f, "MPI_DOUBLE_PRECISION"},
    {0x4c00081e, "MPI_COMPLEX"},
    {0x4c001022, "MPI_DOUBLE_COMPLEX"},
    {0x4c000010, "MPI_LB"},
    {0x4c000011, "MPI_UB"},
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
    {0x1c000000, "MPI_INFO_NULL"},
    {0x24000000, "MPI_KEYVAL_INVALID"},
    {0x64400001, "MPI_TAG_UB"},
    {0x64400003, "MPI_HOST"},
    {0x64400005, "MPI_IO"},
    {0x64400007, "MPI_WTIME_IS_GLOBAL"},
    {0x64400009, "MPI_UNIVERSE_SIZE"},
    {0x6440000b, "MPI_LASTUSEDCODE"},
    {0x6440000d, "MPI_APPNUM"},
};

enum {
    SHOWN_ELEMENTS = 8
};

const char *call_constant_name(int64_t value)
{
    for (size_t i = 0; i < ARRAY_LENGTH(constants); i++) {
        if ((int32_t)constants[i].value == value) {
            return constants[i].name;
        }
    }
    return NULL;
}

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
static const char *symbol_of(const struct call_argument *parameter, int64_t value)
{
    static const struct {
        char suffix[12];
        int64_t value;
        char symbol[24];
    } symbols[] = {
        {"comm", CALL_OBJECT_NULL, "MPI_COMM_NULL"},
        {"comm", CALL_COMM_WORLD, "MPI_COMM_WORLD"},
        {"comm", CALL_COMM_SELF, "MPI_COMM_SELF"},
        {"group", CALL_OBJECT_NULL, "MPI_GROUP_NULL"},
        {"group", CALL_GROUP_EMPTY, "MPI_GROUP_EMPTY"},
        {"request", CALL_OBJECT_NULL, "MPI_REQUEST_NULL"},
        {"requests", CALL_OBJECT_NULL, "MPI_REQUEST_NULL"},
        {"message", CALL_OBJECT_NULL, "MPI_MESSAGE_NULL"},
        {"message", -1 - 0x6c000000, "MPI_MESSAGE_NO_PROC"},
        {"memory", CALL_OBJECT_NULL, "NULL"},
        {"root", -1, "MPI_PROC_NULL"},
        {"root", -3, "MPI_ROOT"},
        {"split", 1, "MPI_COMM_TYPE_SHARED"},
        {"split", -32766, "MPI_UNDEFINED"},
        {"order", 56, "MPI_ORDER_C"},
        {"order", 57, "MPI_ORDER_FORTRAN"},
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
        if (symbols[i].value == value && call_name_ends_with(parameter, symbols[i].suffix)) {
            return symbols[i].symbol;
        }
    }
    return parameter->meaning >= CALL_MEANS_DATATYPE ? call_constant_name(value) : NULL;
}

static void put_mpi_value(struct writer *out, const struct call_argument *parameter, int64_t value)
{
    const char *symbol = symbol_of(parameter, value);
    bool handle = parameter->meaning >= CALL_MEANS_COMM;
    if (symbol != NULL) {
        put(out, "%s", symbol);
    } else if (handle && call_object_thread(value) >= 0) {
        put(out, "#%" PRIu64 " of thread %" PRId64, call_object_ordinal(value),
            call_object_thread(value));
    } else if (!handle || parameter->meaning >= CALL_MEANS_DATATYPE) {
        put(out, "%" PRId64, value);
    } else if (value < 0) {
        put(out, "invalid 0x%" PRIx64, (uint64_t)(-1 - value));
    } else {
        put(out, "%" PRId64 " back", value);
    }
}

static void put_mpi_array(struct writer *out, const struct call_argument *array)
{
    put(out, "[");
    for (size_t i = 0; i < array->count && i < SHOWN_ELEMENTS; i++) {
        put(out, "%s", i > 0 ? ", " : "");
        put_mpi_value(out, array, array->values[i]);
    }
    if (array->count > SHOWN_ELEMENTS) {
        put(out, ", and %zu more", array->count - SHOWN_ELEMENTS);
    }
    put(out, "]");
}

static void put_mpi_text(struct writer *out, const struct call_argument *text)
{
    put(out, "\"");
    for (size_t i = 0; i < text->count; i++) {
        int letter = (int)text->values[i];
        bool plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
        put(out, plain ? "%c" : "\\%03o", letter);
    }
    put(out, "\"");
}

static void put_mpi_pointers(struct writer *out, const struct call *call)
{
    int64_t flags = call->arguments[0];
    size_t buffer_count = call_buffer_count(call->kind);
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
    const char *list = call_pointer_list(call->kind);
    for (int64_t bit = CALL_NULL_POINTER; *list != '\0'; bit <<= 1) {
        struct call_argument pointer = call_list_next(&list);
        if (flags & bit) {
            put_label(out, pointer.name, pointer.name_length);
            put(out, "NULL");
        }
    }
}

static void put_mpi_argument(struct writer *out, const struct call_argument *argument)
{
    put_label(out, argument->name, argument->name_length);
    if (argument->meaning == CALL_MEANS_TEXT) {
        put_mpi_text(out, argument);
    } else if (argument->array) {
        put_mpi_array(out, argument);
    } else {
        put_mpi_value(out, argument, argument->values[0]);
    }
}

static void put_numbers(struct writer *out, const struct call *call)
{
    const char *list = call->kind < CALL_FIRST_MPI ? call_argument_list(call->kind) : "";
    for (size_t i = 0; i < call->argument_count && out->used < out->capacity; i++) {
        struct call_argument parameter = call_list_next(&list);
        put(out, "%s%.*s%s%" PRId64, i > 0 ? ", " : "", parameter.name_length, parameter.name,
            parameter.name_length > 0 ? "=" : "", call->arguments[i]);
    }
}

void call_format(const struct call *call, char *text, size_t capacity)
{
    const char *name = call_name(call->kind);
    struct writer out = {.text = text, .capacity = capacity, .separator = ""};
    put(&out, "%s(", name != NULL ? name : "unknown call");
    struct call_argument arguments[CALL_MAX_PARAMETERS];
    int count = call_split_mpi(call, arguments);
    for (int i = 0; i < count; i++) {
        put_mpi_argument(&out, &arguments[i]);
    }
    if (count >= 0) {
        put_mpi_pointers(&out, call);
    } else {
        put_numbers(&out, call);
    }
    put(&out, ")");
}
