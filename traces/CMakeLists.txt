# All that a rank needs of the file.
add_library(hangar_trace_block STATIC block.c format.c)
set_target_properties(hangar_trace_block PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(hangar_trace_block PUBLIC hangar_base PkgConfig::ZSTD PkgConfig::XXHASH)

add_library(hangar_trace STATIC
    folder.c header.c json_limits.c latest.c reader.c staged_file.c writer.c)
target_link_libraries(hangar_trace PUBLIC hangar_trace_block PkgConfig::JANSSON)

add_subdirectory(capture)
add_subdirectory(export)
