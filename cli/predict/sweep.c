/* A sweep is run by analysis/, which gets its own options and then the line for each row. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/analysis.h"
#include "cli/predict/predict.h"
#include "cli/support/report.h"

static void add_option(struct words *words, const char *name, const char *value)
{
    if (value != NULL) {
        char *word = NULL;
        if (asprintf(&word, "%s=%s", name, value) < 0) {
            abort();
        }
        words_append(words, word);
    }
}

/* Takes out the option whose value is at this address; the same text may be a program's too. */
static void drop_option(struct words *line, const char *value)
{
    for (size_t i = 0; value != NULL && i < line->count; i++) {
        const char *word = line->items[i];
        const char *equals = strchr(word, '=');
        if (value == word || (equals != NULL && value == equals + 1)) {
            size_t first = value == word ? i - 1 : i;
            memmove((void *)&line->items[first], (void *)&line->items[i + 1],
                    (line->count - i - 1) * sizeof(char *));
            line->count -= i + 1 - first;
            return;
        }
    }
}

static void add_inputs(struct words *words, const struct options *options)
{
    add_option(words, "--input", options->trace_path);
    add_option(words, "--input", options->platform_path);
    for (size_t i = 0; i < options->part_count; i++) {
        add_option(words, "--input", options->parts[i].command.items[0]);
    }
    for (size_t i = 0; i < options->programs.count; i++) {
        add_option(words, "--input", options->programs.items[i]);
    }
}

static void add_row_line(struct words *words, const struct options *options)
{
    const struct predict_options *own = &options->predict;
    struct words line = {0};
    for (size_t i = 0; i < options->search.line.count; i++) {
        words_append(&line, options->search.line.items[i]);
    }
    for (size_t i = 0; i < own->sweeps.count; i++) {
        drop_option(&line, own->sweeps.items[i]);
    }
    drop_option(&line, own->csv_path);
    drop_option(&line, own->plot_path);
    drop_option(&line, options->json_path);
    words_append_copy(words, "--", strlen("--"));
    for (size_t i = 0; i < line.count; i++) {
        words_append_copy(words, line.items[i], strlen(line.items[i]));
    }
    free((void *)line.items);
}

int predict_sweep(const struct options *options)
{
    if (options->record_path != NULL) {
        report_notice("--record writes one run, so it cannot go with --sweep");
        return EXIT_BAD_INPUT;
    }
    struct words words = {0};
    char jobs[24];
    snprintf(jobs, sizeof(jobs), "%u", (unsigned)options->search.jobs);
    add_option(&words, "--jobs", jobs);
    add_option(&words, "--json", options->json_path);
    add_option(&words, "--csv", options->predict.csv_path);
    add_option(&words, "--plot", options->predict.plot_path);
    for (size_t i = 0; i < options->predict.sweeps.count; i++) {
        add_option(&words, "--sweep", options->predict.sweeps.items[i]);
    }
    for (size_t i = 0; i < options->predict.settings.count; i++) {
        add_option(&words, "--set", options->predict.settings.items[i]);
    }
    add_inputs(&words, options);
    add_row_line(&words, options);
    int status = analysis_become("sweep", words);
    words_free(&words);
    return status;
}
