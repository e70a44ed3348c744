# What the launcher and the ranks both need. The rest of this folder is compiled into the engine.
file(GLOB parameter_groups CONFIGURE_DEPENDS params/*.c)
add_library(hangar_base STATIC
    board.c call_format.c calls.c defect.c facts.c fault.c
    map.c memory.c params.c sites.c status.c ${parameter_groups})
set_target_properties(hangar_base PROPERTIES C_VISIBILITY_PRESET hidden)

hangar_engine_sources(collective_log.c notes.c pool.c pool_audit.c teardown.c usage.c verbose.c)
