/* A trace's table has an object for each site. `frames` holds the program's frames there. Where
 * threads stopped, `stacks` holds their distinct stacks and `threads` says which is whose, so that
 * a replay with no program can still show how the program got there. So do findings' stacks. */
#include "replay/diagnosis/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/sites.h"
#include "replay/diagnosis/field.h"

enum {
    THREAD_KEY_BYTES = 48
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes != NULL; prefixes++) {
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_in_folder(const char *path, const char *folder)
{
    char *real_path = realpath(path, NULL);
    char *real_folder = realpath(folder, NULL);
    bool inside = real_path != NULL && real_folder != NULL &&
                  strncmp(real_path, real_folder, strlen(real_folder)) == 0 &&
                  real_path[strlen(real_folder)] == '/';
    free(real_folder);
    free(real_path);
    return inside;
}

static bool is_programs_module(const struct stacks *stacks, const char *path)
{
    static const char *const runtimes[] = {
        "libc.so",  "ld-linux", "linux-vdso", "libpthread", "libstdc++",        "libc++",
        "libgcc_s", "libevent", "libsimgrid", "libgomp",    "libboost_context", NULL};
    const char *folder = stacks->input->library_folder;
    return !starts_with_any(basename(path), runtimes) &&
           (folder == NULL || !is_in_folder(path, folder));
}

/* Code from the system's headers, or its start-up code, compiled into the program. */
static bool is_systems_frame(const json_t *frame)
{
    static const char *const folders[] = {"/usr/include/", "/usr/lib/gcc/", "/usr/bin/../",
                                          "/usr/lib/llvm", NULL};
    static const char *const symbols[] = {"_start", "_ZNSt", "_ZNKSt", "_ZSt", NULL};
    const char *file = field_string(frame, "file");
    if (file[0] == '\0') {
        const char *function = field_string(frame, "function");
        return starts_with_any(function, symbols) || strstr(function, "__gthread") != NULL;
    }
    return starts_with_any(file, folders) || strstr(file, "/include/c++/") != NULL;
}

static const json_t *recorded_site(const struct stacks *stacks, uint32_t site)
{
    return json_array_get(stacks->input->recorded_sites, site - SITE_RECORDED);
}

/* Only the fields that we know, and only as clean text. */
static json_t *copy_recorded_frames(const json_t *recorded)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < min_size(json_array_size(recorded), (size_t)4 * BOARD_STACK_FRAMES);
         i++) {
        const json_t *source = json_array_get(recorded, i);
        bool has_file = field_has(source, "file");
        const char *name = has_file ? "file" : "module";
        const char *number = has_file ? "line" : "offset";
        json_t *frame = json_object();
        field_set_string(frame, "function", field_string(source, "function"));
        field_set_string(frame, name, field_string(source, name));
        field_set_integer(frame, number, field_integer(source, number));
        json_array_append_new(frames, frame);
    }
    return frames;
}

static json_t *resolve(struct stacks *stacks, uint32_t site, bool programs_only)
{
    if (site >= SITE_RECORDED) {
        return copy_recorded_frames(json_object_get(recorded_site(stacks, site), "frames"));
    }
    const char *path = NULL;
    uint64_t address = 0;
    if (!site_locate(stacks->input->board, site, &path, &address) ||
        (programs_only &&
         (stacks->input->board->job.played || !is_programs_module(stacks, path)))) {
        return json_array();
    }
    json_t *frames = symbols_resolve(&stacks->symbols, path, address);
    for (size_t i = json_array_size(frames); programs_only && i-- > 0;) {
        if (is_systems_frame(json_array_get(frames, i))) {
            json_array_remove(frames, i);
        }
    }
    return frames;
}

/* A borrowed array. */
static json_t *frames_at(struct stacks *stacks, uint32_t site, bool programs_only)
{
    uint64_t key = (uint64_t)site << 1 | programs_only;
    json_t *frames = map_get(&stacks->frames_by_site, key);
    if (frames == NULL) {
        frames = resolve(stacks, site, programs_only);
        map_put(&stacks->frames_by_site, key, frames);
    }
    return frames;
}

void stacks_fini(struct stacks *stacks)
{
    size_t cursor = 0;
    for (json_t *frames; (frames = map_next(&stacks->frames_by_site, &cursor)) != NULL;) {
        json_decref(frames);
    }
    map_clear(&stacks->frames_by_site);
    symbols_fini(&stacks->symbols);
}

json_t *stacks_place(struct stacks *stacks, uint32_t site)
{
    return json_incref(json_array_get(frames_at(stacks, site, true), 0));
}

static json_t *stack_at(struct stacks *stacks, const uint32_t *sites, size_t count,
                        bool programs_only)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < min_size(count, BOARD_STACK_FRAMES); i++) {
        json_array_extend(stack, frames_at(stacks, sites[i], programs_only));
    }
    return stack;
}

static json_t *captured_stack(struct stacks *stacks, const struct board_thread *thread,
                              bool programs_only)
{
    return stack_at(stacks, thread->frames, thread->frame_count, programs_only);
}

json_t *stacks_in_full(struct stacks *stacks, const struct board_thread *thread)
{
    return captured_stack(stacks, thread, false);
}

static void name_thread(char key[THREAD_KEY_BYTES], uint32_t rank, uint32_t thread)
{
    snprintf(key, THREAD_KEY_BYTES, "%u.%u", rank, thread);
}

