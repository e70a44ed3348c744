#include "cli/capture/capture.h"
#include "cli/commands.h"
#include "cli/partial_trace.h"
#include "cli/support/report.h"
#include "replay/diagnosis/diagnosis.h"

int command_explain(const struct options *options, json_t **result)
{
    if (capture_has_logs(options->trace_path)) {
        return capture_explain_logs(options, result);
    }
    struct trace trace;
    if (!partial_trace_open(&trace, options->trace_path)) {
        return EXIT_BAD_INPUT;
    }
    if (trace_is_partial(&trace)) {
        partial_trace_describe(&trace, options->full);
    }
    diagnosis_print(trace.result, options->full, stdout);
    if (trace_is_partial(&trace)) {
        partial_trace_print_latest(trace.result, options->full);
    }
    *result = json_incref(trace.result);
    trace_close(&trace);
    return 0;
}
