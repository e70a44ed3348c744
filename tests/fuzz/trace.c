/* A trace goes through all that reads one in the `hangar` command itself. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/job/settings.h"
#include "replay/diagnosis/diagnosis.h"
#include "replay/search/emit.h"
#include "tests/fuzz/fuzz.h"

static void explain(const struct trace *trace, bool full)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    diagnosis_print(trace->result, full, out);
    fclose(out);
    for (size_t i = 0; i < length; i++) {
        assert(text[i] == '\n' || ((unsigned char)text[i] >= ' ' && text[i] != '\x7f'));
    }
    free(text);
}

static void read_line_order(const struct trace *trace)
{
    struct trace_line_cursor cursor = {.trace = trace};
    for (struct trace_line_run run; trace_line_cursor_next(&cursor, &run);) {
    }
    trace_line_cursor_close(&cursor);
}

static void resolve_parameters(const struct trace *trace)
{
    struct settings settings = {0};
    settings_resolve(&settings, &(struct options){.world = world_at(0)}, &(struct platform){0},
                     trace->header.parameters);
    settings_free(&settings);
}

static void emit(const struct script *script)
{
    struct selection selection;
    struct draft draft;
    struct text program = {0};
    struct hangar_error error;
    selection_init(&selection, script, NULL);
    draft_make(&draft, script, &selection);
    emit_program(&draft, NULL, &program, &error);
    text_clear(&program);
    draft_free(&draft);
    selection_free(&selection);
}

void fuzz_trace(const uint8_t *bytes, size_t length)
{
    struct trace trace;
    struct hangar_error error;
    if (trace_open(&trace, fuzz_file(bytes, length), &error) != HANGAR_OK) {
        return;
    }
    explain(&trace, length % 2 == 0);
    read_line_order(&trace);
    resolve_parameters(&trace);
    struct script script;
    if (script_load(&script, &trace, &error)) {
        emit(&script);
    }
    script_free(&script);
    trace_close(&trace);
}
