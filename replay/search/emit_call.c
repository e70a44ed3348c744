/* Writes one call as a C statement. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/search/emit.h"

static const struct {
    const char *type, *name, *null;
} arrays[EMIT_ARRAY_COUNT] = {
    {"MPI_Comm", "comm", "MPI_COMM_NULL"},
    {"MPI_Group", "group", "MPI_GROUP_NULL"},
    {"MPI_Request", "request", "MPI_REQUEST_NULL"},
    {"MPI_Message", "message", NULL},
    {"MPI_Datatype", "type", NULL},
    {"MPI_Op", "op", NULL},
    {"MPI_Errhandler", "handler", NULL},
    {"MPI_Info", "info", NULL},
    {"void *", "memory", NULL},
    [EMIT_THREADS] = {"pthread_t", "thread", NULL},
    [EMIT_MUTEXES] = {"pthread_mutex_t", "mutex", NULL},
    [EMIT_RWLOCKS] = {"pthread_rwlock_t", "rwlock", NULL},
    [EMIT_CONDITIONS] = {"pthread_cond_t", "condition", NULL},
    [EMIT_SEMAPHORES] = {"sem_t", "semaphore", NULL},
    [EMIT_BARRIERS] = {"pthread_barrier_t", "barrier", NULL},
};

void emit_declarations(const struct emitter *emitter, struct text *out)
{
    for (size_t array = 0; array < EMIT_ARRAY_COUNT; array++) {
        if (emitter->lengths[array] > 0) {
            text_add(out, "static %s %s[%zu];", arrays[array].type, arrays[array].name,
                     emitter->lengths[array]);
            text_break(out);
        }
    }
}

/* ---- Slots. ---- */

static size_t new_slot(struct emitter *emitter, size_t array)
{
    emitter->lengths[array] = max_size(emitter->lengths[array], ++emitter->used[array]);
    return emitter->used[array] - 1;
}

static void set_slot(struct emitter *emitter, uint64_t key, size_t slot)
{
    map_put(&emitter->slots, key, (void *)(slot + 1));
}

static size_t slot_at(const struct emitter *emitter, uint64_t key)
{
    return (size_t)map_get(&emitter->slots, key) - 1;
}

static size_t count_completed(const struct draft_call *call, const struct strand *strand)
{
    size_t count = 0;
    for (size_t at = 0;
         form_of(call->call.kind)->role == ROLE_WAIT && at < call->call.argument_count; at++) {
        count += call->makers[at] != NULL && call->makers[at]->strand == strand;
    }
    return count;
}

/* A thread's requests start again from its first slot whenever all of them are complete, so that
 * the rounds of a loop look alike. */
void emit_assign_slots(struct emitter *emitter, const struct draft_thread *thread)
{
    const size_t requests = (size_t)form_object_kind('r');
    size_t first = emitter->used[requests], end = first, pending = 0;
    for (size_t i = 0; i < thread->calls.count; i++) {
        const struct draft_call *call = thread->calls.items[i];
        char makes = form_of(call->call.kind)->makes;
        if (makes != 0) {
            set_slot(emitter, call->origin->index,
                     new_slot(emitter, (size_t)form_object_kind(makes)));
        }
        end = max_size(end, emitter->used[requests]);
        pending += (makes == 'r') - count_completed(call, thread->origin);
        emitter->used[requests] = pending == 0 ? first : emitter->used[requests];
    }
    emitter->used[requests] = end;
    if (thread->id > 0) {
        new_slot(emitter, EMIT_THREADS);
    }
}

/* ---- Arguments. ---- */

struct writing {
    struct emitter *emitter;
    const struct draft_call *call;
    struct field fields[FORM_MAX_FIELDS];
    struct text out;
};

static void refuse(struct writing *writing, const char *what)
{
    if (!writing->emitter->failed) {
        hangar_error_set(writing->emitter->error, HANGAR_ERR_INVALID,
                         "--emit-c cannot write %s%s, which the smaller trace has",
                         form_of(writing->call->call.kind)->name, what);
    }
    writing->emitter->failed = true;
}

static void add_slot(struct writing *writing, size_t array, const struct step *maker)
{
    text_add(&writing->out, "%s[%zu]", arrays[array].name, slot_at(writing->emitter, maker->index));
}

