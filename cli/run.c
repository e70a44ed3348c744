#include "cli/commands.h"
#include "cli/placement.h"
#include "cli/planning.h"
#include "cli/report.h"

int command_run(const struct options *options, json_t **result)
{
    struct trace_header header = {0};
    struct plan plan = {0};
    int status = EXIT_BAD_INPUT;
    if (placement_decide(&header, options) && plan_prepare(&plan, &header, options)) {
        status = plan_execute(&plan, options, NULL, result);
    }
    plan_free(&plan);
    trace_header_free(&header);
    return status;
}
