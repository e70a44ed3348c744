/* The program's frame: a function for each thread, which ranks that do the same share, and main. */
#include "replay/search/emit.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"

enum {
    COMMENT_WIDTH = 96
};

struct program {
    struct emitter emitter;
    struct pointers bodies; /* The functions of each rank that differs from those before it. */
    size_t *body_of_rank;
    int64_t thread_level; /* -1 for MPI_Init. */
};

/* `lines` has no text from a trace. */
static void add_lines(struct text *out, const char *lines)
{
    emit_lines(out, lines, strlen(lines));
}

void emit_harmless(struct text *out, const char *text, size_t length)
{
    char *copy = memory_copy(text, length);
    for (size_t i = 0; i < length; i++) {
        if (!isalnum((unsigned char)text[i]) && !strchr(" !\"#%&'()+,-./:;<=>[]^_`{}", text[i])) {
            copy[i] = '_';
        }
    }
    text_add(out, "%.*s", (int)length, copy);
    free(copy);
}

/* ---- Threads and ranks. ---- */

static enum call_kind kind_at(const struct draft_thread *thread, size_t index)
{
    return index < thread->calls.count
               ? ((struct draft_call *)thread->calls.items[index])->call.kind
               : CALL_NONE;
}

/* Leaves out the calls that main() or the end of a function makes anyway. */
static size_t end_of_body(const struct draft_thread *thread)
{
    size_t end = thread->calls.count;
    const struct draft_call *last = pointers_last(&thread->calls);
    if (thread->id > 0) {
        return end - (kind_at(thread, end - 1) == CALL_THREAD_EXIT);
    }
    bool plain = kind_at(thread, end - 1) == CALL_EXIT && last->call.arguments[0] == 0 &&
                 kind_at(thread, end - 2) == CALL_MPI_FINALIZE;
    return plain ? end - 2 : end;
}

/* The polls that a thread ends with go round until one of them finds something. */
static char *write_polling(struct emitter *emitter, const struct draft_thread *thread, size_t *at)
{
    struct text loop = {0};
    add_lines(&loop, "for (int done = 0; !done;) {\n");
    for (size_t first = *at; *at < thread->calls.count; ++*at) {
        char *poll = emit_call(emitter, thread->calls.items[*at]);
        text_add(&loop, "    %s%s", *at > first ? "if (!done) " : "", poll);
        text_break(&loop);
        free(poll);
    }
    text_add(&loop, "}");
    return emit_take(&loop);
}

static void list_statements(struct program *program, const struct draft_thread *thread,
                            struct pointers *statements)
{
    struct emitter *emitter = &program->emitter;
    bool initialised = thread->id > 0;
    for (size_t at = 0, end = end_of_body(thread); at < end; at++) {
        const struct draft_call *call = thread->calls.items[at];
        enum call_kind kind = call->call.kind;
        if (!initialised && (kind == CALL_MPI_INIT || kind == CALL_MPI_INIT_THREAD)) {
            int64_t level = kind == CALL_MPI_INIT ? -1 : call->call.arguments[1];
            program->thread_level = level > program->thread_level ? level : program->thread_level;
            initialised = true;
        } else if (!initialised && kind >= CALL_FIRST_MPI) {
            emitter->failed = true;
            hangar_error_set(emitter->error, HANGAR_ERR_INVALID,
                             "--emit-c cannot write %s before MPI_Init", call_name(kind));
        } else if (call->origin != NULL && call->origin->idle) {
            pointers_add(statements, write_polling(emitter, thread, &at));
        } else {
            pointers_add(statements, emit_call(emitter, call));
        }
    }
}

static void add_statements(struct text *out, struct pointers *statements)
{
    emit_fold(statements);
    for (size_t i = 0; i < statements->count; i++) {
        emit_indented(out, statements->items[i]);
    }
    pointers_free_all(statements);
}

static void add_function(struct program *program, const struct draft_thread *thread,
                         struct text *out)
{
    struct pointers statements = {0};
    list_statements(program, thread, &statements);
    if (thread->id > 0) {
        text_add(out, "static void *thread_@%u(void *unused)", thread->id);
        add_lines(out, "\n{\n");
        add_statements(out, &statements);
        add_lines(out, "    return unused;\n}\n\n");
    } else if (statements.count > 0) {
        add_lines(out, "static void rank_@(void)\n{\n");
        add_statements(out, &program->emitter.set_up);
        add_statements(out, &statements);
        add_lines(out, "}\n\n");
    }
}

