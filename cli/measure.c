#include "cli/measure.h"

#include "cli/job/planning.h"
#include "cli/support/report.h"

static json_t *run(const struct plan *plan)
{
    struct hangar_error error;
    struct launch_outcome outcome;
    if (launch_job(plan, NULL, &outcome, &error) != HANGAR_OK) {
        report_notice("%s", error.text);
        return NULL;
    }
    return outcome.result;
}

json_t *measure_trace(const struct trace *trace, const struct options *options,
                      const struct timeline_sink *sink)
{
    struct trace_header header;
    struct plan plan = {
        .measuring = {true, {.compute = COMPUTE_FROM_TRACE, .compute_scale = 1}, sink}};
    json_t *result = plan_prepare_replay(&plan, &header, trace, options) ? run(&plan) : NULL;
    plan_free(&plan);
    trace_header_free(&header);
    return result;
}
