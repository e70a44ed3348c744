#include "cli/support/output_paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/support/layout.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"
#include "traces/staged_file.h"

/* The one name of a file that need not exist yet. */
static struct path resolve(const char *path)
{
    struct path resolved;
    if (realpath(path, resolved.text) != NULL) {
        return resolved;
    }
    const char *name = basename(path);
    struct path folder;
    snprintf(folder.text, sizeof(folder.text), "%.*s.", (int)(name - path), path);
    size_t length = realpath(folder.text, resolved.text) != NULL ? strlen(resolved.text) : 0;
    snprintf(resolved.text + length, sizeof(resolved.text) - length, "/%s",
             length > 0 ? name : path);
    return resolved;
}

static bool same_file(const char *a, const char *b)
{
    struct stat file;
    if (a == NULL || b == NULL || (stat(a, &file) == 0 && !S_ISREG(file.st_mode))) {
        return false;
    }
    return strcmp(resolve(a).text, resolve(b).text) == 0;
}

static bool spares_inputs(const struct options *options, const char *option, const char *output)
{
    bool clash =
        same_file(output, options->trace_path) || same_file(output, options->platform_path);
    for (size_t i = 0; i < options->part_count; i++) {
        clash = clash || same_file(output, options->parts[i].command.items[0]);
    }
    for (size_t i = 0; i < options->programs.count; i++) {
        clash = clash || same_file(output, options->programs.items[i]);
    }
    return !clash ||
           report_refusal("%s %s would overwrite an input of this command", option, output);
}

bool output_paths_are_distinct(const struct options *options)
{
    const struct {
        const char *option, *path;
    } outputs[] = {{"--json", options->json_path},
                   {"--record", options->record_path},
                   {"-o", options->output_path},
                   {"--emit-c", options->source_path}};
    for (size_t i = 0; i < ARRAY_LENGTH(outputs); i++) {
        for (size_t j = i + 1; j < ARRAY_LENGTH(outputs); j++) {
            if (same_file(outputs[i].path, outputs[j].path)) {
                return report_refusal("%s and %s both name %s", outputs[i].option,
                                      outputs[j].option, outputs[i].path);
            }
        }
        if (!spares_inputs(options, outputs[i].option, outputs[i].path)) {
            return false;
        }
    }
    return true;
}

static bool overwrites(const char *output, const char *input)
{
    struct stat written;
    struct stat read;
    return output != NULL && stat(output, &written) == 0 && stat(input, &read) == 0 &&
           S_ISREG(read.st_mode) && written.st_dev == read.st_dev && written.st_ino == read.st_ino;
}

static void add_paths(struct words *paths, struct words lists, const char *separators)
{
    for (size_t i = 0; i < lists.count; i++) {
        words_append_split(paths, lists.items[i], separators);
    }
}

bool output_paths_spare_text_files(const struct options *options)
{
    struct words paths = {0};
    words_append_split(&paths, options->app_path != NULL ? options->app_path : "", "");
    add_paths(&paths, options->tune_files, FILE_LIST_SEPARATORS);
    add_paths(&paths, options->aggregate_files, FILE_LIST_SEPARATORS);
    add_paths(&paths, options->default_hostfiles, "");
    for (size_t i = 0; i < options->part_count; i++) {
        add_paths(&paths, options->parts[i].hostfiles, "");
    }
    bool spared = true;
    for (size_t i = 0; i < paths.count && spared; i++) {
        bool by_json = overwrites(options->json_path, paths.items[i]);
        spared = !(by_json || overwrites(options->record_path, paths.items[i])) ||
                 report_refusal("%s would overwrite %s, an input of this command",
                                by_json ? "--json" : "--record", paths.items[i]);
    }
    words_free(&paths);
    return spared;
}

bool output_path_is_writable(const char *path)
{
    struct hangar_error error;
    struct staged_file *file = staged_file_open(path, &error);
    bool opened = file != NULL;
    staged_file_discard(file);
    return opened || report_refusal("%s", error.text);
}