/* A thread has a higher number than the one that made it, so the last is written first. */
static void write_rank(struct program *program, struct draft_thread *const *threads, size_t count)
{
    struct emitter *emitter = &program->emitter;
    struct text text = {0};
    memset(emitter->used, 0, sizeof(emitter->used));
    for (size_t i = 0; i < count; i++) {
        emit_assign_slots(emitter, threads[i]);
    }
    for (size_t i = count; i-- > 0;) {
        add_function(program, threads[i], &text);
    }
    map_clear(&emitter->slots);
    size_t body = 0;
    while (body < program->bodies.count &&
           strcmp(program->bodies.items[body], text_string(&text)) != 0) {
        body++;
    }
    if (body == program->bodies.count) {
        pointers_add(&program->bodies, emit_take(&text));
    }
    program->body_of_rank[threads[0]->rank] = body;
    text_clear(&text);
}

static uint32_t first_rank_with(const struct program *program, size_t body)
{
    uint32_t rank = 0;
    while (program->body_of_rank[rank] != body) {
        rank++;
    }
    return rank;
}

/* Functions are named after the first rank that runs them, for which '@' has stood so far. */
static void add_bodies(const struct program *program, struct text *out)
{
    for (size_t body = 0; body < program->bodies.count; body++) {
        char *text = program->bodies.items[body];
        for (char *mark; (mark = strchr(text, '@')) != NULL; text = mark + 1) {
            *mark = '\0';
            add_lines(out, text);
            text_add(out, "%u%s", first_rank_with(program, body), mark[1] == '(' ? "" : "_");
            *mark = '@';
        }
        add_lines(out, text);
    }
}

/* ---- What surrounds them. ---- */

static void add_paragraph(struct text *out, const char *text)
{
    for (bool command = text[0] == ' '; *text != '\0'; text += strspn(text, " ")) {
        size_t length = strlen(text);
        if (!command && length > COMMENT_WIDTH) {
            const char *space = memrchr(text, ' ', COMMENT_WIDTH);
            length = space != NULL ? (size_t)(space - text) : strcspn(text, " ");
        }
        text_add(out, " * ");
        emit_harmless(out, text, length);
        text_break(out);
        text += length;
    }
}

static void add_comment(struct text *out, const json_t *paragraphs)
{
    add_lines(out, "/*\n");
    for (size_t i = 0; i < json_array_size(paragraphs); i++) {
        add_lines(out, i > 0 ? " *\n" : "");
        add_paragraph(out, json_string_value(json_array_get(paragraphs, i)));
    }
    add_lines(out, " */\n");
}

static void add_buffer_function(const struct emitter *emitter, struct text *out)
{
    add_lines(out, "/* Fresh zeroes, with room to spare. Their values do not matter. */\n"
                   "static void *buffer(long count, MPI_Datatype datatype)\n{\n");
    if (emitter->lengths[form_object_kind('t')] == 0) {
        add_lines(out, "    int size;\n"
                       "    MPI_Type_size(datatype, &size);\n"
                       "    return calloc(count + 1, 2 * size);\n}\n\n");
        return;
    }
    add_lines(out, "    MPI_Aint lb, extent, span;\n"
                   "    MPI_Type_get_extent(datatype, &lb, &extent);\n"
                   "    MPI_Type_get_true_extent(datatype, &lb, &span);\n"
                   "    long half = count * labs(extent) + span + 1;\n"
                   "    return (char *)calloc(2, half) + half - lb;\n}\n\n");
}

