#include "cli/commands.h"

static json_t *list_worlds(void)
{
    json_t *list = json_array();
    puts("Worlds (--on NAME)");
    const struct world *world = NULL;
    for (size_t i = 0; (world = world_at(i)) != NULL; i++) {
        bool available = world->unavailable == NULL;
        printf("  %-6s %s%s%s\n", world->name, world->meaning,
               available ? "" : "; not available: ", available ? "" : world->unavailable);
        json_array_append_new(list, json_pack("{sssssbss*}", "name", world->name, "meaning",
                                              world->meaning, "available", available, "reason",
                                              world->unavailable));
    }
    return list;
}

static json_t *list_parameters(void)
{
    json_t *list = json_array();
    puts("\nParameters (--mca NAME VALUE, or OMPI_MCA_NAME=VALUE) and their defaults");
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        printf("  %s = %s\n      %s\n", param->name,
               param->default_text[0] != '\0' ? param->default_text : "\"\"", param->meaning);
        json_array_append_new(list, json_pack("{ssssss}", "name", param->name, "default",
                                              param->default_text, "meaning", param->meaning));
    }
    return list;
}

int command_info(const struct options *options, json_t **result)
{
    (void)options;
    *result = json_pack("{sssisi}", "version", HANGAR_VERSION, "trace_format", TRACE_FORMAT_VERSION,
                        "protocol_revision", HANGAR_PROTOCOL_REVISION);
    json_object_set_new(*result, "worlds", list_worlds());
    json_object_set_new(*result, "parameters", list_parameters());
    return 0;
}
