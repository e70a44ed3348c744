#include "cli/options/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/support/report.h"
#include "engine/base/memory.h"

enum {
    JOBS = COMMAND_RUN | COMMAND_REPLAY,
    PLACED = COMMAND_RUN | COMMAND_FORECAST,
    CONFIGURED = JOBS | COMMAND_INFO,
    ANY = CONFIGURED | COMMAND_CAPTURE | COMMAND_EXPLAIN | COMMAND_SHRINK | COMMAND_CHECK |
          COMMAND_SCENARIO | COMMAND_EXPORT,
};

enum {
    MOST_JOBS = 1024
};

static struct job_part *current_part(const struct options *options)
{
    return &options->parts[options->part_count - 1];
}

static bool take_nothing(const struct use *use)
{
    (void)use;
    return true;
}

static bool take_switch(const struct use *use)
{
    *(bool *)use->field = true;
    return true;
}

static bool take_path(const struct use *use)
{
    *(const char **)use->field = use->values[0];
    return use->values[0][0] != '\0' || report_refusal("%s needs a file's name", use->spelling);
}

static bool take_text(const struct use *use)
{
    *(const char **)use->field = use->values[0];
    return true;
}

static bool take_word(const struct use *use)
{
    words_append(use->field, use->values[0]);
    return true;
}

static bool take_seconds(const struct use *use)
{
    char *rest = NULL;
    double seconds = strtod(use->values[0], &rest);
    if (rest == use->values[0] || *rest != '\0' || !(seconds >= 0 && seconds <= 1e9)) {
        return report_refusal("%s needs a number of seconds, not '%s'", use->spelling,
                              use->values[0]);
    }
    *(uint64_t *)use->field = (uint64_t)(seconds * (double)NS_PER_SECOND);
    return true;
}

/* K, M, G and T are powers of 1,024, with or without B or iB. */
static bool take_size(const struct use *use)
{
    static const char prefixes[] = "KMGT";
    char *unit = NULL;
    double bytes = strtod(use->values[0], &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit != '\0' ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix != NULL) {
        bytes *= (double)(UINT64_C(1) << (10 * (prefix - prefixes + 1)));
        unit += 1 + (unit[1] == 'i');
    }
    if (!(bytes >= 1 && bytes < 0x1p62) || (*unit != '\0' && strcasecmp(unit, "B") != 0)) {
        return report_refusal("%s needs a size, such as 500M or 2G, not '%s'", use->spelling,
                              use->values[0]);
    }
    *(uint64_t *)use->field = (uint64_t)bytes;
    return true;
}

static bool take_rank_count(const struct use *use)
{
    uint64_t count = 0;
    if (!parse_count(use->values[0], 1, TRACE_MAX_RANKS, &count)) {
        return report_refusal("%s needs a number of ranks from 1 to %d, not '%s'", use->spelling,
                              TRACE_MAX_RANKS, use->values[0]);
    }
    current_part(use->options)->rank_count = (uint32_t)count;
    return true;
}

static bool take_hosts(const struct use *use)
{
    words_append(&current_part(use->options)->hosts, use->values[0]);
    return true;
}

static bool take_hostfile(const struct use *use)
{
    struct words *files = &current_part(use->options)->hostfiles;
    if (!words_hold(*files, use->values[0])) {
        words_append(files, use->values[0]);
    }
    return true;
}

static bool take_timeout(const struct use *use)
{
    use->options->timed = true;
    return take_seconds(use);
}

static bool take_seed(const struct use *use)
{
    use->options->seeded = true;
    return parse_count(use->values[0], 0, INT64_MAX, &use->options->seed) ||
           report_refusal("%s needs a whole number from 0 to %" PRId64 ", not '%s'", use->spelling,
                          INT64_MAX, use->values[0]);
}

static bool take_positive(const struct use *use, uint64_t most)
{
    return parse_count(use->values[0], 1, most, use->field) ||
           report_refusal("%s needs a whole number from 1 to %" PRIu64 ", not '%s'", use->spelling,
                          most, use->values[0]);
}

static bool take_run_count(const struct use *use)
{
    return take_positive(use, INT64_MAX);
}

static bool take_job_count(const struct use *use)
{
    return take_positive(use, MOST_JOBS);
}

static bool take_time_limit(const struct use *use)
{
    return take_seconds(use) && (*(uint64_t *)use->field > 0 ||
                                 report_refusal("%s needs more than 0 seconds", use->spelling));
}

