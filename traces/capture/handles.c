#include "traces/capture/handles.h"

#include <limits.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "engine/base/spin.h"
#include "traces/capture/order.h"

/* As the MPICH ABI has them. */
enum {
    RECORDED_PROC_NULL = -1,
    RECORDED_ANY_SOURCE = -2,
    RECORDED_ANY_TAG = -1,
    RECORDED_BYTE = 0x4c00010d,
    RECORDED_DATATYPE_NULL = 0x0c000000,
    RECORDED_FIRST_OP = 0x58000001,
};

/* Sets of the predefined operations, with a bit for each in the order of their handles. */
enum {
    BITWISE_OPS = 0x2a0,
    ALL_OPS = 0xfff,
    OP_COUNT = 12
};

static struct spin guard;               /* Guards the tables. */
static struct map tables[HANDLE_KINDS]; /* By key: the newest of a ring. */

/* ---- The tables. ---- */

static void link_in(enum handle_kind kind, struct handle *handle, bool as_newest)
{
    spin_acquire(&guard);
    struct handle *newest = map_get(&tables[kind], handle->key);
    handle->next = newest != NULL ? newest->next : handle;
    if (newest != NULL) {
        newest->next = handle;
    }
    if (newest == NULL || as_newest) {
        map_put(&tables[kind], handle->key, handle);
    }
    spin_release(&guard);
}

struct handle *handles_take(enum handle_kind kind, uint64_t key)
{
    spin_acquire(&guard);
    struct handle *newest = map_get(&tables[kind], key);
    struct handle *oldest = newest != NULL ? newest->next : NULL;
    if (oldest != newest) {
        newest->next = oldest->next;
    } else if (newest != NULL) {
        map_remove(&tables[kind], key);
    }
    spin_release(&guard);
    return oldest;
}

void handles_put_back(enum handle_kind kind, struct handle *handle)
{
    link_in(kind, handle, false);
}

void handles_define(enum handle_kind kind, struct handle handle)
{
    if (kind != HANDLE_REQUEST) {
        free(handles_take(kind, handle.key));
    }
    link_in(kind, memory_copy(&handle, sizeof(handle)), true);
}

/* `user` may be NULL. */
static struct handle look_up(const struct recorder *user, enum handle_kind kind, uint64_t key)
{
    spin_acquire(&guard);
    struct handle *found = map_get(&tables[kind], key);
    if (found != NULL && user != NULL) {
        found->users |= order_bit(user->thread);
    }
    struct handle copy = found != NULL ? *found : (struct handle){0};
    spin_release(&guard);
    return copy;
}

int64_t handles_next_name(struct recorder *recorder, enum handle_kind kind)
{
    return call_object_name(recorder->thread, recorder->made[kind]++);
}

int64_t handles_recorded_name(const struct recorder *recorder, enum handle_kind kind, int64_t name)
{
    bool own = call_object_thread(name) == recorder->thread;
    return own ? (int64_t)(recorder->made[kind] - call_object_ordinal(name)) : name;
}

void handles_add_freed(struct recorder *recorder, enum handle_kind kind, uint64_t key)
{
    if (call_object_thread(look_up(NULL, kind, key).name) < 0) {
        return;
    }
    struct handle *handle = handles_take(kind, key);
    if (handle != NULL) {
        order_follow_all(recorder, handle->users);
        recorder_add(recorder, handle->name);
        recorder_commit(recorder);
        free(handle);
    }
}

/* ---- What is predefined. ---- */

static void define_datatype(MPI_Datatype datatype, uint32_t recorded)
{
    int bytes = 0;
    if (datatype != MPI_DATATYPE_NULL) {
        PMPI_Type_size(datatype, &bytes);
    }
    handles_define(
        HANDLE_DATATYPE,
        (struct handle){.key = KEY(datatype),
                        .name = (int32_t)recorded,
                        .bytes = bytes,
                        .foreign_ops = datatype == MPI_BYTE ? ALL_OPS & ~BITWISE_OPS : 0});
}

