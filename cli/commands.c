#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/analysis.h"
#include "cli/cluster/cluster.h"
#include "cli/guest/guest.h"
#include "cli/support/output_paths.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"
#include "traces/staged_file.h"

struct command {
    const char *name;
    enum command_id id;
    /* NULL if the module of analysis/ that has its name does it all, options and help too. */
    int (*perform)(const struct options *options, json_t **result);
    const char *usage, *meaning;
};

static const struct command commands[] = {
    {"run", COMMAND_RUN, command_run, "[OPTIONS] PROGRAM [ARGUMENTS] [: ...]",
     "Run an MPI job, as mpirun would, and say why if it hangs"},
    {"capture", COMMAND_CAPTURE, command_capture, "-o FILE [OPTIONS] -- mpirun ...",
     "Record a job that runs under Open MPI or MPICH"},
    {"replay", COMMAND_REPLAY, command_replay, "TRACE [OPTIONS] [-- ARGUMENTS]",
     "Force a recorded run to happen again"},
    {"explain", COMMAND_EXPLAIN, command_explain, "TRACE [OPTIONS]",
     "Print the diagnosis that a trace holds"},
    {"explore", COMMAND_EXPLORE, command_explore, "[OPTIONS] PROGRAM [ARGUMENTS] [: ...] | TRACE",
     "Run a job again and again, in ways that MPI allows, until it fails"},
    {"shrink", COMMAND_SHRINK, command_shrink, "TRACE -o FILE [OPTIONS]",
     "Find the smallest trace that fails in the same way"},
    {"predict", COMMAND_PREDICT, command_predict, "[OPTIONS] PROGRAM [ARGUMENTS] [: ...] | TRACE",
     "Say how long a job takes on a platform, what limits it, and what memory it needs"},
    {"calibrate", 0, NULL, NULL, "Fit a platform to OSU output, or to a real world"},
    {"report", 0, NULL, NULL, "Draw a trace as one HTML page"},
    {"export", COMMAND_EXPORT, command_export, "TRACE --to FORMAT -o PATH [OPTIONS]",
     "Write a trace for Perfetto, Vampir, SimGrid or a script"},
    {"info", COMMAND_INFO, command_info, "[OPTIONS]", "List the worlds and the parameters"},
    {"check", COMMAND_CHECK, command_check, "[SCENARIO...] [OPTIONS]",
     "Hold scenarios to what is expected of them"},
    {"scenario", COMMAND_SCENARIO, command_scenario, "TRACE FOLDER", "Make a scenario of a trace"},
};

static void print_overview(FILE *out)
{
    fputs("Hangar records, replays and explains MPI hangs.\n\nUsage: hangar COMMAND ...\n\n", out);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].meaning);
    }
    fprintf(out, "  %-9s %s\n", GUEST_COMMAND, "Run any command where there is a Soft-RoCE device");
    fputs("\n`hangar COMMAND --help` lists a command's options. For example:\n\n"
          "  hangar-mpicc app.c -o app\n"
          "  hangar run --on host --record app.hangar -np 2 ./app\n"
          "  hangar replay app.hangar\n",
          out);
}

static int print_help(const struct command *command)
{
    printf("Usage: hangar %s %s\n\n%s.\n\n", command->name, command->usage, command->meaning);
    options_print_help(command->id, stdout);
    return 0;
}

static int print_version(void)
{
    printf("hangar %s (trace format %d, protocol revision %d)\n", HANGAR_VERSION,
           TRACE_FORMAT_VERSION, HANGAR_PROTOCOL_REVISION);
    return 0;
}

static int append_json(const char *bytes, size_t length, void *file)
{
    staged_file_write(file, bytes, length);
    return 0;
}

static bool write_json(struct staged_file *file, const json_t *result)
{
    struct hangar_error error;
    json_dump_callback(result, append_json, file,
                       JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    staged_file_write(file, "\n", 1);
    return staged_file_commit(file, &error) == HANGAR_OK || report_refusal("%s", error.text);
}

static int perform(const struct command *command, struct words words, const struct options *options)
{
    if (options->world->unavailable != NULL) {
        report_notice("--on %s is not available: %s", options->world->name,
                      options->world->unavailable);
        return EXIT_UNAVAILABLE;
    }
    int status = EXIT_BAD_INPUT;
    if (command->id == COMMAND_RUN && !cluster_join(options, &status)) {
        return status;
    }
    if (!output_paths_are_distinct(options)) {
        return EXIT_BAD_INPUT;
    }
    struct hangar_error error;
    struct staged_file *file = NULL;
    if (options->json_path != NULL &&
        (file = staged_file_open(options->json_path, &error)) == NULL) {
        report_notice("%s", error.text);
        return EXIT_BAD_INPUT;
    }
    json_t *result = NULL;
    /* `check` stays here, where compiling is quick, and sends each run to the guest. */
    status = world_is_roce(options->world) && !guest_rxe_is_here() && command->id != COMMAND_CHECK
                 ? guest_delegate(command->name, words, options, &result)
                 : command->perform(options, &result);
    if (fflush(stdout) != 0 && errno != EPIPE) {
        report_notice("cannot write to standard output: %s", strerror(errno));
        status = EXIT_BAD_INPUT;
    }
    if (file == NULL || result == NULL) {
        staged_file_discard(file);
    } else if (!write_json(file, result)) {
        status = EXIT_BAD_INPUT;
    }
    json_decref(result);
    return status;
}

static int parse_and_perform(const struct command *command, struct words words)
{
    struct options options;
    int status = EXIT_BAD_INPUT;
    if (options_parse(&options, command->id, command->name, words)) {
        guest_redirect_outputs(&options);
        status = options.help      ? print_help(command)
                 : options.version ? print_version()
                                   : perform(command, words, &options);
    }
    options_free(&options);
    return status;
}

/* A failed write and an input too large for memory are errors to report, and no file of ours may
 * take a standard stream's number. */
static void prepare_process(void)
{
    memory_exit_when_out(EXIT_BAD_INPUT);
    json_set_alloc_funcs(memory_alloc, free);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            open("/dev/null", O_RDWR);
        }
    }
}

int commands_dispatch(const char *name, struct words words)
{
    prepare_process();
    analysis_follow_parent();
    if (name == NULL) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(name, "help") == 0 && words.count > 0) {
        name = words.items[0];
        static char *asking[] = {"--help", NULL};
        words = (struct words){asking, 1};
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return 0;
    }
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        return print_version();
    }
    if (strcmp(name, GUEST_COMMAND) == 0) {
        return guest_command(words);
    }
    struct suggestion nearest = {.word = name};
    suggestion_offer(&nearest, GUEST_COMMAND);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(commands[i].name, name) == 0) {
            return commands[i].perform != NULL ? parse_and_perform(&commands[i], words)
                                               : analysis_become(name, words);
        }
        suggestion_offer(&nearest, commands[i].name);
    }
    if (nearest.best != NULL) {
        report_notice("unknown command '%s'; did you mean '%s'?", name, nearest.best);
    } else {
        report_notice("unknown command '%s'; `hangar --help` lists the commands", name);
    }
    return EXIT_BAD_INPUT;
}
