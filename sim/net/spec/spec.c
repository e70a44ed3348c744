/* Finding a description, and reading it as a whole. */
#include "sim/net/spec/spec.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/memory.h"
#include "sim/net/spec/reader.h"

#define MAX_FILE_BYTES ((size_t)4 << 20)
#define UTF8_MARK "\xef\xbb\xbf"

static bool subnets_hold(const struct spec *spec, const struct spec_machine *machine,
                         size_t position, struct hangar_error *error)
{
    for (size_t i = 0; i < machine->interface_count; i++) {
        const struct spec_interface *interface = &machine->interfaces[i];
        for (size_t j = 0; j < interface->address_count; j++) {
            const struct spec_subnet *subnet = &interface->addresses[j];
            if (!spec_subnet_contains(subnet, spec_subnet_address(subnet, position))) {
                return spec_fail(spec, error, interface->line,
                                 "the /%u subnet of %s is too small for %zu hosts",
                                 subnet->prefix_bits, interface->name, position + 1);
            }
        }
    }
    return true;
}

bool spec_holds(const struct spec *spec, size_t host_count, struct hangar_error *error)
{
    for (size_t i = 0; i < spec->network_count; i++) {
        const struct spec_network *network = &spec->networks[i];
        struct sim_fabric fabric;
        if (!spec_network_fit(network, host_count, &fabric)) {
            return spec_fail(spec, error, network->line,
                             "the %s network is too small for %zu hosts; raise its %s",
                             network->name, host_count,
                             fabric.topology == SIM_TORUS ? "dimensions" : "switches_per_group");
        }
    }
    for (size_t i = spec->host_count; i > 0; i--) {
        if (!subnets_hold(spec, spec->hosts[i - 1].machine, i - 1, error)) {
            return false;
        }
    }
    return spec->host_count > 0 || subnets_hold(spec, spec->machine, host_count - 1, error);
}

static bool read_short_cuts(const struct section *top)
{
    static const char *const answers[] = {"true", "false", NULL};
    const yaml_node_t *node = section_get(top, "short_cuts");
    size_t index = 0;
    bool is_good =
        node == NULL || reader_choose(top->reader, node, "value of short_cuts", answers, &index);
    top->reader->spec->every_packet_is_a_flow = index == 1;
    return is_good;
}

static bool read_root(struct reader *reader)
{
    static const char *const keys[] = {"version",         "calibration",     "short_cuts",
                                       "hosts",           "networks",        "mca",
                                       SPEC_NETWORK_KEYS, SPEC_MACHINE_KEYS, NULL};
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    struct spec *spec = reader->spec;
    struct section top;
    /* The version comes first, as it decides what is said of an unknown key. */
    return section_open(&top, reader, root, "a platform", NULL) &&
           section_count(&top, "version", UINT16_MAX, &reader->version) &&
           section_open(&top, reader, root, "a platform", keys) &&
           section_sentence(&top, "calibration", &spec->calibration) && read_short_cuts(&top) &&
           networks_read(&top) && hosts_read(&top) && parameters_read(&top) &&
           networks_check_use(&top) &&
           spec_holds(spec, max_size(spec->host_count, 1), reader->error);
}

static bool read_text(struct reader *reader, const char *bytes, size_t length)
{
    bool is_good = document_parse(reader, bytes, length) && read_root(reader);
    if (is_good && !reader->spec->is_xml) {
        reader->spec->text = document_to_line(reader);
    }
    yaml_document_delete(&reader->document);
    return is_good;
}

static const char *nearest_preset(const struct reader *reader, const char *word)
{
    size_t count = 0;
    while (spec_preset_at(count) != NULL) {
        count++;
    }
    const char **names = memory_zeroed(count + 1, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = spec_preset_at(i)->name;
    }
    const char *nearest = reader->suggest != NULL ? reader->suggest(word, names) : NULL;
    free((void *)names);
    return nearest;
}

static bool reject_file(struct reader *reader, const char *path, int failure)
{
    const char *preset = failure == ENOENT ? nearest_preset(reader, path) : NULL;
    char advice[128] = "";
    if (preset != NULL) {
        snprintf(advice, sizeof advice, "; did you mean the preset %s?", preset);
    } else if (failure == ENOENT && strpbrk(path, "./") == NULL) {
        snprintf(advice, sizeof advice, "; `hangar info` lists the presets");
    }
    hangar_error_set(reader->error, HANGAR_ERR_NOT_FOUND, "cannot read the platform %s: %s%s", path,
                     strerror(failure), advice);
    return false;
}

/* Reads up to MAX_FILE_BYTES. Returns 0 or an errno. */
static int read_bytes(const char *path, char *bytes, size_t *length)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return errno;
    }
    ssize_t count = 0;
    while ((count = read(fd, bytes + *length, MAX_FILE_BYTES - *length)) > 0) {
        *length += (size_t)count;
    }
    int failure = count < 0 ? errno : 0;
    close(fd);
    return failure;
}

static bool looks_like_xml(const char *bytes)
{
    bytes += strncmp(bytes, UTF8_MARK, strlen(UTF8_MARK)) == 0 ? strlen(UTF8_MARK) : 0;
    return bytes[strspn(bytes, " \t\r\n")] == '<';
}

static bool read_file(struct reader *reader, const char *path)
{
    char *bytes = memory_zeroed(MAX_FILE_BYTES + 1, 1);
    size_t length = 0;
    int failure = read_bytes(path, bytes, &length);
    bool is_good = false;
    reader->spec->is_xml = looks_like_xml(bytes);
    if (reader->spec->is_xml) {
        is_good = read_text(reader, "{}", 2);
    } else if (failure != 0 || length == MAX_FILE_BYTES) {
        reject_file(reader, path, failure != 0 ? failure : EFBIG);
    } else {
        is_good = read_text(reader, bytes, length);
    }
    free(bytes);
    return is_good;
}

bool spec_load(struct spec *spec, const char *source, spec_suggester *suggest,
               struct hangar_error *error)
{
    source = source != NULL ? source : "{}";
    const char *label = spec_is_inline(source) ? "{platform}" : source;
    *spec = (struct spec){.label = memory_copy_text(label)};
    struct reader reader = {.spec = spec, .suggest = suggest, .error = error};
    const struct spec_preset *preset = NULL;
    for (size_t i = 0; (preset = spec_preset_at(i)) != NULL; i++) {
        if (strcmp(source, preset->name) == 0) {
            source = preset->text;
            spec->calibration = memory_copy_text(preset->source);
        }
    }
    return spec_is_inline(source) ? read_text(&reader, source, strlen(source))
                                  : read_file(&reader, source);
}

void spec_free(struct spec *spec)
{
    while (spec->machine != NULL) {
        struct spec_machine *next = spec->machine->next;
        free(spec->machine);
        spec->machine = next;
    }
    for (size_t i = 0; i < spec->parameter_count; i++) {
        free(spec->parameters[i].value);
    }
    free(spec->parameters);
    free(spec->hosts);
    free(spec->calibration);
    free(spec->text);
    free(spec->label);
}
