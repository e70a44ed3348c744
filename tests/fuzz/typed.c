/* What users type. Whatever is accepted and can be written out must read back the same. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/job/hosts.h"
#include "cli/job/settings.h"
#include "cli/scenario/scenario.h"
#include "engine/base/fault.h"
#include "engine/base/params/receive_queues.h"
#include "sim/net/spec/spec.h"
#include "tests/fuzz/fuzz.h"

void fuzz_faults(const uint8_t *bytes, size_t length)
{
    char *text = fuzz_text(bytes, length);
    struct fault fault;
    struct hangar_error error;
    if (fault_parse(text, 1, &fault, &error) == HANGAR_OK) {
        char first[FAULT_TEXT_BYTES];
        char second[FAULT_TEXT_BYTES];
        fault_format(&fault, first);
        assert(fault_parse(first, 2, &fault, &error) == HANGAR_OK);
        fault_format(&fault, second);
        assert(strcmp(first, second) == 0);
    }
    free(text);
}

void fuzz_queues(const uint8_t *bytes, size_t length)
{
    char *text = fuzz_text(bytes, length);
    struct receive_queues queues;
    struct hangar_error error;
    bool accepted = receive_queues_parse(text, &queues, &error) == HANGAR_OK;
    for (uint32_t i = 0; accepted && i < queues.count; i++) {
        const struct receive_queue *queue = &queues.at[i];
        assert(queue->count > 0 && queue->low_mark <= queue->count);
        char first[128];
        char second[128];
        struct receive_queues again;
        receive_queue_format(queue, first, sizeof(first));
        assert(receive_queues_parse(first, &again, &error) == HANGAR_OK);
        receive_queue_format(&again.at[0], second, sizeof(second));
        assert(strcmp(first, second) == 0);
    }
    free(text);
}

/* As a hostfile, and as the value of --host. */
void fuzz_hostfile(const uint8_t *bytes, size_t length)
{
    char *path = fuzz_file(bytes, length);
    char *list = fuzz_text(bytes, length);
    for (size_t is_file = 0; is_file < 2; is_file++) {
        struct hosts hosts = {0};
        bool accepted =
            hosts_gather(&hosts, (struct words){&path, is_file}, (struct words){&list, !is_file});
        for (size_t i = 0; accepted && i < hosts.count; i++) {
            assert(trace_host_name_is_valid(hosts.entries[i].host.name));
        }
        hosts_free(&hosts);
    }
    free(list);
}

void fuzz_parameters(const uint8_t *bytes, size_t length)
{
    char *path = fuzz_file(bytes, length);
    struct options options = {.world = world_at(0), .tune_files = {&path, 1}};
    struct platform platform = {0};
    struct settings settings = {0};
    if (settings_resolve(&settings, &options, &platform, NULL)) {
        json_t *recorded = settings_to_json(&settings.params);
        struct settings again = {0};
        options.tune_files.count = 0;
        assert(settings_resolve(&again, &options, &platform, recorded));
        settings_free(&again);
        json_decref(recorded);
    }
    settings_free(&settings);
}

void fuzz_platform(const uint8_t *bytes, size_t length)
{
    struct spec spec;
    struct hangar_error error;
    if (spec_load(&spec, fuzz_file(bytes, length), NULL, &error) && !spec.is_xml) {
        struct spec again;
        spec_holds(&spec, 1000, &error);
        assert(spec_load(&again, spec.text, NULL, &error) && again.host_count == spec.host_count);
        spec_free(&again);
    }
    spec_free(&spec);
}

void fuzz_scenario(const uint8_t *bytes, size_t length)
{
    struct scenario scenario = {.name = "fuzzed", .label = "fuzzed", .folder = {"."}};
    snprintf(scenario.file.text, sizeof(scenario.file.text), "%s", fuzz_file(bytes, length));
    scenario_read(&scenario, length % 2 == 0);
    scenario_free(&scenario);
}
