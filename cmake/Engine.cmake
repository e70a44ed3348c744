# Adds sources to the library that a rank runs. worlds/CMakeLists.txt compiles it once per world.
function(hangar_engine_sources)
    list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
    set_property(GLOBAL APPEND PROPERTY HANGAR_ENGINE_SOURCES ${ARGN})
endfunction()

# Adds what those sources must be linked with.
function(hangar_engine_libraries)
    set_property(GLOBAL APPEND PROPERTY HANGAR_ENGINE_LIBRARIES ${ARGN})
endfunction()
