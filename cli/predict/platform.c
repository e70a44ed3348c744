/* Changes values of a platform. It goes through JSON, which is YAML too. */
#include <string.h>
#include <yaml.h>

#include "cli/predict/predict.h"
#include "cli/support/report.h"
#include "sim/net/spec/spec.h"

/* The text is a spec's own, so its keys are scalars and it has no aliases. */
static json_t *node_to_json(yaml_document_t *document, int index)
{
    const yaml_node_t *node = yaml_document_get_node(document, index);
    if (node->type == YAML_SCALAR_NODE) {
        return json_string((const char *)node->data.scalar.value);
    }
    if (node->type == YAML_SEQUENCE_NODE) {
        json_t *array = json_array();
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++) {
            json_array_append_new(array, node_to_json(document, *item));
        }
        return array;
    }
    json_t *object = json_object();
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        json_object_set_new(object, (const char *)key->data.scalar.value,
                            node_to_json(document, pair->value));
    }
    return object;
}

static json_t *spec_to_json(const struct spec *spec)
{
    yaml_parser_t parser;
    yaml_document_t document;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)spec->text, strlen(spec->text));
    json_t *root = NULL;
    if (yaml_parser_load(&parser, &document)) {
        root = node_to_json(&document, 1);
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    json_t *parameters = json_object();
    for (size_t i = 0; i < spec->parameter_count; i++) {
        json_object_set_new(parameters, spec->parameters[i].name,
                            json_string(spec->parameters[i].value));
    }
    if (spec->parameter_count > 0) {
        json_object_set(root, "mca", parameters);
    }
    json_decref(parameters);
    return root;
}

static bool change(json_t *root, const char *path, json_t *value)
{
    const char *key = path;
    for (const char *dot = NULL; (dot = strchr(key, '.')) != NULL; key = dot + 1) {
        root = json_object_getn(root, key, (size_t)(dot - key));
        if (!json_is_object(root)) {
            return report_refusal("cannot set %s: the platform has no mapping %.*s", path,
                                  (int)(dot - path), path);
        }
    }
    return json_object_set(root, key, value) == 0 || report_refusal("cannot set %s", path);
}

char *predict_change_platform(const struct spec *spec, json_t *changes)
{
    if (spec->is_xml) {
        report_notice("cannot set %s: it is no parameter, and %s is SimGrid's XML, not YAML",
                      json_object_iter_key(json_object_iter(changes)), spec->label);
        return NULL;
    }
    json_t *root = spec_to_json(spec);
    const char *path = NULL;
    json_t *value = NULL;
    bool good = true;
    json_object_foreach (changes, path, value) {
        good = good && change(root, path, value);
    }
    char *text = good ? json_dumps(root, 0) : NULL;
    json_decref(root);
    return text;
}