/* Those that a predefined operation may reduce. Any other gets a stand-in. */
static void define_datatypes(void)
{
    const struct {
        MPI_Datatype datatype;
        uint32_t recorded;
    } known[] = {
        {MPI_CHAR, 0x4c000101},
        {MPI_SIGNED_CHAR, 0x4c000118},
        {MPI_UNSIGNED_CHAR, 0x4c000102},
        {MPI_BYTE, RECORDED_BYTE},
        {MPI_SHORT, 0x4c000203},
        {MPI_UNSIGNED_SHORT, 0x4c000204},
        {MPI_INT, 0x4c000405},
        {MPI_UNSIGNED, 0x4c000406},
        {MPI_LONG, 0x4c000807},
        {MPI_UNSIGNED_LONG, 0x4c000808},
        {MPI_LONG_LONG_INT, 0x4c000809},
        {MPI_UNSIGNED_LONG_LONG, 0x4c000819},
        {MPI_FLOAT, 0x4c00040a},
        {MPI_DOUBLE, 0x4c00080b},
        {MPI_LONG_DOUBLE, 0x4c00100c},
        {MPI_INT8_T, 0x4c000137},
        {MPI_INT16_T, 0x4c000238},
        {MPI_INT32_T, 0x4c000439},
        {MPI_INT64_T, 0x4c00083a},
        {MPI_UINT8_T, 0x4c00013b},
        {MPI_UINT16_T, 0x4c00023c},
        {MPI_UINT32_T, 0x4c00043d},
        {MPI_UINT64_T, 0x4c00083e},
        {MPI_C_BOOL, 0x4c00013f},
        {MPI_C_FLOAT_COMPLEX, 0x4c000840},
        {MPI_C_DOUBLE_COMPLEX, 0x4c001041},
        {MPI_C_LONG_DOUBLE_COMPLEX, 0x4c002042},
        {MPI_AINT, 0x4c000843},
        {MPI_OFFSET, 0x4c000844},
        {MPI_COUNT, 0x4c000845},
        {MPI_CXX_BOOL, 0x4c000133},
        {MPI_CXX_FLOAT_COMPLEX, 0x4c000834},
        {MPI_CXX_DOUBLE_COMPLEX, 0x4c001035},
        {MPI_2INT, 0x4c000816},
        {MPI_FLOAT_INT, 0x8c000000},
        {MPI_DOUBLE_INT, 0x8c000001},
        {MPI_LONG_INT, 0x8c000002},
        {MPI_SHORT_INT, 0x8c000003},
        {MPI_LONG_DOUBLE_INT, 0x8c000004},
        {MPI_INTEGER, 0x4c00041b},
        {MPI_REAL, 0x4c00041c},
        {MPI_DOUBLE_PRECISION, 0x4c00081f},
        {MPI_COMPLEX, 0x4c00081e},
        {MPI_DOUBLE_COMPLEX, 0x4c001022},
        {MPI_DATATYPE_NULL, RECORDED_DATATYPE_NULL},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        define_datatype(known[i].datatype, known[i].recorded);
    }
}

void handles_init(void)
{
    const MPI_Op ops[OP_COUNT] = {MPI_MAX, MPI_MIN, MPI_SUM,  MPI_PROD, MPI_LAND,   MPI_BAND,
                                  MPI_LOR, MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
    for (int i = 0; i < OP_COUNT; i++) {
        handles_define(HANDLE_OP, (struct handle){.key = KEY(ops[i]), RECORDED_FIRST_OP + i});
    }
    struct handle world = {.key = KEY(MPI_COMM_WORLD), CALL_COMM_WORLD, .stride = 1};
    PMPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &world.size);
    handles_define(HANDLE_COMM, world);
    handles_define(HANDLE_COMM, (struct handle){.key = KEY(MPI_COMM_SELF),
                                                CALL_COMM_SELF,
                                                .size = 1,
                                                .first = world.rank,
                                                .stride = 1});
    define_datatypes();
}

/* ---- Arguments. ---- */

static struct handle add_named(struct recorder *recorder, struct handle handle)
{
    if (handle.name == 0) {
        recorder_give_up(recorder);
    }
    recorder_add(recorder, handle.name);
    return handle;
}

struct handle handles_add_comm(struct recorder *recorder, MPI_Comm comm)
{
    return add_named(recorder, look_up(recorder, HANDLE_COMM, KEY(comm)));
}

/* Whatever the level of thread support, a program keeps a communicator's collectives in order. */
struct handle handles_add_team(struct recorder *recorder, MPI_Comm comm)
{
    struct handle team = handles_add_comm(recorder, comm);
    if (recorder != NULL && team.name != 0 && team.last_thread != recorder->thread) {
        order_follow(recorder, team.last_thread);
        spin_acquire(&guard);
        struct handle *stored = map_get(&tables[HANDLE_COMM], team.key);
        if (stored != NULL) {
            stored->last_thread = recorder->thread;
        }
        spin_release(&guard);
    }
    return team;
}

