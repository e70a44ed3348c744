#include <string.h>

#include "cli/cluster/cluster.h"
#include "cli/commands.h"
#include "cli/job/exports.h"
#include "cli/job/placement.h"
#include "cli/job/planning.h"
#include "cli/support/report.h"

static void comment_on_flags(const struct options *options, const struct trace_header *header)
{
    if (options->ignored.count > 0) {
        char flags[1024];
        words_join(options->ignored, ", ", flags, sizeof(flags));
        report_notice("ignoring what only a real launcher acts on: %s", flags);
    }
    if (options->mapped && options->older_mapping != NULL) {
        report_notice("ignoring %s, because --map-by overrules it, as in Open MPI 4.1",
                      options->older_mapping);
    }
    exports_check(options->exports);
    if (options->display_map) {
        placement_print(header);
    }
}

/* Where a scenario's program was compiled to is of no use to the reader of a trace. */
static void shorten_program_names(struct trace_header *header)
{
    for (uint32_t i = 0; i < header->program_count; i++) {
        char *path = header->programs[i].argv[0];
        memmove(path, basename(path), strlen(basename(path)) + 1);
    }
}

bool plan_prepare_job(struct plan *plan, struct trace_header *header, const struct options *options)
{
    if (!placement_decide(header, options) || !plan_prepare(plan, header, options)) {
        return false;
    }
    if (options->scenario != NULL) {
        shorten_program_names(header);
    }
    comment_on_flags(options, header);
    return true;
}

int command_run(const struct options *options, json_t **result)
{
    if (options->trace_path != NULL) {
        return command_replay(options, result);
    }
    if (cluster_is_joined()) {
        return cluster_run(options, result);
    }
    struct trace_header header = {0};
    struct plan plan = {0};
    int status = EXIT_BAD_INPUT;
    if (plan_prepare_job(&plan, &header, options)) {
        status = plan_execute(&plan, options, NULL, result);
    }
    plan_free(&plan);
    trace_header_free(&header);
    return status;
}
