/* Holds a run to what was expected of it. */
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/check/trial.h"
#include "cli/support/whole_file.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"

void trial_conclude(struct trial *trial, enum verdict verdict, const char *format, ...)
{
    char *reason = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&reason, format, arguments) < 0) {
        abort();
    }
    va_end(arguments);
    free(trial->reason);
    trial->reason = reason;
    trial->verdict = verdict;
}

/* ---- Text. ---- */

/* Any white space matches any other, since reports are wrapped. NULL, or the end of the match. */
static const char *match_at(const char *text, const char *wanted)
{
    while (*wanted != '\0') {
        if (isspace((unsigned char)*wanted) && isspace((unsigned char)*text)) {
            wanted += strspn(wanted, " \t\r\n\f\v");
            text += strspn(text, " \t\r\n\f\v");
        } else if (*wanted++ != *text++) {
            return NULL;
        }
    }
    return text;
}

static const char *after_text(const char *text, const char *wanted)
{
    const char *end = NULL;
    for (; *text != '\0' && (end = match_at(text, wanted)) == NULL; text++) {
    }
    return end;
}

static bool any_string_has(json_t *value, const char *wanted)
{
    const char *key = NULL;
    json_t *member = NULL;
    bool found = json_is_string(value) && after_text(json_string_value(value), wanted) != NULL;
    json_object_foreach (value, key, member) {
        found = found || any_string_has(member, wanted);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        found = found || any_string_has(json_array_get(value, i), wanted);
    }
    return found;
}

static bool has_text(const struct trial *trial, enum text_source source, const char *wanted)
{
    static const char *const fields[] = {
        [TEXT_CAUSE] = "cause", [TEXT_FINDING] = "findings", [TEXT_WAIT] = "waits"};
    return source == TEXT_OUTPUT
               ? after_text(trial->output, wanted) != NULL
               : any_string_has(json_object_get(trial->result, fields[source]), wanted);
}

static void judge_texts(struct trial *trial, const struct expectation *expected)
{
    for (enum text_source source = 0; source < TEXT_SOURCE_COUNT; source++) {
        struct words texts = expected->texts[source];
        for (size_t i = 0; i < texts.count && trial->verdict == VERDICT_PASSED; i++) {
            if (!has_text(trial, source, texts.items[i])) {
                trial_conclude(trial, VERDICT_FAILED, "no %s has '%s'", text_source_keys[source],
                               texts.items[i]);
            }
        }
    }
}

/* ---- Numbers. ---- */

