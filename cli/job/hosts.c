#include "cli/job/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "cli/support/report.h"
#include "cli/support/text_file.h"
#include "engine/base/memory.h"
#include "traces/format.h"
#include "traces/header.h"

#define NOT_GIVEN UINT32_MAX

/* One line of a hostfile, or one item of --host. */
struct mention {
    const char *place, *name;
    uint32_t slots, max_slots;
    bool by_cores;
};

struct host_entry *hosts_find(const struct hosts *hosts, const char *name)
{
    const json_t *number = json_object_get(hosts->numbers, name);
    return number != NULL ? &hosts->entries[json_integer_value(number)] : NULL;
}

struct host_entry *hosts_add(struct hosts *hosts, const char *name)
{
    struct host_entry *entry = hosts_find(hosts, name);
    if (entry != NULL) {
        return entry;
    }
    hosts->numbers = hosts->numbers != NULL ? hosts->numbers : json_object();
    json_object_set_new(hosts->numbers, name, json_integer((json_int_t)hosts->count));
    hosts->entries = memory_resize(hosts->entries, hosts->count + 1, sizeof(*entry));
    entry = &hosts->entries[hosts->count++];
    *entry = (struct host_entry){.max_slots = HOST_UNLIMITED};
    snprintf(entry->host.name, sizeof(entry->host.name), "%s", name);
    return entry;
}

void hosts_free(struct hosts *hosts)
{
    free(hosts->entries);
    json_decref(hosts->numbers);
    *hosts = (struct hosts){0};
}

static bool take_slots(const struct mention *mention, const char *text, uint32_t *field)
{
    uint64_t count = 0;
    if (!parse_count(text, 0, TRACE_MAX_RANKS, &count)) {
        return report_refusal("%s: %s needs a number of slots, not '%s'", mention->place,
                              mention->name, text);
    }
    *field = (uint32_t)count;
    return true;
}

/* [USER@]NAME[:SLOTS]. A name with several colons is an IPv6 address. */
static bool take_name(struct mention *mention, char *word)
{
    char *at = strrchr(word, '@');
    char *name = at != NULL ? at + 1 : word;
    char *colon = strchr(name, ':');
    bool counted = colon != NULL && colon == strrchr(name, ':');
    if (counted) {
        *colon = '\0';
    }
    mention->name = name;
    if (!trace_host_name_is_valid(name)) {
        return report_refusal("%s needs names made of letters, digits and .-_, not '%s'",
                              mention->place, name);
    }
    mention->by_cores = counted && list_has("*,auto", colon + 1);
    return !counted || mention->by_cores || take_slots(mention, colon + 1, &mention->slots);
}

/* A mention without a count is worth one slot, unless it is a hostfile's only one. */
static bool add_mention(struct hosts *hosts, const struct mention *mention)
{
    bool first = hosts_find(hosts, mention->name) == NULL;
    struct host_entry *entry = hosts_add(hosts, mention->name);
    uint32_t slots = mention->slots != NOT_GIVEN ? mention->slots : mention->max_slots;
    entry->by_cores = first && mention->by_cores && slots == NOT_GIVEN;
    entry->slots = min_size(entry->slots + (slots != NOT_GIVEN ? slots : 1), TRACE_MAX_RANKS + 1);
    entry->max_slots = mention->max_slots != NOT_GIVEN ? mention->max_slots : entry->max_slots;
    return entry->slots <= entry->max_slots ||
           report_refusal("%s: %s has %u slots, which is more than its max_slots of %u",
                          mention->place, mention->name, entry->slots, entry->max_slots);
}

static bool take_attribute(struct mention *mention, const char *key, const char *value)
{
    if (list_has("slots,cpu,count", key)) {
        return take_slots(mention, value, &mention->slots);
    }
    if (list_has("max_slots,max-slots,slots_max,slots-max", key)) {
        return take_slots(mention, value, &mention->max_slots);
    }
    return list_has("port,username,user-name,user_name", key) ||
           report_refusal("%s: expected slots=N or max_slots=N after the host %s, not '%s'",
                          mention->place, mention->name, key);
}

static bool take_line(struct text_line *line, void *hosts)
{
    line->text[strcspn(line->text, "#")] = '\0';
    char *slashes = strstr(line->text, "//");
    if (slashes != NULL) {
        *slashes = '\0';
    }
    if (line->text[strcspn(line->text, " \t=")] == '=') {
        return report_refusal("%s: a line begins with a host's name, not '%s'", line->place,
                              line->text);
    }
    struct words words = {0};
    words_append_split(&words, line->text, " \t=");
    struct mention mention = {line->place, NULL, NOT_GIVEN, NOT_GIVEN, false};
    bool good = words.count == 0 || take_name(&mention, words.items[0]);
    for (size_t i = 1; good && i < words.count; i += 2) {
        good =
            take_attribute(&mention, words.items[i], i + 1 < words.count ? words.items[i + 1] : "");
    }
    mention.by_cores = true;
    good = good && (words.count == 0 || add_mention(hosts, &mention));
    words_free(&words);
    return good;
}

static bool read_files(struct hosts *hosts, struct words files)
{
    for (size_t i = 0; i < files.count; i++) {
        if (!text_file_read(files.items[i], "hostfile", take_line, hosts)) {
            return false;
        }
    }
    return files.count == 0 || hosts->count > 0 ||
           report_refusal("the hostfile %s names no host", files.items[0]);
}

static bool read_lists(struct hosts *hosts, struct words lists)
{
    bool good = true;
    for (size_t i = 0; i < lists.count && good; i++) {
        char *copy = memory_copy_text(lists.items[i]);
        for (char *rest = copy; good && rest != NULL;) {
            struct mention mention = {"--host", NULL, NOT_GIVEN, NOT_GIVEN, false};
            good =
                take_name(&mention, text_trim(strsep(&rest, ","))) && add_mention(hosts, &mention);
        }
        free(copy);
    }
    return good;
}

/* As with mpirun, the order and the slots are those of --host. The file still sets the ceiling. */
static bool check_selection(struct hosts *selected, const struct hosts *listed, const char *path)
{
    for (size_t i = 0; i < selected->count; i++) {
        struct host_entry *entry = &selected->entries[i];
        const struct host_entry *line = hosts_find(listed, entry->host.name);
        if (line == NULL) {
            return report_refusal("--host names %s, which is not in the hostfile %s",
                                  entry->host.name, path);
        }
        entry->max_slots = line->max_slots;
        *entry = entry->by_cores ? *line : *entry;
    }
    return true;
}

bool hosts_gather(struct hosts *hosts, struct words files, struct words lists)
{
    if (files.count == 0 || lists.count == 0) {
        return read_files(hosts, files) && read_lists(hosts, lists);
    }
    struct hosts listed = {0};
    bool good = read_files(&listed, files) && read_lists(hosts, lists) &&
                check_selection(hosts, &listed, files.items[0]);
    hosts_free(&listed);
    return good;
}
