/* What the files that read scenario.yaml share. They use the YAML reader of platforms, so a
 * function that returns false has set the error, with the file and line. */
#ifndef HANGAR_CLI_SCENARIO_READER_H
#define HANGAR_CLI_SCENARIO_READER_H

#include "cli/scenario/scenario.h"
#include "sim/net/spec/reader.h"

struct scenario_reader {
    struct reader *yaml;
    struct scenario *scenario;
    bool simulated;
    struct section top;
};

/* The text belongs to the scenario. It is left alone if `node` is NULL. */
bool scenario_read_text(struct scenario_reader *reader, const yaml_node_t *node, const char *key,
                        const char **text);

/* With a NULL node, the job is expected to end well. */
bool scenario_read_expectation(struct scenario_reader *reader, const yaml_node_t *node,
                               struct expectation *expected);

#endif