static double number_in_result(const json_t *value, const char *path)
{
    struct words steps = {0};
    words_append_split(&steps, path, ".");
    for (size_t i = 0; i < steps.count; i++) {
        uint64_t index = 0;
        value = json_is_array(value) && parse_count(steps.items[i], 0, SIZE_MAX, &index)
                    ? json_array_get(value, index)
                    : json_object_get(value, steps.items[i]);
    }
    words_free(&steps);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* NAN if the run gave none. */
static double number_of(const struct trial *trial, const struct expected_number *number)
{
    if (number->field != NULL || trial->result == NULL) {
        return number_in_result(trial->result, number->field != NULL ? number->field : "");
    }
    for (const char *text = trial->output; (text = after_text(text, number->after)) != NULL;) {
        char *rest = NULL;
        double value = strtod(text, &rest);
        if (rest != text && isfinite(value)) {
            return value;
        }
    }
    return NAN;
}

static void judge_number(struct trial *trial, const struct expected_number *number,
                         const struct trial *other)
{
    const char *name = number->field != NULL ? number->field : number->after;
    double value = number_of(trial, number);
    double unit = other != NULL ? number_of(other, number) : 1;
    bool low = value < number->least * unit;
    if (isnan(value) || isnan(unit)) {
        trial_conclude(trial, VERDICT_FAILED, "the case %s gave no number for '%s'",
                       isnan(value) ? trial_case_name(trial) : number->times, name);
    } else if (low || value > number->most * unit) {
        trial_conclude(trial, VERDICT_FAILED, "'%s' is %g, %s than %g", name, value,
                       low ? "less" : "more", low ? number->least : number->most);
        if (other != NULL) {
            trial_conclude(trial, VERDICT_FAILED, "%s times the %g of %s", trial->reason, unit,
                           number->times);
        }
    }
}

void trial_compare(struct trial *trial, const struct check *check)
{
    size_t count = trial->variant != NULL ? trial->variant->expected.number_count : 0;
    for (size_t i = 0; i < count; i++) {
        const struct expected_number *number = &trial->variant->expected.numbers[i];
        for (const struct trial *other = check->trials;
             other < check->trials + check->trial_count && number->times != NULL; other++) {
            if (trial->verdict == VERDICT_PASSED && other->scenario == trial->scenario &&
                strcmp(trial_case_name(other), number->times) == 0) {
                judge_number(trial, number, other);
            }
        }
    }
}

/* ---- Settings that had no effect. ---- */

static bool is_expected(const struct trial *trial, const char *line)
{
    struct words texts = trial->variant->expected.texts[TEXT_OUTPUT];
    bool found = false;
    for (size_t i = 0; i < texts.count; i++) {
        found = found || after_text(line, texts.items[i]) != NULL;
    }
    return found;
}

/* A fault need not strike if it is left to chance, or once the defect that it serves is fixed. */
static bool tells_of_idle_setting(const struct trial *trial, const char *line)
{
    return fnmatch("*hangar: ignoring * (from -*; did you mean *", line, 0) == 0 ||
           (fnmatch("*hangar: the fault * never struck;*", line, 0) == 0 &&
            fnmatch("*[:,]p=*", line, 0) != 0 && strcmp(trial->variant->name, CASE_FIXED) != 0);
}

/* A case shows nothing about a setting that none of its runs had. */
static void judge_settings(struct trial *trial)
{
    struct words lines = {0};
    words_append_split(&lines, trial->output, "\n");
    const char *notice = NULL;
    for (size_t i = 0; i < lines.count && notice == NULL; i++) {
        if (tells_of_idle_setting(trial, lines.items[i]) && !is_expected(trial, lines.items[i])) {
            notice = strstr(lines.items[i], "hangar: ") + strlen("hangar: ");
        }
    }
    trial->had_all_settings |= notice == NULL;
    if (trial->verdict == VERDICT_PASSED && !trial->had_all_settings) {
        trial_conclude(trial, VERDICT_FAILED,
                       "a setting had no effect (expect this under output if it is meant): %s",
                       notice);
    }
    words_free(&lines);
}

/* ---- A run. ---- */

static void judge_ending(struct trial *trial, const char *outcome, const char *kind)
{
    const json_t *result = trial->result;
    if (!field_is(result, "outcome", outcome) ||
        (kind != NULL && !field_is(result, "kind", kind))) {
        trial_conclude(trial, VERDICT_FAILED, "expected %s%s%s, got %s/%s. %s", outcome,
                       kind != NULL ? "/" : "", kind != NULL ? kind : "",
                       field_string(result, "outcome"), field_string(result, "kind"),
                       field_string(result, "cause"));
    }
}

static void judge_case(struct trial *trial)
{
    const struct expectation *expected = &trial->variant->expected;
    judge_ending(trial, expected->outcome, expected->kind);
    judge_texts(trial, expected);
    for (size_t i = 0; i < expected->number_count && trial->verdict == VERDICT_PASSED; i++) {
        if (expected->numbers[i].times == NULL) {
            judge_number(trial, &expected->numbers[i], NULL);
        }
    }
    bool settles = (trial->verdict == VERDICT_PASSED) == expected->any_seed;
    if (!settles && trial->runs < expected->seed_count) {
        trial->verdict = VERDICT_OPEN;
    } else if (trial->verdict == VERDICT_FAILED && expected->any_seed) {
        trial_conclude(trial, VERDICT_FAILED, "on none of %" PRIu32 " seeds; on the last, %s",
                       expected->seed_count, trial->reason);
    }
}

/* A trace from another protocol revision replays loosely, so the failure need not come again. */
static void judge_trace(struct trial *trial)
{
    struct trace trace;
    struct hangar_error error;
    if (trace_open(&trace, path_in(trial->scenario->folder.text, SCENARIO_TRACE).text, &error) !=
        HANGAR_OK) {
        trial_conclude(trial, VERDICT_FAILED, "%s", error.text);
        return;
    }
    if (trace.header.protocol_revision == HANGAR_PROTOCOL_REVISION ||
        !field_is(trial->result, "outcome", "ok")) {
        judge_ending(trial, field_string(trace.result, "outcome"),
                     field_string(trace.result, "kind"));
    }
    trace_close(&trace);
}

/* The last lines say why there was no run, but of a compiler's it is the first error. */
static void explain_refusal(struct trial *trial)
{
    struct words lines = {0};
    words_append_split(&lines, trial->output, "\n");
    size_t first = lines.count - min_size(lines.count, 2);
    trial_conclude(trial, VERDICT_FAILED, "it did not run.");
    size_t error = 0;
    while (error < lines.count && strstr(lines.items[error], "error: ") == NULL &&
           strstr(lines.items[error], "undefined reference") == NULL) {
        error++;
    }
    for (size_t i = 0; i < lines.count; i++) {
        if (error < lines.count ? i == error || i + 1 == lines.count : i >= first) {
            trial_conclude(trial, VERDICT_FAILED, "%s %s", trial->reason, lines.items[i]);
        }
    }
    words_free(&lines);
}

void trial_judge(struct trial *trial)
{
    free(trial->reason);
    trial->reason = NULL;
    trial->verdict = VERDICT_PASSED;
    if (trial->overdue) {
        trial_conclude(trial, VERDICT_FAILED, "it was stopped for taking too long; see --limit");
    } else if (trial->result == NULL) {
        explain_refusal(trial);
    } else if (trial->variant != NULL) {
        judge_case(trial);
        judge_settings(trial);
    } else {
        judge_trace(trial);
    }
}
