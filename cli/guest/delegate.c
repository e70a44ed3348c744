/* The same command runs again in the guest. Its result and trace come back as streams and are
 * written here, so they can go wherever they could in another world, and appear whole or not at
 * all. The guest's view of our files has no unnamed files, and none of our pipes or devices. */
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/guest/client.h"
#include "cli/guest/guest.h"
#include "cli/support/layout.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"
#include "traces/staged_file.h"

#define DELEGATE_VARIABLE "HANGAR_GUEST_DELEGATE"
#define WITH_TRACE "result,trace"

struct outputs {
    char *result;
    size_t result_bytes;
    struct staged_file *trace;
};

static void collect(void *context, enum relay_id id, const char *bytes, size_t length)
{
    struct outputs *outputs = context;
    if (id == RELAY_RESULT) {
        outputs->result = memory_resize(outputs->result, outputs->result_bytes + length + 1, 1);
        memcpy(outputs->result + outputs->result_bytes, bytes, length);
        outputs->result_bytes += length;
    } else if (outputs->trace != NULL) {
        staged_file_write(outputs->trace, bytes, length);
    }
}

static int run_again(const char *name, struct words words, struct outputs *outputs)
{
    struct path self = layout_path("bin/hangar");
    char **argv = memory_zeroed(words.count + 3, sizeof(char *));
    argv[0] = self.text;
    argv[1] = (char *)name;
    memcpy((void *)(argv + 2), (void *)words.items, words.count * sizeof(char *));
    setenv(DELEGATE_VARIABLE, outputs->trace != NULL ? WITH_TRACE : "result", 1);
    int status = client_run(&(struct errand){argv, collect, outputs});
    free((void *)argv);
    return status;
}

int guest_delegate(const char *name, struct words words, const struct options *options,
                   json_t **result)
{
    if (options->trace_path != NULL && !client_can_see(options->trace_path)) {
        return EXIT_BAD_INPUT;
    }
    struct outputs outputs = {0};
    struct hangar_error error;
    /* Other commands may write no trace, or several. */
    bool one_job = strcmp(name, "run") == 0 || strcmp(name, "replay") == 0;
    if (one_job && options->record_path != NULL &&
        (outputs.trace = staged_file_open(options->record_path, &error)) == NULL) {
        report_notice("%s", error.text);
        return EXIT_BAD_INPUT;
    }
    int status = run_again(name, words, &outputs);
    *result = json_loadb(outputs.result, outputs.result_bytes, JSON_ALLOW_NUL, NULL);
    free(outputs.result);
    if (*result == NULL || outputs.trace == NULL) {
        staged_file_discard(outputs.trace);
    } else if (staged_file_commit(outputs.trace, &error) != HANGAR_OK) {
        report_notice("%s", error.text);
        return EXIT_BAD_INPUT;
    }
    return status;
}

void guest_redirect_outputs(struct options *options)
{
    static_assert(RELAY_RESULT == 3 && RELAY_TRACE == 4, "the paths below name them");
    const char *wanted = getenv(DELEGATE_VARIABLE);
    if (wanted == NULL) {
        return;
    }
    options->json_path = "/dev/fd/3";
    if (strcmp(wanted, WITH_TRACE) == 0) {
        options->record_path = "/dev/fd/4";
    }
    fcntl(RELAY_RESULT, F_SETFD, FD_CLOEXEC);
    fcntl(RELAY_TRACE, F_SETFD, FD_CLOEXEC);
    unsetenv(DELEGATE_VARIABLE);
}