/* Job arrays count from 0 or from 1, so shard N is shard 0. */
static bool take_shard(const struct use *use)
{
    struct search_options *search = &use->options->search;
    const char *text = use->values[0];
    size_t length = strcspn(text, "/");
    if (text[length] != '/' ||
        !parse_count(text + length + 1, 1, INT32_MAX, &search->shard_count) ||
        !parse_count(words_append_copy(&use->options->copies, text, length), 0, search->shard_count,
                     &search->shard)) {
        return report_refusal("%s needs I/N, with I from 0 to N, such as 2/8, not '%s'",
                              use->spelling, text);
    }
    search->shard %= search->shard_count;
    return true;
}

static bool take_stop(const struct use *use)
{
    struct job_stop *stop = use->field;
    char *call = words_append_copy(&use->options->copies, use->values[0], strlen(use->values[0]));
    char *thread = strsep(&call, ":");
    char *rank = strsep(&thread, ".");
    uint64_t numbers[2] = {0};
    bool good = call != NULL && parse_count(rank, 0, TRACE_MAX_RANKS, &numbers[0]) &&
                (thread == NULL || parse_count(thread, 0, UINT32_MAX, &numbers[1])) &&
                parse_count(call, 1, INT64_MAX, &stop->call);
    stop->rank = (uint32_t)numbers[0];
    stop->thread = (uint32_t)numbers[1];
    return good || report_refusal("%s needs RANK[.THREAD]:CALL, such as 3:1 for the first MPI call "
                                  "of rank 3, not '%s'",
                                  use->spelling, use->values[0]);
}

static bool take_world(const struct use *use)
{
    use->options->world = world_find(use->values[0]);
    return use->options->world != NULL ||
           report_refusal("%s needs sim, host or roce, not '%s'", use->spelling, use->values[0]);
}

static bool take_setting(const struct use *use)
{
    struct options *options = use->options;
    options->settings =
        memory_resize(options->settings, options->setting_count + 1, sizeof(struct setting));
    options->settings[options->setting_count++] =
        (struct setting){use->spelling, use->values[0], use->values[1]};
    return true;
}

static bool take_export(const struct use *use)
{
    const char *text = use->values[0];
    if (strcspn(text, "=") == 0 || text[0] == '-') {
        return report_refusal("%s needs NAME or NAME=VALUE, not '%s'", use->spelling, text);
    }
    if (use->options->part_count > 0 && strchr(text, '=') != NULL) {
        words_append(&current_part(use->options)->exports, use->values[0]);
    }
    return take_word(use);
}

static bool take_ignored(const struct use *use)
{
    char text[256];
    bool valued = use->values[0] != NULL;
    snprintf(text, sizeof(text), "%s%s%s", use->spelling, valued ? " " : "",
             valued ? use->values[0] : "");
    if (!words_hold(use->options->ignored, text)) {
        words_append_copy(&use->options->ignored, text, strlen(text));
    }
    return true;
}

/* The policies that are ignored go by a file or a device that only the reporter has. */
static bool take_mapping(const struct use *use)
{
    const char *text = use->values[0];
    if (strncasecmp(text, "dist", 4) == 0 || strncasecmp(text, "seq", 3) == 0 ||
        strncasecmp(text, "rankfile", 8) == 0 || strncasecmp(text, "pe-list", 7) == 0) {
        return take_ignored(use);
    }
    use->options->mapped |= text[0] != ':';
    return mapping_parse(&use->options->mapping, use->spelling, text);
}

static bool take_ranking(const struct use *use)
{
    return mapping_parse_ranking(&use->options->mapping, use->spelling, use->values[0]);
}

/* An older flag that stands for --map-by with the policy `before`, its value if any, `after`. */
static bool map_as(const struct use *use, const char *before, const char *after)
{
    char policy[128];
    snprintf(policy, sizeof(policy), "%s%s%s", before, use->values[0] != NULL ? use->values[0] : "",
             after);
    struct options *options = use->options;
    bool only_modifies = policy[0] == ':';
    struct mapping overruled = {0};
    options->older_mapping = only_modifies ? options->older_mapping : use->spelling;
    return mapping_parse(options->mapped && !only_modifies ? &overruled : &options->mapping,
                         use->spelling, policy);
}

static bool take_per_node(const struct use *use)
{
    return map_as(use, use->values[0] != NULL ? "ppr:" : "ppr:1", ":node");
}

static bool take_per_socket(const struct use *use)
{
    return map_as(use, "ppr:", ":socket");
}

static bool take_pattern(const struct use *use)
{
    return map_as(use, "ppr:", "");
}

