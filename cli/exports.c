#include "cli/exports.h"

#include <stdlib.h>
#include <string.h>

#include "cli/report.h"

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
        for (size_t i = 0; i < later; i++) {
            if (strncmp(exports.items[i], word, length) == 0 &&
                strcmp(exports.items[i], word) != 0) {
                report_notice("-x holds for every program of the job, so %s replaces %s", word,
                              exports.items[i]);
            }
        }
    }
}
