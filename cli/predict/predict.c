/* `hangar predict`: one measured run of a job, or of a trace's calls. */
#include "cli/predict/predict.h"

#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/support/report.h"
#include "cli/trace_input.h"
#include "cli/workload.h"
#include "replay/diagnosis/field.h"

#define LARGEST_SCALE 1e6

static bool choose_compute(const char *word, bool played, enum meter_compute *compute)
{
    word = word != NULL ? word : played ? "trace" : "none";
    *compute = strcmp(word, "trace") == 0     ? COMPUTE_FROM_TRACE
               : strcmp(word, "measure") == 0 ? COMPUTE_MEASURED
                                              : COMPUTE_NONE;
    if (*compute == COMPUTE_NONE && strcmp(word, "none") != 0) {
        return report_refusal("--compute needs trace, measure or none, not '%s'", word);
    }
    if (*compute == COMPUTE_FROM_TRACE && !played) {
        return report_refusal("--compute trace needs a trace in place of the program; "
                              "--compute measure times a program");
    }
    return *compute != COMPUTE_MEASURED || !played ||
           report_refusal("--compute measure needs a program, and a trace has only its calls");
}

static bool choose_scale(const char *word, double *scale)
{
    char *rest = NULL;
    *scale = word != NULL ? strtod(word, &rest) : 1;
    return word == NULL ||
           (rest != word && *rest == '\0' && *scale >= 0 && *scale <= LARGEST_SCALE) ||
           report_refusal("the compute scale must be a number from 0 to %.0f, not '%s'",
                          LARGEST_SCALE, word);
}

static bool plan_measuring(struct measuring_plan *plan, const struct forecast *forecast)
{
    const struct options *options = &forecast->options;
    bool played = forecast->trace != NULL && options->programs.count == 0;
    plan->on = true;
    return choose_compute(options->predict.compute, played, &plan->settings.compute) &&
           choose_scale(options->predict.compute_scale, &plan->settings.compute_scale);
}

/* Runs quietly, and gives the result unless the changed matches may have spoilt it. */
static json_t *try_free_wildcards(const struct plan *plan, bool *hopeless)
{
    struct hangar_error error;
    struct launch_outcome outcome;
    if (launch_job(plan, NULL, &outcome, &error) != HANGAR_OK) {
        *hopeless = true;
        return NULL;
    }
    if (field_is(outcome.result, "outcome", "ok") || outcome.ending.kind == ENDING_INTERRUPTED) {
        return outcome.result;
    }
    *hopeless = !json_is_true(json_object_get(outcome.result, "possible"));
    json_decref(outcome.result);
    return NULL;
}

/* On another network messages come in another order, and a program's wildcards would follow that.
 * A trace's later calls may need the recorded matches, though: only a run that ends well counts. */
static int run_trace(const struct options *options, struct plan *plan, json_t **result)
{
    bool *frees = &plan->params.explore.free_wildcards;
    bool *follows = &plan->measuring.settings.follows_matches;
    bool hopeless = false;
    for (int attempt = 0; attempt < 2 && !hopeless; attempt++) {
        *frees = true;
        *follows = attempt == 0;
        if ((*result = try_free_wildcards(plan, &hopeless)) != NULL) {
            return (int)json_integer_value(json_object_get(*result, "exit_status"));
        }
    }
    *frees = *follows = false;
    return plan_execute(plan, options, NULL, result);
}

static bool may_free_wildcards(const struct options *options, const struct plan *plan)
{
    for (size_t i = 0; i < options->setting_count; i++) {
        if (strcmp(options->settings[i].name, "replay_free_wildcards") == 0) {
            return false;
        }
    }
    return plan->replay.played && options->record_path == NULL;
}

static int execute(const struct forecast *forecast, struct plan *plan, json_t **result)
{
    const struct options *options = &forecast->options;
    int status = may_free_wildcards(options, plan) ? run_trace(options, plan, result)
                                                   : plan_execute(plan, options, NULL, result);
    if (*result == NULL) {
        return status;
    }
    json_t *measured = json_object_get(*result, "measured");
    json_object_set_new(*result, "assumptions", predict_assumptions(forecast, plan, measured));
    if (field_is(*result, "outcome", "ok") || field_is(*result, "outcome", "finding")) {
        json_object_set(*result, "seconds", json_object_get(measured, "seconds"));
        predict_print(*result, forecast->options.full, stdout);
    } else {
        report_notice("the job did not finish, so there is no time to predict");
    }
    return status;
}

static int predict_trace(const struct forecast *forecast, struct plan *plan, json_t **result)
{
    struct workload workload;
    struct trace_header header = {0};
    workload_init(&workload, forecast->trace);
    if (forecast->other_platform) {
        workload_forget_parameters(&workload);
    }
    bool ready = (!forecast->placed_anew || workload_place(&workload, &forecast->options)) &&
                 plan_prepare_replay(plan, &header, &workload.trace, &forecast->options);
    int status = ready ? execute(forecast, plan, result) : EXIT_BAD_INPUT;
    trace_header_free(&header);
    workload_free(&workload);
    return status;
}

static int predict_job(const struct forecast *forecast, struct plan *plan, json_t **result)
{
    struct trace_header header = {0};
    bool ready = plan_prepare_job(plan, &header, &forecast->options);
    int status = ready ? execute(forecast, plan, result) : EXIT_BAD_INPUT;
    trace_header_free(&header);
    return status;
}

static int predict(const struct options *options, const struct trace *trace, json_t **result)
{
    struct forecast forecast;
    struct plan plan = {0};
    int status = EXIT_BAD_INPUT;
    if (forecast_init(&forecast, options, trace) && plan_measuring(&plan.measuring, &forecast)) {
        status = (trace != NULL ? predict_trace : predict_job)(&forecast, &plan, result);
    }
    plan_free(&plan);
    forecast_free(&forecast);
    return status;
}

static bool check_options(const struct options *options)
{
    if (!options->world->simulated) {
        return report_refusal("a prediction is a simulation, so it cannot go with --on %s",
                              options->world->name);
    }
    if (options->unforced) {
        return report_refusal(
            "a prediction needs the trace's outcomes, so it cannot be --unforced");
    }
    return options->predict.sweeps.count > 0 ||
           (options->predict.csv_path == NULL && options->predict.plot_path == NULL) ||
           report_refusal("--csv and --plot need a --sweep");
}

int command_predict(const struct options *options, json_t **result)
{
    if (!check_options(options)) {
        return EXIT_BAD_INPUT;
    }
    if (options->predict.sweeps.count > 0) {
        return predict_sweep(options);
    }
    if (options->trace_path == NULL) {
        return predict(options, NULL, result);
    }
    struct trace trace;
    if (!trace_input_open(&trace, options->trace_path)) {
        return EXIT_BAD_INPUT;
    }
    int status = predict(options, &trace, result);
    trace_close(&trace);
    return status;
}