static const char *predefined(size_t array, int64_t value)
{
    if (arrays[array].null == NULL) {
        return call_constant_name(value);
    }
    if (array == (size_t)form_object_kind('c') && value > 0 && value <= CALL_COMM_SELF) {
        return value == CALL_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF";
    }
    if (array == (size_t)form_object_kind('g') && value == CALL_GROUP_EMPTY) {
        return "MPI_GROUP_EMPTY";
    }
    return value == CALL_OBJECT_NULL ? arrays[array].null : NULL;
}

static const char *symbol_of(const struct writing *writing, const struct field *field,
                             int64_t value)
{
    const struct form *form = form_of(writing->call->call.kind);
    if (field->letter == 'p' && value == SCRIPT_ROOT) {
        return "MPI_ROOT";
    }
    if (strchr("dsp", field->letter) != NULL && value == SCRIPT_PROC_NULL) {
        return "MPI_PROC_NULL";
    }
    if (field->letter == 's' && value == SCRIPT_ANY_SOURCE) {
        return "MPI_ANY_SOURCE";
    }
    if (field > writing->fields && field[-1].letter == 's' && value == SCRIPT_ANY_TAG) {
        return "MPI_ANY_TAG";
    }
    return form->role == ROLE_SPLIT && value == SCRIPT_UNDEFINED ? "MPI_UNDEFINED" : NULL;
}

static void add_value(struct writing *writing, const struct field *field, size_t at)
{
    int array = form_object_kind(field->letter);
    int64_t value = writing->call->call.arguments[at];
    const char *symbol =
        array >= 0 ? predefined((size_t)array, value) : symbol_of(writing, field, value);
    if (array >= 0 && writing->call->makers[at] != NULL) {
        add_slot(writing, (size_t)array, writing->call->makers[at]);
    } else if (symbol != NULL) {
        text_add(&writing->out, "%s", symbol);
    } else if (array >= 0 || (field->letter == 'h' && value <= 0)) {
        refuse(writing, " with an invalid handle");
    } else if (field->letter == 'h') {
        text_add(&writing->out, "thread[%" PRId64 "]", value - 1);
    } else {
        text_add(&writing->out, "%" PRId64, value);
    }
}

static bool are_neighbours(const struct writing *writing, const struct field *field)
{
    const struct step *const *makers = writing->call->makers + field->at;
    for (size_t i = 0; i < field->count; i++) {
        if (makers[i] == NULL || slot_at(writing->emitter, makers[i]->index) !=
                                     slot_at(writing->emitter, makers[0]->index) + i) {
            return false;
        }
    }
    return field->letter == 'R';
}

static void add_field(struct writing *writing, const struct field *field)
{
    int array = form_object_kind(field->letter);
    if (!form_is_array(field->letter)) {
        add_value(writing, field, field->at);
    } else if (field->count == 0) {
        text_add(&writing->out, field->letter == 'M' ? "(int[]){0}" : "NULL");
    } else if (are_neighbours(writing, field)) {
        text_add(&writing->out, "&");
        add_value(writing, field, field->at);
    } else {
        text_add(&writing->out, "(%s[]){",
                 array >= 0             ? arrays[array].type
                 : field->letter == 'A' ? "MPI_Aint"
                                        : "int");
        for (size_t i = 0; i < field->count; i++) {
            text_add(&writing->out, "%s", i > 0 ? ", " : "");
            add_value(writing, field, field->at + i);
        }
        text_add(&writing->out, "}");
    }
}

/* An array of counts is followed by its displacements, unless the blocks are packed. */
static int64_t count_elements(struct writing *writing, const struct field *counts)
{
    const int64_t *arguments = writing->call->call.arguments;
    int64_t end = 0;
    for (size_t i = 0; i < counts->count; i++) {
        bool displaced = form_is_array(counts[1].letter) && i < counts[1].count;
        int64_t start = displaced ? arguments[counts[1].at + i] : end;
        if (start < 0) {
            refuse(writing, " with a negative displacement");
        }
        end = start + arguments[counts->at + i] > end ? start + arguments[counts->at + i] : end;
    }
    return end;
}

