#include "cli/job/assignments.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/job/exports.h"
#include "cli/job/parameter_file.h"
#include "cli/support/layout.h"
#include "cli/support/report.h"
#include "cli/support/text_file.h"
#include "engine/base/memory.h"

#define VARIABLE_PREFIX "OMPI_MCA_"

static char *resolve_alias(const char *name)
{
    static const struct {
        const char *other, *ours;
    } prefixes[] = {
        {"btl_sm_", "btl_vader_"},
        {"opal_leave_pinned", "mpi_leave_pinned"},
        {"mpi_preconnect_mpi", "mpi_preconnect_all"},
        {"mca_param_files", "mca_base_param_files"},
    };
    char text[PARAM_TEXT_BYTES];
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        const char *rest = after_prefix(name, prefixes[i].other);
        if (rest != NULL) {
            snprintf(text, sizeof(text), "%s%s", prefixes[i].ours, rest);
            return memory_copy_text(text);
        }
    }
    return memory_copy_text(name);
}

/* Without surrounding blanks, and without quotation marks that no shell has removed. */
static char *clean_value(const char *value)
{
    char *copy = memory_copy_text(value);
    char *text = text_trim(copy);
    size_t length = strlen(text);
    if (length >= 2 && strchr("\"'", text[0]) != NULL && text[length - 1] == text[0]) {
        text[length - 1] = '\0';
        text = text_trim(text + 1);
    }
    return memmove(copy, text, strlen(text) + 1);
}

static size_t index_of(const struct assignments *all, const char *name)
{
    size_t index = 0;
    while (index < all->count && strcmp(all->items[index].name, name) != 0) {
        index++;
    }
    return index;
}

const struct assignment *assignments_find(const struct assignments *all, const char *name)
{
    size_t index = index_of(all, name);
    return index < all->count ? &all->items[index] : NULL;
}

static void free_assignment(const struct assignment *assignment)
{
    free(assignment->name);
    free(assignment->value);
    free(assignment->source);
}

void assignments_add(struct assignments *all, enum layer layer, const char *source,
                     const char *name, const char *value)
{
    struct assignment added = {resolve_alias(name), clean_value(value), memory_copy_text(source),
                               layer};
    size_t index = index_of(all, added.name);
    if (index == all->count) {
        all->items = memory_resize(all->items, ++all->count, sizeof(added));
    } else if (all->items[index].layer <= layer) {
        free_assignment(&all->items[index]);
    } else {
        free_assignment(&added);
        return;
    }
    all->items[index] = added;
}

void assignments_free(struct assignments *all)
{
    for (size_t i = 0; i < all->count; i++) {
        free_assignment(&all->items[i]);
    }
    free(all->items);
    words_free(&all->exports);
}

static bool add_setting(struct assignments *all, const struct setting *setting)
{
    char *name = resolve_alias(setting->name);
    char *value = clean_value(setting->value);
    const struct assignment *earlier = assignments_find(all, name);
    bool agrees = earlier == NULL || earlier->layer != LAYER_COMMAND_LINE ||
                  strcmp(earlier->value, value) == 0 ||
                  report_refusal("%s %s is given twice, as '%s' and as '%s'; keep one",
                                 setting->flag, name, earlier->value, value);
    assignments_add(all, LAYER_COMMAND_LINE, setting->flag, name, value);
    free(value);
    free(name);
    return agrees;
}

/* `variable` is NAME=VALUE; `how` goes before its name in a message. libfabric's own choice of
 * an interface becomes a parameter, so that a trace keeps it with the platform. */
static void add_variable(struct assignments *all, const char *how, const char *variable)
{
    const char *rest = after_prefix(variable, VARIABLE_PREFIX);
    const char *equals = strchr(variable, '=');
    if (after_prefix(variable, "FI_SOCKETS_IFACE=") != NULL ||
        after_prefix(variable, "FI_TCP_IFACE=") != NULL) {
        assignments_add(all, LAYER_ENVIRONMENT, variable, "btl_ofi_interface", equals + 1);
    } else if (rest != NULL && equals != NULL) {
        char source[PARAM_TEXT_BYTES];
        int length = snprintf(source, sizeof(source), "%s" VARIABLE_PREFIX, how);
        snprintf(source + length, sizeof(source) - length, "%.*s", (int)(equals - rest), rest);
        assignments_add(all, LAYER_ENVIRONMENT, source, source + length, equals + 1);
    }
}

/* In a list of files the leftmost wins, so it is read last. */
static bool read_files(struct assignments *all, enum layer layer, struct words lists)
{
    struct words paths = {0};
    for (size_t i = 0; i < lists.count; i++) {
        words_append_split(&paths, lists.items[i], FILE_LIST_SEPARATORS);
    }
    bool good = true;
    for (size_t i = paths.count; good && i-- > 0;) {
        good = parameter_file_read(all, layer, paths.items[i]);
    }
    words_free(&paths);
    return good;
}

static bool read_if_present(struct assignments *all, enum layer layer, const char *folder,
                            const char *name)
{
    struct path path;
    int length =
        snprintf(path.text, sizeof(path.text), "%s/%s", folder != NULL ? folder : "", name);
    bool present = folder != NULL && length < PATH_MAX && access(path.text, F_OK) == 0;
    return !present || parameter_file_read(all, layer, path.text);
}

/* The system's files are those of this installation, not those of this machine's Open MPI: they
 * describe neither Hangar nor the reporter's cluster, and Debian's turns openib and ofi off. */
static bool read_usual_files(struct assignments *all)
{
    struct path own = layout_path("etc");
    const char *system = getenv("OPAL_SYSCONFDIR") != NULL ? getenv("OPAL_SYSCONFDIR") : own.text;
    const struct assignment *chosen = assignments_find(all, "mca_base_param_files");
    if (chosen != NULL && strcmp(chosen->value, "none") == 0) {
        return true;
    }
    bool good = true;
    if (chosen != NULL && chosen->value[0] != '\0') {
        char *list = chosen->value;
        good = read_files(all, LAYER_USUAL_FILE, (struct words){&list, 1});
    } else {
        good = read_if_present(all, LAYER_USUAL_FILE, system, "openmpi-mca-params.conf") &&
               read_if_present(all, LAYER_USUAL_FILE, getenv("HOME"), ".openmpi/mca-params.conf");
    }
    return good &&
           read_if_present(all, LAYER_OVERRIDE_FILE, system, "openmpi-mca-params-override.conf");
}

bool assignments_gather(struct assignments *all, const struct options *options)
{
    if (!read_files(all, LAYER_NAMED_FILE, options->aggregate_files) ||
        !read_files(all, LAYER_NAMED_FILE, options->tune_files)) {
        return false;
    }
    for (char **variable = environ; *variable != NULL; variable++) {
        add_variable(all, "", *variable);
    }
    for (size_t i = 0; i < options->exports.count; i++) {
        const char *export = options->exports.items[i];
        add_variable(all, "-x ", export);
        if (exports_is_job_wide(options, export)) {
            words_append_copy(&all->exports, export, strlen(export));
        }
    }
    for (size_t i = 0; i < options->setting_count; i++) {
        if (!add_setting(all, &options->settings[i])) {
            return false;
        }
    }
    return read_usual_files(all);
}
