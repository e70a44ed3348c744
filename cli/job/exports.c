#include "cli/job/exports.h"

#include <stdlib.h>
#include <string.h>

#include "cli/support/report.h"

bool exports_is_job_wide(const struct options *options, const char *word)
{
    bool is_a_programs = false;
    bool is_in_all = true;
    for (size_t part = 0; part < options->part_count; part++) {
        struct words own = options->parts[part].exports;
        for (size_t i = 0; i < own.count; i++) {
            is_a_programs |= own.items[i] == word;
        }
        is_in_all &= words_hold(own, word);
    }
    return !is_a_programs || is_in_all;
}

void exports_apply(struct words exports)
{
    struct words names = {0};
    for (size_t i = 0; i < exports.count; i++) {
        const char *word = exports.items[i];
        size_t length = strcspn(word, "=");
        const char *name = words_append_copy(&names, word, length);
        if (word[length] == '=') {
            setenv(name, word + length + 1, 1);
        } else if (getenv(name) == NULL) {
            report_notice("ignoring -x %s, which is not set here; -x %s=VALUE sets it", name, name);
        }
    }
    words_free(&names);
}

void exports_check(struct words exports)
{
    for (size_t later = 0; later < exports.count; later++) {
        const char *word = exports.items[later];
        size_t length = strcspn(word, "=") + 1;
        for (size_t i = 0; i < later && after_prefix(word, "OMPI_MCA_") != NULL; i++) {
            if (strncmp(exports.items[i], word, length) == 0 &&
                strcmp(exports.items[i], word) != 0) {
                report_notice("a parameter holds for every program of the job, so %s replaces %s",
                              word, exports.items[i]);
            }
        }
    }
}