/* A rank may have one neighbour several times over. */
static int64_t count_blocks(const struct writing *writing)
{
    const struct team *team = writing->call->origin->team;
    size_t blocks = writing->emitter->draft->rank_count;
    if (team != NULL) {
        size_t edges = max_size(team->sources.count, team->destinations.count);
        blocks = max_size(blocks, max_size(edges, 2 * team->dimension_count));
    }
    return (int64_t)blocks;
}

/* `code` is "@PNT" or "#PNT". */
static void add_buffer(struct writing *writing, const char *code)
{
    const struct call *call = &writing->call->call;
    const struct call_place *place = &call->places[code[1] - '0'];
    if ((call->arguments[0] & (CALL_IN_PLACE << (code[1] - '0'))) != 0) {
        text_add(&writing->out, "MPI_IN_PLACE");
    } else if (place->memory_kind != 0) {
        refuse(writing, " on device memory");
    } else if (place->region == 0) {
        text_add(&writing->out, "NULL");
    } else {
        int64_t blocks = code[0] == '#' ? count_blocks(writing) : 1;
        text_add(&writing->out, "buffer(%" PRId64 ", ",
                 blocks * count_elements(writing, &writing->fields[code[2] - '0']));
        add_field(writing, &writing->fields[code[3] - '0']);
        text_add(&writing->out, ")");
        writing->emitter->uses_buffers = true;
    }
}

/* A constant has no address, so it is copied to something that has. */
static void add_address(struct writing *writing, const struct field *field)
{
    bool constant = writing->call->makers[field->at] == NULL;
    text_add(&writing->out, constant ? "&(%s){" : "&",
             arrays[form_object_kind(field->letter)].type);
    add_field(writing, field);
    text_add(&writing->out, "%s", constant ? "}" : "");
}

static void add_arguments(struct writing *writing, const struct form *form, const char *code)
{
    for (; *code != '\0'; code++) {
        if (code[0] == '&' && code[1] == '$') {
            add_address(writing, &writing->fields[code[2] - '0']);
            code += 2;
        } else if (*code == '$') {
            add_field(writing, &writing->fields[*++code - '0']);
        } else if (*code == '@' || *code == '#') {
            add_buffer(writing, code);
            code += 3;
        } else if (*code == '^') {
            text_add(&writing->out, "&");
            add_slot(writing, (size_t)form_object_kind(form->makes), writing->call->origin);
        } else {
            size_t length = 1 + strcspn(code + 1, "&$@#^");
            text_add(&writing->out, "%.*s", (int)length, code);
            code += length - 1;
        }
    }
}

/* No other MPI has mpi_synchronous_sends, so the program itself asks for that mode. */
static const char *name_in_c(const struct emitter *emitter, const struct form *form)
{
    static const char *const modes[][2] = {{"MPI_Send", "MPI_Ssend"},
                                           {"MPI_Rsend", "MPI_Ssend"},
                                           {"MPI_Isend", "MPI_Issend"},
                                           {"MPI_Irsend", "MPI_Issend"}};
    for (size_t i = 0; emitter->synchronous_sends && i < ARRAY_LENGTH(modes); i++) {
        if (strcmp(form->name, modes[i][0]) == 0) {
            return modes[i][1];
        }
    }
    return form->name;
}

static void add_by_form(struct writing *writing, const struct form *form)
{
    const struct call *call = &writing->call->call;
    if (form->in_c == NULL) {
        refuse(writing, "");
    } else if (call->kind >= CALL_FIRST_MPI &&
               (uint64_t)(call->arguments[0] & ~CALL_UNRETURNED_SEND) >= CALL_SAME_BUFFERS) {
        refuse(writing, " with a null or repeated pointer");
    } else {
        form_split(call, writing->fields);
        text_add(&writing->out, "%s(", name_in_c(writing->emitter, form));
        add_arguments(writing, form, form->in_c);
        add_arguments(writing, form, form->nonblocking ? ", ^);" : ");");
    }
}

/* ---- Threads and locks. ---- */

