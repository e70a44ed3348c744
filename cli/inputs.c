#include "cli/inputs.h"

#include <sys/stat.h>

#include "cli/report.h"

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

bool inputs_are_spared(const struct options *options)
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