/* Where our engine would refuse the pair, an operation of the program's own stands in. */
void handles_add_op(struct recorder *recorder, MPI_Op op, MPI_Datatype datatype)
{
    struct handle known = look_up(recorder, HANDLE_OP, KEY(op));
    uint64_t number = (uint64_t)(known.name - RECORDED_FIRST_OP);
    if (recorder != NULL && number < OP_COUNT &&
        (look_up(NULL, HANDLE_DATATYPE, KEY(datatype)).foreign_ops >> number & 1) != 0) {
        if (recorder->stand_in_op == 0) {
            recorder_insert(recorder, CALL_MPI_OP_CREATE, (int64_t[]){0, true}, 2);
            recorder->stand_in_op = handles_next_name(recorder, HANDLE_OP);
        }
        known.name = recorder->stand_in_op;
    }
    add_named(recorder, known);
}

static int recorded_tag(int tag)
{
    return tag == MPI_ANY_TAG ? RECORDED_ANY_TAG : tag;
}

void handles_add_peer(struct recorder *recorder, int peer, int tag)
{
    recorder_add(recorder, peer == MPI_PROC_NULL    ? RECORDED_PROC_NULL
                           : peer == MPI_ANY_SOURCE ? RECORDED_ANY_SOURCE
                                                    : peer);
    recorder_add(recorder, recorded_tag(tag));
}

void handles_note_envelope(struct recorder *recorder, const struct handle *comm, int peer, int tag,
                           bool sends)
{
    if (recorder != NULL && comm->stride != 0 && peer >= 0 && peer < comm->size) {
        recorder->envelope = (struct capture_envelope){
            true, sends, comm->first + peer * comm->stride, recorded_tag(tag)};
    }
}

void handles_add_no_buffer(struct recorder *recorder)
{
    if (recorder != NULL) {
        recorder->buffers[recorder->buffer_count++] = NULL;
    }
}

/* A stand-in datatype starts at its buffer, so MPI_BOTTOM needs a place too. */
void handles_add_buffer(struct recorder *recorder, const void *buffer)
{
    static const max_align_t bottoms[CALL_MAX_PLACES];
    if (recorder == NULL) {
        return;
    }
    size_t place = recorder->buffer_count++;
    recorder->buffers[place] = buffer != NULL ? buffer : &bottoms[place];
    if (buffer == MPI_IN_PLACE) {
        recorder->arguments[0] |= CALL_IN_PLACE << place;
        recorder->buffers[place] = NULL;
    } else if (place > 0 && buffer != NULL && buffer == recorder->buffers[0]) {
        recorder->arguments[0] |= CALL_SAME_BUFFERS;
    }
}

/* A broadcast splits between elements, so ranks must agree on their size even if only some use a
 * derived datatype. Gives a predefined datatype whose size is their mean, or else the byte. */
static struct handle choose_element(MPI_Datatype datatype, int bytes)
{
    const MPI_Datatype choices[] = {MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_LONG_DOUBLE,
                                    MPI_C_LONG_DOUBLE_COMPLEX};
    MPI_Status whole = {0};
    int count = 0;
    if (bytes > 1 && PMPI_Status_set_elements(&whole, MPI_BYTE, bytes) == MPI_SUCCESS) {
        PMPI_Get_elements(&whole, datatype, &count);
    }
    for (size_t i = 0; count > 0 && i < sizeof(choices) / sizeof(MPI_Datatype); i++) {
        struct handle element = look_up(NULL, HANDLE_DATATYPE, KEY(choices[i]));
        if (element.bytes * count == bytes) {
            return element;
        }
    }
    return (struct handle){.name = RECORDED_BYTE, .bytes = 1};
}

