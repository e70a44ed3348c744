# What the launcher and the ranks both need. The rest of this folder is compiled into the engine.
add_library(hangar_base STATIC
    board.c calls.c facts.c map.c memory.c param_table.c params.c sites.c status.c)
set_target_properties(hangar_base PROPERTIES C_VISIBILITY_PRESET hidden)
