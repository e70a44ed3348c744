# Adds sources to the library that a rank runs. worlds/CMakeLists.txt links it for each world.
function(hangar_engine_sources)
    list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
    set_property(GLOBAL APPEND PROPERTY HANGAR_ENGINE_SOURCES ${ARGN})
endfunction()

# Adds what those sources must be linked with.
function(hangar_engine_libraries)
    set_property(GLOBAL APPEND PROPERTY HANGAR_ENGINE_LIBRARIES ${ARGN})
endfunction()

# Compiles a part of that library once, for every variant that links it.
function(hangar_engine_objects name)
    get_property(libraries GLOBAL PROPERTY HANGAR_ENGINE_LIBRARIES)
    add_library(${name} OBJECT ${ARGN})
    target_link_libraries(${name} PUBLIC
        hangar_base hangar_trace_block PkgConfig::LIBEVENT ${libraries})
    set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
endfunction()
