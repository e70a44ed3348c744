/* The MCA parameters that a platform sets in place of their defaults. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/params.h"
#include "sim/net/spec/reader.h"

/* A platform can come in a trace, so it may not reach the launcher's files or environment. */
bool spec_may_set(const char *name)
{
    return strncmp(name, "btl", 3) == 0 || strncmp(name, "pml", 3) == 0 ||
           strncmp(name, "coll", 4) == 0;
}

static bool reject_name(struct reader *reader, const yaml_node_t *key)
{
    const char *names[PARAM_MAX_COUNT + 1] = {NULL};
    const struct param *param = NULL;
    for (size_t i = 0, count = 0; (param = param_at(i)) != NULL; i++) {
        if (spec_may_set(param->name)) {
            names[count++] = param->name;
        }
    }
    const char *meant = reader->suggest != NULL ? reader->suggest(node_text(key), names) : NULL;
    return reader_fail(reader, key, "'%.80s' is not a btl, pml or coll parameter%s%s%s",
                       node_text(key), meant != NULL ? "; did you mean " : "",
                       meant != NULL ? meant : "", meant != NULL ? "?" : "");
}

static bool add_parameter(struct reader *reader, const yaml_node_t *key, const yaml_node_t *value)
{
    const struct param *param = param_find(node_text(key));
    if (param == NULL || !spec_may_set(param->name)) {
        return reject_name(reader, key);
    }
    if (value->type != YAML_SCALAR_NODE) {
        return reader_reject(reader, value, param->name, "a value as --mca takes it");
    }
    struct spec *spec = reader->spec;
    spec->parameters =
        memory_resize(spec->parameters, spec->parameter_count + 1, sizeof *spec->parameters);
    spec->parameters[spec->parameter_count++] =
        (struct spec_parameter){param->name, memory_copy_text(node_text(value)), node_line(key)};
    return true;
}

bool parameters_read(const struct section *top)
{
    const yaml_node_t *node = section_get(top, "mca");
    if (node == NULL) {
        return true;
    }
    struct section section;
    bool is_good = section_open(&section, top->reader, node, "mca", NULL);
    const yaml_node_t *key = NULL;
    const yaml_node_t *value = NULL;
    for (size_t cursor = 0; is_good && section_next(&section, &cursor, &key, &value);) {
        is_good = add_parameter(top->reader, key, value);
    }
    return is_good;
}
