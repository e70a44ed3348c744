/* What the files that read a description share. A function that returns false has set the error,
 * with the file and line. */
#ifndef HANGAR_SIM_NET_SPEC_READER_H
#define HANGAR_SIM_NET_SPEC_READER_H

#include <yaml.h>

#include "sim/net/spec/spec.h"

#define SPEC_NETWORK_KEYS \
    "topology", "bandwidth", "latency", "hop_latency", "hosts_per_switch", "oversubscription", \
        "switches_per_group", "global_links", "dimensions"
#define SPEC_MACHINE_KEYS \
    "cores", "interfaces", "max_ports", "send_overhead", "receive_overhead", "copy_bandwidth", \
        "wakeup", "burst", "registration_overhead", "registration_bandwidth"

struct reader {
    struct spec *spec;
    yaml_document_t document;
    uint32_t version; /* The file's. */
    spec_suggester *suggest;
    struct hangar_error *error;
};

/* A mapping. */
struct section {
    struct reader *reader;
    const yaml_node_t *node;
};

/* ---- document.c ---- */

/* Loads reader->document, which the caller then deletes. */
bool document_parse(struct reader *reader, const char *bytes, size_t length);

/* Writes a document that has been read without error, less `mca`. The caller frees the line. */
char *document_to_line(struct reader *reader);

/* ---- section.c ---- */

__attribute__((format(printf, 4, 5))) bool spec_fail(const struct spec *spec,
                                                     struct hangar_error *error, size_t line,
                                                     const char *format, ...);

#define reader_fail(reader, node, ...) \
    spec_fail((reader)->spec, (reader)->error, node_line(node), __VA_ARGS__)

static inline size_t node_line(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

/* Empty unless the node is a scalar. */
const char *node_text(const yaml_node_t *node);

/* A key that is there for people, or to hold anchors. */
bool key_is_ignored(const char *key);

/* A sequence's items, or else the node itself as the only one. NULL past the last. */
const yaml_node_t *reader_item(struct reader *reader, const yaml_node_t *node, size_t index);

/* Fails with "`what` needs `wanted`, not ...". */
bool reader_reject(struct reader *reader, const yaml_node_t *node, const char *what,
                   const char *wanted);

/* Finds the node's text among `names`, or fails with a suggestion. `what` is such as "key". */
bool reader_choose(struct reader *reader, const yaml_node_t *node, const char *what,
                   const char *const *names, size_t *index);
bool reader_name(struct reader *reader, const yaml_node_t *node, const char *what, char *name,
                 size_t capacity);

/* Checks that the node is a mapping with no key twice, and only these keys unless that is NULL. */
bool section_open(struct section *section, struct reader *reader, const yaml_node_t *node,
                  const char *what, const char *const *keys);

/* Visits the entries that are not ignored. Start *cursor at 0. */
bool section_next(const struct section *section, size_t *cursor, const yaml_node_t **key,
                  const yaml_node_t **value);

/* NULL if the key is absent. */
const yaml_node_t *section_get(const struct section *section, const char *key);

/* These leave the result alone if the key is absent. */
bool section_count(const struct section *section, const char *key, uint32_t most, uint32_t *count);
bool section_time(const struct section *section, const char *key, uint64_t *ns);
bool section_rate(const struct section *section, const char *key, double *bytes_per_ns);
bool section_size(const struct section *section, const char *key, uint64_t *bytes);
bool section_sentence(const struct section *section, const char *key, char **copy);

/* ---- network.c ---- */

/* Reads the network that the top level describes, which is the first, and those that it names. */
bool networks_read(const struct section *top);

/* Once the interfaces are known: refuses keys that describe a network which none is on. */
bool networks_check_use(const struct section *top);

/* ---- hosts.c ---- */

bool hosts_read(const struct section *top);

/* ---- parameters.c ---- */

bool parameters_read(const struct section *top);

#endif
