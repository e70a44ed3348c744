#include "replay/diagnosis/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"

enum {
    MAX_INLINED = 64,
    MAX_NESTING = 128
};

struct symbol_file {
    struct symbol_file *next;
    char *path;
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file cannot be read. */
};

/* The functions that hold an address, outermost first. */
struct scopes {
    Dwarf_Addr address;
    size_t count;
    Dwarf_Die functions[MAX_INLINED];
};

/* The "standard" finder would go on to ask a debuginfod server. */
static const Dwfl_Callbacks local_files_only = {.find_debuginfo = dwfl_build_id_find_debuginfo};

static Dwfl_Module *open_module(struct symbols *symbols, const char *path)
{
    for (struct symbol_file *file = symbols->files; file != NULL; file = file->next) {
        if (strcmp(file->path, path) == 0) {
            return file->module;
        }
    }
    struct symbol_file *file = memory_zeroed(1, sizeof(*file));
    file->next = symbols->files;
    symbols->files = file;
    file->path = memory_copy_text(path);
    file->session = dwfl_begin(&local_files_only);
    if (file->session != NULL) {
        file->module = dwfl_report_elf(file->session, path, path, -1, 0, true);
        dwfl_report_end(file->session, NULL, NULL);
    }
    return file->module;
}

void symbols_fini(struct symbols *symbols)
{
    while (symbols->files != NULL) {
        struct symbol_file *file = symbols->files;
        symbols->files = file->next;
        dwfl_end(file->session);
        free(file->path);
        free(file);
    }
}

/* clang writes no address index, so each unit is asked in turn. */
static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_nextcu(module, NULL, bias);
    while (unit != NULL && dwarf_haspc(unit, address - *bias) != 1) {
        unit = dwfl_module_nextcu(module, unit, bias);
    }
    return unit;
}

/* Unlike dwarf_getscopes(), looks inside entries that do not hold the address: a lambda's code is
 * described within the function that defines it. */
static bool find_scopes(Dwarf_Die *parent, struct scopes *scopes, unsigned depth)
{
    Dwarf_Die child;
    if (depth == MAX_NESTING || dwarf_child(parent, &child) != 0) {
        return false;
    }
    do {
        bool holds = dwarf_haspc(&child, scopes->address) == 1;
        int tag = dwarf_tag(&child);
        if (holds && scopes->count < MAX_INLINED &&
            (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)) {
            scopes->functions[scopes->count++] = child;
        }
        if (find_scopes(&child, scopes, depth + 1) || holds) {
            return true;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static void add_frame(json_t *frames, const char *function, const char *file, int64_t line)
{
    json_t *frame = json_object();
    field_set_string(frame, "function", function);
    if (file != NULL) {
        field_set_string(frame, "file", file);
        field_set_integer(frame, "line", line);
    }
    json_array_append_new(frames, frame);
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

static const char *caller_file(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files = NULL;
    if (dwarf_getsrcfiles(unit, &files, NULL) != 0) {
        return NULL;
    }
    return dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL);
}

static void add_source_frames(json_t *frames, Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = find_unit(module, address, &bias);
    Dwarf_Line *row = unit != NULL ? dwarf_getsrc_die(unit, address - bias) : NULL;
    int line = 0;
    if (row == NULL || dwarf_lineno(row, &line) != 0) {
        return;
    }
    const char *file = dwarf_linesrc(row, NULL, NULL);
    struct scopes scopes = {.address = address - bias};
    find_scopes(unit, &scopes, 0);
    if (scopes.count == 0) {
        add_frame(frames, dwfl_module_addrname(module, address), file, line);
    }
    while (scopes.count > 0) {
        Dwarf_Die *function = &scopes.functions[--scopes.count];
        add_frame(frames, dwarf_diename(function), file, line);
        file = caller_file(unit, function);
        line = (int)number_attribute(function, DW_AT_call_line);
    }
}

json_t *symbols_resolve(struct symbols *symbols, const char *path, uint64_t address)
{
    json_t *frames = json_array();
    Dwfl_Module *module = open_module(symbols, path);
    if (module != NULL) {
        add_source_frames(frames, module, address);
    }
    if (json_array_size(frames) == 0) {
        add_frame(frames, module != NULL ? dwfl_module_addrname(module, address) : NULL, NULL, 0);
        field_set_string(json_array_get(frames, 0), "module", path);
        field_set_integer(json_array_get(frames, 0), "offset", (int64_t)address);
    }
    return frames;
}