static void name_finding(char key[THREAD_KEY_BYTES], uint32_t rank,
                         const struct board_finding *record, size_t index)
{
    snprintf(key, THREAD_KEY_BYTES, "%u.%u.%u.%zu", rank, record->thread, record->ordinal, index);
}

static json_t *recorded_stack(const struct stacks *stacks, uint32_t number, const char *key)
{
    const json_t *site = recorded_site(stacks, number);
    const json_t *threads = json_object_get(site, "threads");
    size_t index = field_has(threads, key) ? (size_t)field_integer(threads, key) : SIZE_MAX;
    return copy_recorded_frames(json_array_get(json_object_get(site, "stacks"), index));
}

json_t *stacks_of_program(struct stacks *stacks, uint32_t rank, const struct board_thread *thread)
{
    char key[THREAD_KEY_BYTES];
    name_thread(key, rank, thread->id);
    json_t *stack = thread->site >= SITE_RECORDED ? recorded_stack(stacks, thread->site, key)
                                                  : captured_stack(stacks, thread, true);
    if (json_array_size(stack) == 0 && thread->call != 0) {
        json_array_extend(stack, frames_at(stacks, thread->site, true));
    }
    return stack;
}

/* Frames of the gate, the player and the simulator differ between a run and its replays. Debug
 * information may have any prefix, so only the two folders nearest to the file count. */
static bool is_engines_frame(const json_t *frame)
{
    static const char *const folders[] = {"/engine/", "/transports/", NULL};
    const char *file = field_string(frame, "file");
    const char *slash = strrchr(file, '/');
    if (strcmp(basename(file), "pool.h") == 0) {
        return false; /* Its inline functions only pass the site on. */
    }
    for (int level = 0; level < 2 && slash != NULL; level++) {
        slash = memrchr(file, '/', (size_t)(slash - file));
        if (slash != NULL && starts_with_any(slash, folders)) {
            return true;
        }
    }
    return false;
}

json_t *stacks_of_engine(struct stacks *stacks, const uint32_t *sites, size_t count)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < min_size(count, BOARD_STACK_FRAMES); i++) {
        const json_t *frames = frames_at(stacks, sites[i], false);
        bool programs = json_array_size(frames_at(stacks, sites[i], true)) > 0;
        for (size_t j = 0; j < json_array_size(frames) && !programs; j++) {
            if (is_engines_frame(json_array_get(frames, j))) {
                json_array_append(stack, json_array_get(frames, j));
            }
        }
    }
    return stack;
}

json_t *stacks_of_finding(struct stacks *stacks, uint32_t rank, const struct board_finding *record,
                          size_t index)
{
    const struct finding_stack *taken = &record->finding.stacks[index];
    char key[THREAD_KEY_BYTES];
    name_finding(key, rank, record, index);
    json_t *programs = taken->site >= SITE_RECORDED
                           ? recorded_stack(stacks, taken->site, key)
                           : stack_at(stacks, taken->frames, taken->frame_count, true);
    if (json_array_size(programs) == 0 && taken->call != 0) {
        json_array_extend(programs, frames_at(stacks, taken->site, true));
    }
    json_t *stack =
        stacks_of_engine(stacks, taken->frames, record->finding.in_engine ? taken->frame_count : 0);
    json_array_extend(stack, programs);
    json_decref(programs);
    return stack;
}

/* Takes `stack`. */
static void keep_stack(json_t *site, const char *key, json_t *stack)
{
    if (site == NULL || json_array_size(stack) == 0) {
        json_decref(stack);
        return;
    }
    const json_t *known = json_object_get(site, "stacks");
    size_t index = 0;
    while (index < json_array_size(known) && !json_equal(json_array_get(known, index), stack)) {
        index++;
    }
    if (index == json_array_size(known)) {
        field_append(site, "stacks", json_incref(stack));
    }
    if (!field_has(site, "threads")) {
        json_object_set_new(site, "threads", json_object());
    }
    field_set_integer(json_object_get(site, "threads"), key, (int64_t)index);
    json_decref(stack);
}

static void keep_stacks(struct stacks *stacks, json_t *table, uint32_t rank)
{
    const struct board *board = stacks->input->board;
    char key[THREAD_KEY_BYTES];
    board_for_each (struct board_thread, thread, board, board_rank(board, rank)->threads) {
        name_thread(key, rank, thread->id);
        keep_stack(json_array_get(table, thread->site), key, captured_stack(stacks, thread, true));
    }
    board_for_each (struct board_finding, record, board, board_rank(board, rank)->findings) {
        for (size_t i = 0; i < FINDING_STACKS; i++) {
            const struct finding_stack *taken = &record->finding.stacks[i];
            name_finding(key, rank, record, i);
            keep_stack(json_array_get(table, taken->site), key,
                       stack_at(stacks, taken->frames, taken->frame_count, true));
        }
    }
}

json_t *diagnosis_sites(const struct diagnosis_input *input)
{
    if (input->board->job.played && json_is_array(input->recorded_sites)) {
        return json_deep_copy(input->recorded_sites);
    }
    struct stacks stacks = {.input = input};
    json_t *table = json_array();
    for (uint32_t site = 0; site <= site_count(input->board); site++) {
        json_array_append_new(table, json_pack("{sO}", "frames", frames_at(&stacks, site, true)));
    }
    for (uint32_t rank = 0; rank < input->board->job.rank_count; rank++) {
        keep_stacks(&stacks, table, rank);
    }
    stacks_fini(&stacks);
    return table;
}
