/* What the files of `hangar predict` share. Those that return false have said why. */
#ifndef HANGAR_CLI_PREDICT_PREDICT_H
#define HANGAR_CLI_PREDICT_PREDICT_H

#include "cli/job/planning.h"
#include "cli/job/platform.h"

/* The command line, with each --set applied. */
struct forecast {
    struct options options;    /* Borrows from the line, but for its parts and settings. */
    const struct trace *trace; /* NULL for a job. */
    bool other_platform;       /* The trace's own is not the one that is simulated. */
    bool placed_anew;          /* Nor are its hosts. */
    char *platform_text;       /* Owned; NULL unless a value of the platform was changed. */
    json_t *platform;          /* Its name, calibration and changes, for the assumptions. */
};

/* ---- settings.c ---- */

/* Free the forecast either way. */
bool forecast_init(struct forecast *forecast, const struct options *options,
                   const struct trace *trace);
void forecast_free(struct forecast *forecast);

/* ---- platform.c ---- */

/* The platform on one line, with the `changes` made to it. A key such as networks.fabric.latency
 * leads into mappings. The caller frees the text; NULL after a refusal. */
char *predict_change_platform(const struct spec *spec, json_t *changes);

/* ---- assumptions.c ---- */

json_t *predict_assumptions(const struct forecast *forecast, const struct plan *plan,
                            const json_t *measured);

/* ---- print.c ---- */

/* Of a large job it lists every rank only if `full`. */
void predict_print(const json_t *result, bool full, FILE *out);

/* ---- sweep.c ---- */

/* Hands over to analysis/. Returns only if it cannot, with the status to exit with. */
int predict_sweep(const struct options *options);

#endif
