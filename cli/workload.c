#include "cli/workload.h"

#include "cli/job/placement.h"

void workload_init(struct workload *workload, const struct trace *trace)
{
    *workload = (struct workload){.trace = *trace, .no_parameters = json_object()};
}

void workload_free(struct workload *workload)
{
    trace_header_free(&workload->placed);
    json_decref(workload->no_parameters);
}

bool workload_place(struct workload *workload, const struct options *options)
{
    struct trace_header *header = &workload->trace.header;
    struct options job = *options;
    struct job_part part = options->part_count > 0 ? options->parts[0] : (struct job_part){0};
    part.rank_count = header->rank_count;
    part.command = (struct words){header->programs[0].argv, 1};
    job.parts = &part;
    job.part_count = 1;
    if (!placement_decide(&workload->placed, &job)) {
        return false;
    }
    header->host_count = workload->placed.host_count;
    header->hosts = workload->placed.hosts;
    header->placement = workload->placed.placement;
    return true;
}

void workload_forget_parameters(struct workload *workload)
{
    workload->trace.header.parameters = workload->no_parameters;
}