static void add_preamble(const struct emitter *emitter, struct text *out)
{
    bool threaded = false;
    for (size_t array = EMIT_THREADS; array < EMIT_ARRAY_COUNT; array++) {
        threaded = threaded || emitter->lengths[array] > 0;
    }
    add_lines(out, threaded || emitter->uses_sleeps ? "#define _XOPEN_SOURCE 700\n" : "");
    add_lines(out, threaded ? "#include <mpi.h>\n#include <pthread.h>\n" : "#include <mpi.h>\n");
    add_lines(out, emitter->lengths[EMIT_SEMAPHORES] > 0 ? "#include <semaphore.h>\n" : "");
    add_lines(out, "#include <stdio.h>\n#include <stdlib.h>\n");
    add_lines(out, emitter->uses_sleeps ? "#include <time.h>\n\n" : "\n");
    size_t before = out->length;
    emit_declarations(emitter, out);
    add_lines(out, out->length > before ? "\n" : "");
    if (emitter->uses_buffers) {
        add_buffer_function(emitter, out);
    }
    if (emitter->uses_typed_mutexes) {
        add_lines(out, "static void init_mutex(pthread_mutex_t *lock, int kind)\n{\n"
                       "    pthread_mutexattr_t attributes;\n"
                       "    pthread_mutexattr_init(&attributes);\n"
                       "    pthread_mutexattr_settype(&attributes, kind);\n"
                       "    pthread_mutex_init(lock, &attributes);\n}\n\n");
    }
}

static void add_switch(const struct program *program, struct text *out)
{
    add_lines(out, "    switch (rank) {\n");
    for (size_t body = 0; body < program->bodies.count; body++) {
        if (*(char *)program->bodies.items[body] == '\0') {
            continue;
        }
        for (uint32_t rank = 0; rank < program->emitter.draft->rank_count; rank++) {
            if (program->body_of_rank[rank] == body) {
                text_add(out, "    case %u:", rank);
                text_break(out);
            }
        }
        text_add(out, "        rank_%u();", first_rank_with(program, body));
        add_lines(out, "\n        break;\n");
    }
    add_lines(out, "    }\n");
}

static void add_main(const struct program *program, struct text *out)
{
    static const char *const levels[] = {"SINGLE", "FUNNELED", "SERIALIZED", "MULTIPLE"};
    uint32_t ranks = program->emitter.draft->rank_count;
    add_lines(out, "int main(int argc, char **argv)\n{\n    int rank, size;\n");
    if (program->thread_level < 0) {
        text_add(out, "    MPI_Init(&argc, &argv);");
    } else {
        text_add(out, "    MPI_Init_thread(&argc, &argv, MPI_THREAD_%s, &(int){0});",
                 levels[min_size((size_t)program->thread_level, ARRAY_LENGTH(levels) - 1)]);
    }
    add_lines(out, "\n    MPI_Comm_rank(MPI_COMM_WORLD, &rank);\n"
                   "    MPI_Comm_size(MPI_COMM_WORLD, &size);\n");
    text_add(out, "    if (size != %u) {", ranks);
    text_break(out);
    text_add(out, "        fputs(\"run this with -np %u\\n\", stderr);", ranks);
    add_lines(out, "\n        MPI_Abort(MPI_COMM_WORLD, 2);\n    }\n");
    add_switch(program, out);
    add_lines(out, "    MPI_Finalize();\n    return 0;\n}\n");
}

static bool has_synchronous_sends(const struct draft *draft)
{
    json_t *header = draft_header(draft, 0);
    bool has = field_is(json_object_get(header, "parameters"), "mpi_synchronous_sends", "true");
    json_decref(header);
    return has;
}

bool emit_program(const struct draft *draft, const json_t *paragraphs, struct text *out,
                  struct hangar_error *error)
{
    struct program program = {.emitter = {.draft = draft, .error = error},
                              .body_of_rank = memory_zeroed(draft->rank_count, sizeof(size_t)),
                              .thread_level = -1};
    program.emitter.synchronous_sends = has_synchronous_sends(draft);
    struct draft_thread *const *threads = (struct draft_thread *const *)draft->threads.items;
    for (size_t first = 0, end = 0; first < draft->threads.count; first = end) {
        while (end < draft->threads.count && threads[end]->rank == threads[first]->rank) {
            end++;
        }
        write_rank(&program, threads + first, end - first);
    }
    add_comment(out, paragraphs);
    add_preamble(&program.emitter, out);
    add_bodies(&program, out);
    add_main(&program, out);
    pointers_free_all(&program.bodies);
    pointers_free_all(&program.emitter.set_up);
    free(program.body_of_rank);
    return !program.emitter.failed;
}