static struct handle make_stand_in(struct recorder *recorder, MPI_Datatype datatype)
{
    MPI_Count bytes = 0, start = 0, extent = 0, true_extent = 0;
    if (KEY(datatype) == 0 || PMPI_Type_size_x(datatype, &bytes) != MPI_SUCCESS ||
        bytes > INT_MAX) {
        return (struct handle){0};
    }
    PMPI_Type_get_extent_x(datatype, &start, &extent);
    PMPI_Type_get_true_extent_x(datatype, &start, &true_extent);
    struct handle element = choose_element(datatype, (int)bytes);
    int64_t count = bytes / element.bytes;
    if (count < 2 || (extent == bytes && true_extent == bytes)) {
        int64_t whole[] = {0, count, element.name};
        recorder_insert(recorder, CALL_MPI_TYPE_CONTIGUOUS, whole, ARRAY_LENGTH(whole));
    } else {
        int64_t halves[] = {0,           2, 2, count / 2, count - count / 2, 2, 0, count / 2 + 1,
                            element.name};
        recorder_insert(recorder, CALL_MPI_TYPE_INDEXED, halves, ARRAY_LENGTH(halves));
    }
    struct handle made = {.key = KEY(datatype),
                          handles_next_name(recorder, HANDLE_DATATYPE),
                          bytes,
                          .users = order_bit(recorder->thread),
                          .foreign_ops = ALL_OPS};
    recorder_insert(recorder, CALL_MPI_TYPE_COMMIT, (int64_t[]){0, made.name}, 2);
    handles_define(HANDLE_DATATYPE, made);
    return made;
}

int64_t handles_add_datatype(struct recorder *recorder, MPI_Datatype datatype)
{
    if (recorder == NULL) {
        return 0;
    }
    struct handle known = look_up(recorder, HANDLE_DATATYPE, KEY(datatype));
    return add_named(recorder, known.name != 0 ? known : make_stand_in(recorder, datatype)).bytes;
}

/* ---- Requests. ---- */

void handles_settle_buffered(struct recorder *recorder, struct handle *request)
{
    if (request->name != 0) {
        int64_t name = handles_recorded_name(recorder, HANDLE_REQUEST, request->name);
        recorder_insert(recorder, CALL_MPI_WAIT, (int64_t[]){0, name}, 2);
    }
    request->inactive = true;
}

int handles_leave_with_request(struct recorder *recorder, int code, const MPI_Request *request,
                               struct handle details)
{
    if (recorder != NULL && code == MPI_SUCCESS && recorder->name == NULL) {
        details.key = KEY(*request);
        details.name = recorder->makes_request ? handles_next_name(recorder, HANDLE_REQUEST) : 0;
        details.envelope = recorder->envelope;
        details.last_thread = recorder->thread;
        if (!details.persistent) {
            handles_start_request(recorder, &details);
        }
        if (details.buffered && !details.persistent) {
            handles_settle_buffered(recorder, &details);
            details.name = 0;
        }
        handles_define(HANDLE_REQUEST, details);
    }
    return recorder_leave(recorder, code);
}

struct handle handles_describe_receive(int source, int tag, bool persistent)
{
    bool any_source = source == MPI_ANY_SOURCE;
    return (struct handle){.tag = recorded_tag(tag),
                           .persistent = persistent,
                           .inactive = persistent,
                           .has_wildcard =
                               any_source || (source != MPI_PROC_NULL && tag == MPI_ANY_TAG),
                           .any_source = any_source};
}

void handles_start_request(struct recorder *recorder, struct handle *request)
{
    request->inactive = false;
    request->wildcard = request->has_wildcard ? handles_next_wildcard(recorder) : 0;
    request->open = request->any_source;
    if (request->open) {
        int64_t fields[] = {request->wildcard, request->name, request->tag};
        capture_log_append(&recorder->log, ENTRY_OPEN, fields, CAPTURE_OPEN_FIELDS, NULL, 0);
    }
}

void handles_end_request(struct recorder *recorder, struct handle *request)
{
    if (request->open) {
        capture_log_append(&recorder->log, ENTRY_CLOSED, &request->wildcard, 1, NULL, 0);
    }
    request->open = false;
    request->inactive = true;
}

int64_t handles_next_wildcard(struct recorder *recorder)
{
    return recorder != NULL ? call_object_name(recorder->thread, ++recorder->wildcards) : 0;
}

void handles_matched(struct recorder *recorder, int64_t wildcard, const MPI_Status *status)
{
    if (wildcard != 0) {
        int64_t fields[] = {call_object_thread(wildcard), (int64_t)call_object_ordinal(wildcard),
                            status->MPI_SOURCE, status->MPI_TAG};
        recorder_outcome(recorder, OUTCOME_WILDCARD, fields, ARRAY_LENGTH(fields));
    }
}
