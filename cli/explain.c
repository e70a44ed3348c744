#include "cli/capture.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "replay/diagnosis/diagnosis.h"

int command_explain(const struct options *options, json_t **result)
{
    if (capture_has_logs(options->trace_path)) {
        return capture_explain_logs(options, result);
    }
    struct trace trace;
    struct hangar_error error;
    if (trace_open(&trace, options->trace_path, &error) != HANGAR_OK) {
        report_notice("%s", error.text);
        return EXIT_BAD_INPUT;
    }
    diagnosis_print(trace.result, options->full, stdout);
    *result = json_incref(trace.result);
    trace_close(&trace);
    return 0;
}
