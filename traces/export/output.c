#include "traces/export/output.h"

#include <stdbool.h>
#include <stdlib.h>

static ssize_t write_staged(void *file, const char *bytes, size_t length)
{
    staged_file_write(file, bytes, length);
    return (ssize_t)length;
}

enum hangar_status output_open(struct output *output, const char *path, struct hangar_error *error)
{
    output->file = staged_file_open(path, error);
    if (output->file == NULL) {
        return HANGAR_ERR_SYSTEM;
    }
    output->text = fopencookie(output->file, "w", (cookie_io_functions_t){.write = write_staged});
    if (output->text == NULL) {
        staged_file_discard(output->file);
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot write %s: out of memory", path);
    }
    return HANGAR_OK;
}

enum hangar_status output_commit(struct output *output, struct hangar_error *error)
{
    fclose(output->text);
    return staged_file_commit(output->file, error);
}

void output_discard(struct output *output)
{
    fclose(output->text);
    staged_file_discard(output->file);
}

void output_json(FILE *text, json_t *value)
{
    json_dumpf(value, text,
               JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
}

static bool is_plain(char letter)
{
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
}

/* Nearly every string is plain, and there are millions. */
void output_string(FILE *text, const char *value)
{
    const char *end = value;
    while (is_plain(*end)) {
        end++;
    }
    json_t *escaped = *end != '\0' ? json_string(value) : NULL;
    if (escaped != NULL) {
        output_json(text, escaped);
        return;
    }
    fputc('"', text);
    fwrite(value, 1, (size_t)(end - value), text);
    for (; *end != '\0'; end++) {
        fputc(is_plain(*end) ? *end : '?', text);
    }
    fputc('"', text);
}
