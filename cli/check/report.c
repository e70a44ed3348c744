/* The verdicts as a table, as JSON and as JUnit XML. */
#include <stdlib.h>
#include <string.h>

#include "cli/check/trial.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/text.h"

static const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_PASSED] = "passed", [VERDICT_FAILED] = "FAILED", [VERDICT_EXCUSED] = "excused"};

size_t check_count(const struct check *check, enum verdict verdict)
{
    size_t count = 0;
    for (size_t i = 0; i < check->trial_count; i++) {
        count += check->trials[i].verdict == verdict;
    }
    return count;
}

static double seconds_of(const struct trial *trial)
{
    return (double)trial->spent_ns / (double)NS_PER_SECOND;
}

static const char *result_text(const struct trial *trial, const char *field)
{
    return json_string_value(json_object_get(trial->result, field));
}

static struct path command_of(const struct trial *trial)
{
    struct path line = {"hangar "};
    size_t used = strlen(line.text);
    words_join(trial->command, " ", line.text + used, sizeof(line.text) - used);
    return line;
}

/* A reason may quote a program's output, or a trace. It is shown on one line. */
static void write_text(FILE *out, const char *words, bool as_xml)
{
    struct text text = {0};
    while (*words != '\0') {
        size_t length = strcspn(words, "\t\n\r");
        text_add(&text, "%.*s%s", (int)length, words, words[length] != '\0' ? " " : "");
        words += length + (words[length] != '\0');
    }
    for (const char *c = text_string(&text); *c != '\0'; c++) {
        fprintf(out, as_xml && strchr("<>&\"", *c) != NULL ? "&#%d;" : "%c", *c);
    }
    text_clear(&text);
}

/* ---- The table. ---- */

static void print_row(const struct trial *trial, int name_width, int case_width, bool whole)
{
    printf("%-*s  %-*s  %-7s  ", name_width, trial->scenario->name, case_width,
           whole ? "all" : trial_case_name(trial), verdict_names[trial->verdict]);
    if (trial->verdict == VERDICT_EXCUSED) {
        write_text(stdout, trial->reason, false);
    } else if (trial->result != NULL) {
        printf("%5.1f s  %s/%s", seconds_of(trial), result_text(trial, "outcome"),
               result_text(trial, "kind"));
    }
    if (trial->variant != NULL && trial->variant->expected.seed_count > 0 && trial->runs > 0) {
        printf(", %u seed%s tried", trial->runs, trial->runs == 1 ? "" : "s");
    }
    putchar('\n');
}

static void print_failure(const struct trial *trial)
{
    printf("\n%s, %s: ", trial->scenario->name, trial_case_name(trial));
    write_text(stdout, trial->reason, false);
    printf("\n  Repeat it: %s\n", command_of(trial).text);
    if (trial->kept_output != NULL) {
        printf("  Its output: %s\n", trial->kept_output);
    }
    if (trial->kept != NULL) {
        printf("  Its trace: %s\n", trial->kept);
    }
    if (trial->variant == NULL) {
        printf("  If the engine was meant to change: hangar check --rerecord %s\n",
               trial->scenario->label);
    }
}

/* A scenario whose first case is excused is excused whole, and gets one row. */
static void print_rows(const struct check *check, int name_width, int case_width)
{
    const struct scenario *excused = NULL;
    printf("%-*s  %-*s  On %s\n", name_width, "Scenario", case_width, "Case",
           check->options->world->name);
    for (const struct trial *trial = check->trials; trial < check->trials + check->trial_count;
         trial++) {
        bool whole = trial->verdict == VERDICT_EXCUSED && trial->variant == trial->scenario->cases;
        if (trial->scenario != excused) {
            print_row(trial, name_width, case_width, whole);
        }
        excused = whole ? trial->scenario : excused;
    }
}

void check_print(const struct check *check)
{
    size_t name_width = strlen("Scenario");
    size_t case_width = 0;
    for (size_t i = 0; i < check->trial_count; i++) {
        name_width = max_size(name_width, strlen(check->trials[i].scenario->name));
        case_width = max_size(case_width, strlen(trial_case_name(&check->trials[i])));
    }
    print_rows(check, (int)name_width, (int)case_width);
    for (size_t i = 0; i < check->trial_count; i++) {
        if (check->trials[i].verdict == VERDICT_FAILED) {
            print_failure(&check->trials[i]);
        }
    }
    printf("\n%zu passed, %zu failed, %zu excused\n", check_count(check, VERDICT_PASSED),
           check_count(check, VERDICT_FAILED), check_count(check, VERDICT_EXCUSED));
}

/* ---- JSON. ---- */

static json_t *trial_to_json(const struct trial *trial)
{
    const char *verdict =
        trial->verdict == VERDICT_FAILED ? "failed" : verdict_names[trial->verdict];
    return json_pack("{so*ssssso*sisfso*so*sO*}", "scenario", json_string(trial->scenario->name),
                     "case", trial_case_name(trial), "verdict", verdict, "reason",
                     json_string(trial->reason), "runs", (int)trial->runs, "seconds",
                     seconds_of(trial), "command",
                     trial->runs > 0 ? json_string(command_of(trial).text) : NULL, "trace",
                     json_string(trial->kept), "result", trial->result);
}

json_t *check_to_json(const struct check *check)
{
    json_t *cases = json_array();
    for (size_t i = 0; i < check->trial_count; i++) {
        json_array_append_new(cases, trial_to_json(&check->trials[i]));
    }
    return json_pack("{sssisisiso}", "world", check->options->world->name, "passed",
                     (int)check_count(check, VERDICT_PASSED), "failed",
                     (int)check_count(check, VERDICT_FAILED), "excused",
                     (int)check_count(check, VERDICT_EXCUSED), "cases", cases);
}

/* ---- JUnit. ---- */

static void write_test_case(FILE *out, const struct trial *trial, const char *world)
{
    fprintf(out, "    <testcase classname=\"%s.", world);
    write_text(out, trial->scenario->name, true);
    fprintf(out, "\" name=\"%s\" time=\"%.3f\">", trial_case_name(trial), seconds_of(trial));
    if (trial->verdict != VERDICT_PASSED) {
        const char *element = trial->verdict == VERDICT_FAILED ? "failure" : "skipped";
        fprintf(out, "<%s message=\"", element);
        write_text(out, trial->reason, true);
        fputs("\">", out);
        write_text(out, trial->runs > 0 ? command_of(trial).text : "", true);
        fprintf(out, "</%s>", element);
    }
    fputs("</testcase>\n", out);
}

char *check_to_junit(const struct check *check)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out == NULL) {
        abort();
    }
    const char *world = check->options->world->name;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"hangar "
            "check on %s\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
            world, check->trial_count, check_count(check, VERDICT_FAILED),
            check_count(check, VERDICT_EXCUSED));
    for (size_t i = 0; i < check->trial_count; i++) {
        write_test_case(out, &check->trials[i], world);
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
    fclose(out);
    return text;
}