static bool take_cores_per_rank(const struct use *use)
{
    return map_as(use, ":pe=", "");
}

static bool take_by_node(const struct use *use)
{
    return map_as(use, "node", "");
}

static bool take_by_slot(const struct use *use)
{
    return map_as(use, "slot", "");
}

#define FIELD(member) offsetof(struct options, member)

/* Flags of mpirun that only concern a real launcher. */
#define IGNORED(values, ...) \
    { \
        {__VA_ARGS__}, values, COMMAND_RUN, take_ignored, 0, NULL \
    }

/* clang-format off */
static const struct option table[] = {
    {{"-np", "-n", "-c"}, "N", PLACED, take_rank_count, 0,
     "Number of ranks; by default one for each slot"},
    {{"--host", "-H"}, "A,B:SLOTS", PLACED, take_hosts, 0,
     "Virtual nodes to place the ranks on"},
    {{"--hostfile", "--machinefile"}, "FILE", PLACED, take_hostfile, 0,
     "Virtual nodes, one to a line; --host selects from them"},
    {{"--map-by"}, "POLICY", PLACED, take_mapping, 0,
     "slot, node, core, socket or ppr:N:OBJECT, and modifiers"},
    {{"--rank-by"}, "POLICY", PLACED, take_ranking, 0,
     "Number the ranks by slot or by node"},
    {{"-N", "--npernode"}, "N", PLACED, take_per_node, 0,
     "Ranks on each node; makes the nodes if none is named"},
    {{"--display-map"}, NULL, COMMAND_RUN, take_switch, FIELD(display_map),
     "Print each host's ranks"},
    {{"-x"}, "NAME[=VALUE]", COMMAND_RUN, take_export, FIELD(exports),
     "Put a variable in the environment of this program's ranks"},
    {{"--case"}, "NAME", COMMAND_RUN | COMMAND_SCENARIO_JOB, take_text, FIELD(case_name),
     "Run this case of the scenario, such as a workaround"},
    {{"--without-faults"}, NULL, COMMAND_RUN | COMMAND_SCENARIO_JOB, take_switch,
     FIELD(without_faults), "Leave out the scenario's faults"},
    {{"--junit"}, "FILE", COMMAND_CHECK, take_path, FIELD(check.junit_path),
     "Write the verdicts as JUnit XML"},
    {{"--keep"}, "FOLDER", COMMAND_CHECK, take_path, FIELD(check.keep_path),
     "Where a failure's trace goes; by default hangar-failures"},
    {{"--limit"}, "SECONDS", COMMAND_CHECK, take_time_limit, FIELD(check.limit_ns),
     "Fail a run that takes longer in real time; by default 120"},
    {{"--rerecord"}, NULL, COMMAND_CHECK, take_switch, FIELD(check.rerecord),
     "Record the scenarios' stored traces again"},
    {{"--runs"}, "N", COMMAND_SEARCH, take_run_count, FIELD(search.runs),
     "Seeds to try, over all shards; 1000 unless --time is given"},
    {{"--time"}, "SECONDS", COMMAND_SEARCH, take_time_limit, FIELD(search.time_ns),
     "Stop searching after this long"},
    {{"--jobs", "-j"}, "N", COMMAND_SEARCH | COMMAND_CHECK | COMMAND_FORECAST, take_job_count,
     FIELD(search.jobs), "Runs at a time; by default one for each core"},
    {{"--shard"}, "I/N", COMMAND_SEARCH, take_shard, 0,
     "Try every Nth seed, beginning with the Ith"},
    {{"--keep-going"}, NULL, COMMAND_SEARCH, take_switch, FIELD(search.keep_going),
     "Go on after a failure, and list the different ones"},
    {{"--fatal-faults"}, NULL, COMMAND_SEARCH, take_switch, FIELD(search.fatal_faults),
     "Also draw faults that no job survives, such as a killed rank"},
    {{"--sweep"}, "NAME=A,B,C", COMMAND_FORECAST, take_word, FIELD(predict.sweeps),
     "Vary a platform's value, a parameter or np; repeatable"},
    {{"--set"}, "NAME=VALUE", COMMAND_FORECAST, take_word, FIELD(predict.settings),
     "Change one of the same, for a single prediction; repeatable"},
    {{"--csv"}, "FILE", COMMAND_FORECAST, take_path, FIELD(predict.csv_path),
     "Write a sweep's table as CSV"},
    {{"--plot"}, "FILE", COMMAND_FORECAST, take_path, FIELD(predict.plot_path),
     "Draw a sweep, as SVG, PNG or PDF"},
    {{"--compute"}, "SOURCE", COMMAND_FORECAST, take_text, FIELD(predict.compute),
     "Where compute time comes from: trace, measure or none"},
    {{"--compute-scale"}, "FACTOR", COMMAND_FORECAST, take_text, FIELD(predict.compute_scale),
     "Multiply compute time by this"},
    {{"--to"}, "FORMAT", COMMAND_EXPORT, take_text, FIELD(export_format),
     "json, perfetto, otf2 or simgrid"},
    {{"--program"}, "PATH", COMMAND_REPLAY | COMMAND_SEARCH, take_word, FIELD(programs),
     "Run this program, not the recorded calls"},
    {{"--loose"}, NULL, COMMAND_REPLAY, take_switch, FIELD(loose),
     "Free the engine's inner choices, to test a fix"},
    {{"--unforced"}, NULL, COMMAND_REPLAY, take_switch, FIELD(unforced),
     "Force nothing, to show what forcing contributes"},
    {{"-o"}, "FILE", COMMAND_SHRINK | COMMAND_CAPTURE | COMMAND_EXPORT, take_path,
     FIELD(output_path), "Write the result here"},
    {{"--stop-on-hang"}, NULL, COMMAND_CAPTURE, take_switch, FIELD(stop_on_hang),
     "End the job if it hangs, and exit with 110"},
    {{"--emit-c"}, "FILE", COMMAND_SHRINK, take_path, FIELD(source_path),
     "Also write it as an MPI program"},
    {{"--on"}, "WORLD", CONFIGURED | COMMAND_CHECK, take_world, 0,
     "sim (the default), host or roce"},
    {{"--mca"}, "NAME VALUE", CONFIGURED, take_setting, 0,
     "Set a parameter; `hangar info` lists them"},
    {{"--tune"}, "FILE,...", CONFIGURED, take_word, FIELD(tune_files),
     "Read parameters and -x variables from files"},
    {{"--record"}, "FILE", JOBS, take_path, FIELD(record_path),
     "Write a trace"},
    {{"--max-size"}, "SIZE", JOBS | COMMAND_CAPTURE, take_size, FIELD(max_trace_bytes),
     "Cap the trace, as 500M or 2G; set-up and the latest calls stay"},
    {{"--seed"}, "N", JOBS, take_seed, 0,
     "Chooses the simulated schedule"},
    {{"--fault"}, "KIND:KEY=VALUE,...", JOBS, take_word, FIELD(faults),
     "Inject a fault; `hangar info` lists them"},
    {{"--defect"}, "NAME", JOBS, take_word, FIELD(defects),
     "Put an upstream defect back"},
    {{"--fixed"}, NULL, JOBS, take_switch, FIELD(fixed),
     "Turn a scenario's or a trace's defects off"},
    {{"--checked"}, NULL, JOBS, take_switch, FIELD(checked),
     "Look for data races in the engine and its transports"},
    {{"--platform"}, "NAME|FILE", CONFIGURED | COMMAND_SHRINK | COMMAND_EXPORT, take_path,
     FIELD(platform_path), "The hosts and the network to simulate"},
    {{"--timeout"}, "SECONDS", JOBS | COMMAND_CAPTURE, take_timeout, FIELD(timeout_ns),
     "Stop the job after this long; virtual time in sim"},
    {{"--report-state-on-timeout"}, NULL, JOBS, take_switch, FIELD(report_state),
     "If the job hangs, list each rank's host and state"},
    {{"--get-stack-traces"}, NULL, JOBS, take_switch, FIELD(stack_traces),
     "If the job hangs, print whole stacks"},
    {{"--patience"}, "SECONDS", JOBS | COMMAND_SHRINK | COMMAND_CAPTURE, take_seconds,
     FIELD(patience_ns), "How long polling or heartbeats may hide a hang"},
    {{"--gdb"}, NULL, JOBS | COMMAND_BY_HAND, take_switch, FIELD(gdb),
     "Stop in gdb at the hang, with every simulated rank at hand"},
    {{"--stop-at"}, "RANK[.THREAD]:CALL", JOBS | COMMAND_BY_HAND, take_stop, FIELD(stop),
     "Also stop there as that thread begins its CALLth MPI call"},
    {{"--tag-output"}, NULL, JOBS, take_switch, FIELD(tag_output),
     "Begin each line of output with its rank"},
    {{"--full"}, NULL, JOBS | COMMAND_EXPLAIN | COMMAND_SHRINK | COMMAND_CAPTURE, take_switch,
     FIELD(full), "Print the whole diagnosis, not one screen"},
    {{"--json"}, "FILE", ANY, take_path, FIELD(json_path),
     "Write the result for scripts"},
    {{"--help", "-h"}, NULL, ANY, take_switch, FIELD(help),
     "Print this text"},
    {{"--version", "-V"}, NULL, ANY, take_switch, FIELD(version),
     "Print the version"},

    /* mpirun's other ways to say the same. */
    {{"--gmca", "--omca", "--prtemca", "--pmixmca", "--gpmixmca"}, "NAME VALUE", CONFIGURED,
     take_setting, 0, NULL},
    {{"-am"}, "FILE", CONFIGURED, take_word, FIELD(aggregate_files), NULL},
    {{"--default-hostfile"}, "FILE", COMMAND_RUN, take_word, FIELD(default_hostfiles), NULL},
    {{"--app"}, "FILE", COMMAND_RUN, take_path, FIELD(app_path), NULL},
    {{"--pernode"}, NULL, COMMAND_RUN, take_per_node, 0, NULL},
    {{"--npersocket"}, "N", COMMAND_RUN, take_per_socket, 0, NULL},
    {{"--ppr"}, "N:OBJECT", COMMAND_RUN, take_pattern, 0, NULL},
    {{"--cpus-per-proc", "--cpus-per-rank"}, "N", COMMAND_RUN, take_cores_per_rank, 0, NULL},
    {{"--bynode"}, NULL, COMMAND_RUN, take_by_node, 0, NULL},
    {{"--byslot", "--bycore", "--bysocket"}, NULL, COMMAND_RUN, take_by_slot, 0, NULL},
    {{"--nooversubscribe"}, NULL, COMMAND_RUN, take_switch, FIELD(mapping.within_slots), NULL},
    {{"--oversubscribe", "--allow-run-as-root"}, NULL, COMMAND_RUN, take_nothing, 0, NULL},
    {{"--display-devel-map", "--display-diffable-map"}, NULL, COMMAND_RUN, take_switch,
     FIELD(display_map), NULL},

    IGNORED(NULL, "--bind-to-core", "--bind-to-socket", "--bind-to-none", "--report-bindings"),
    IGNORED(NULL, "--use-hwthread-cpus", "--continuous", "-d", "--debug-devel", "--debug"),
    IGNORED(NULL, "--debug-daemons", "--debug-daemons-file", "--disable-recovery"),
    IGNORED(NULL, "--enable-recovery", "--display-allocation", "--display-devel-allocation"),
    IGNORED(NULL, "--display-topo", "--do-not-launch", "--do-not-resolve", "--dvm"),
    IGNORED(NULL, "--enable-instant-on-support", "--fwd-mpirun-port", "--index-argv-by-rank"),
    IGNORED(NULL, "--leave-session-attached", "--merge-stderr-to-stdout", "--nolocal"),
    IGNORED(NULL, "--noprefix", "--novm", "--output-proctable", "-q", "--quiet"),
    IGNORED(NULL, "-v", "--verbose", "--report-child-jobs-separately", "-s", "--preload-binary"),
    IGNORED(NULL, "--set-cwd-to-session-dir", "--show-progress", "--timestamp-output", "-tv"),
    IGNORED(NULL, "--use-regexp", "--xml", "--stop-on-exec", "--stop-in-init"),
    IGNORED("VALUE", "--bind-to", "--cpu-list", "--cpu-set", "--slot-list", "-cf"),
    IGNORED("VALUE", "--cartofile", "--debugger", "--hnp", "--launch-agent", "--max-restarts"),
    IGNORED("VALUE", "--max-vm-size", "--ompi-server", "--output-filename", "--path"),
    IGNORED("VALUE", "--personality", "--prefix", "--preload-files", "--report-events"),
    IGNORED("VALUE", "--report-pid", "--report-uri", "-rf", "--rankfile", "--stdin"),
    IGNORED("VALUE", "-wd", "--wdir", "--xml-file", "--xterm", "--display"),
    IGNORED("VALUE", "--output", "--runtime-options", "--with-ft", "--tmpdir"),
};
/* clang-format on */

const struct option *option_at(size_t index)
{
    return index < ARRAY_LENGTH(table) ? &table[index] : NULL;
}

bool option_applies(const struct option *option, unsigned command)
{
    bool automatic = (command & (COMMAND_SEARCH | COMMAND_FORECAST)) != 0;
    return (option->commands & command) != 0 &&
           !(automatic && (option->commands & COMMAND_BY_HAND) != 0);
}