static void add_set_up(struct emitter *emitter, size_t array, size_t slot, int64_t variant)
{
    struct text line = {0};
    if (array == EMIT_MUTEXES && variant != 0) {
        text_add(&line, "init_mutex(&mutex[%zu], PTHREAD_MUTEX_%s);", slot,
                 variant == 1 ? "RECURSIVE" : "ERRORCHECK");
        emitter->uses_typed_mutexes = true;
    } else if (array == EMIT_SEMAPHORES) {
        text_add(&line, "sem_init(&semaphore[%zu], 0, 0);", slot);
    } else if (array == EMIT_BARRIERS) {
        text_add(&line, "pthread_barrier_init(&barrier[%zu], NULL, %u);", slot, (unsigned)variant);
    } else { /* The type's name, less its "t", begins the function's. */
        text_add(&line, "%.*sinit(&%s[%zu], NULL);", (int)strlen(arrays[array].type) - 1,
                 arrays[array].type, arrays[array].name, slot);
    }
    pointers_add(&emitter->set_up, emit_take(&line));
}

static void add_lock(struct writing *writing, size_t array, size_t place, int64_t variant)
{
    const struct call_place *where = &writing->call->call.places[place];
    uint64_t key =
        hash_mix(hash_mix(hash_mix(array, where->region), where->offset), (uint64_t)variant);
    if (map_get(&writing->emitter->slots, key) == NULL) {
        set_slot(writing->emitter, key, new_slot(writing->emitter, array));
        add_set_up(writing->emitter, array, slot_at(writing->emitter, key), variant);
    }
    text_add(&writing->out, "&%s[%zu]", arrays[array].name, slot_at(writing->emitter, key));
}

static size_t array_of_sync(enum call_kind kind)
{
    return kind <= CALL_MUTEX_UNLOCK     ? EMIT_MUTEXES
           : kind <= CALL_RWLOCK_UNLOCK  ? EMIT_RWLOCKS
           : kind <= CALL_COND_BROADCAST ? EMIT_CONDITIONS
           : kind <= CALL_SEM_POST       ? EMIT_SEMAPHORES
                                         : EMIT_BARRIERS;
}

static void add_sync(struct writing *writing, const struct call *call)
{
    if (call->kind == CALL_THREAD_CREATE) {
        int64_t id = draft_thread_id(writing->emitter->draft, writing->call->origin->child);
        text_add(&writing->out,
                 "pthread_create(&thread[%" PRId64 "], NULL, thread_@%" PRId64 ", NULL);", id - 1,
                 id);
        return;
    }
    size_t array = array_of_sync(call->kind);
    int64_t last = call->argument_count > 0 ? call->arguments[call->argument_count - 1] : 0;
    text_add(&writing->out, "%s(",
             call->kind != CALL_RWLOCK_LOCK ? call_name(call->kind)
             : last != 0                    ? "pthread_rwlock_wrlock"
                                            : "pthread_rwlock_rdlock");
    add_lock(writing, array, 0, array == EMIT_MUTEXES || array == EMIT_BARRIERS ? last : 0);
    if (call->kind == CALL_COND_WAIT) {
        text_add(&writing->out, ", ");
        add_lock(writing, EMIT_MUTEXES, 1, last);
    }
    text_add(&writing->out, ");");
}

static void add_site(struct writing *writing)
{
    const json_t *site =
        json_array_get(writing->emitter->draft->script->trace->sites, writing->call->call.site);
    const json_t *frame = json_array_get(json_object_get(site, "frames"), 0);
    const char *file = basename(field_string(frame, "file"));
    if (file[0] != '\0') {
        text_add(&writing->out, " /* ");
        emit_harmless(&writing->out, file, strlen(file));
        text_add(&writing->out, ":%" PRId64 " */", field_integer(frame, "line"));
    }
}

char *emit_call(struct emitter *emitter, const struct draft_call *call)
{
    struct writing writing = {.emitter = emitter, .call = call};
    const struct form *form = form_of(call->call.kind);
    if (form->role == ROLE_SYNC) {
        add_sync(&writing, &call->call);
    } else if (call->call.kind == CALL_SLEEP) {
        struct timespec length = timespec_from_ns(call->call.arguments[0]);
        text_add(&writing.out, "nanosleep(&(struct timespec){%ld, %ld}, NULL);", length.tv_sec,
                 length.tv_nsec);
        emitter->uses_sleeps = true;
    } else {
        add_by_form(&writing, form);
    }
    add_site(&writing);
    return emit_take(&writing.out);
}
