#include "cli/trace_input.h"

#include "cli/scenario/scenario.h"

bool trace_input_open(struct trace *trace, const char *path)
{
    struct hangar_error error;
    return trace_open(trace, path, &error) == HANGAR_OK ||
           scenario_refuse_missing(path, error.text);
}
