/* The formats that a run can be written in. docs/export.md describes each. */
#ifndef HANGAR_EXPORT_EXPORT_H
#define HANGAR_EXPORT_EXPORT_H

#include "traces/export/run.h"

/* A failure leaves what was at `path` as it was. Each may add to run->summary. */
enum hangar_status export_json_lines(struct export_run *run, const char *path,
                                     struct hangar_error *error);
enum hangar_status export_perfetto(struct export_run *run, const char *path,
                                   struct hangar_error *error);
enum hangar_status export_simgrid(struct export_run *run, const char *path,
                                  struct hangar_error *error);

/* Only in a build that defines HANGAR_WITH_OTF2. */
enum hangar_status export_otf2(struct export_run *run, const char *path,
                               struct hangar_error *error);

#endif
