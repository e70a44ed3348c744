# The library that a rank runs. Both worlds link the same objects, with a few files of their own,
# and each has a checked variant in which some of those objects are instrumented.
add_subdirectory(${PROJECT_SOURCE_DIR}/replay/races ${PROJECT_BINARY_DIR}/replay/races)

get_property(common_sources GLOBAL PROPERTY HANGAR_ENGINE_SOURCES)
list(REMOVE_ITEM common_sources ${HANGAR_CHECKED_SOURCES})
hangar_engine_objects(hangar_engine_common ${common_sources} btls.c)
hangar_engine_objects(hangar_engine_plain ${HANGAR_CHECKED_SOURCES})

# add_rank_library(name folder objects...)
function(add_rank_library name folder)
    add_library(${name} SHARED)
    target_link_libraries(${name} PRIVATE hangar_engine_common ${ARGN})
    target_link_options(${name} PRIVATE LINKER:-z,now LINKER:-z,relro)
    set_target_properties(${name} PROPERTIES
        OUTPUT_NAME mpich SOVERSION 12 C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR}/${folder})

    # The other names under which programs built for MPICH ask for it.
    file(MAKE_DIRECTORY ${HANGAR_LIB_DIR}/${folder})
    foreach(alias libmpi.so.12 libmpicxx.so.12 libmpichcxx.so.12)
        file(CREATE_LINK libmpich.so.12 ${HANGAR_LIB_DIR}/${folder}/${alias} SYMBOLIC)
    endforeach()
endfunction()

foreach(world host sim)
    hangar_engine_objects(hangar_world_${world} ${world}.c ${world}_node.c)
    add_rank_library(hangar_mpi_${world} ${world} hangar_world_${world} hangar_engine_plain)
    add_rank_library(hangar_mpi_${world}_checked ${world}/checked
        hangar_world_${world} hangar_engine_instrumented hangar_races)
endforeach()
target_sources(hangar_world_host PRIVATE host_pmix.c)
# So that the build fails if a compiler calls something that the checker lacks.
target_link_options(hangar_mpi_host_checked PRIVATE LINKER:--no-undefined)

add_executable(hangar-player ${PROJECT_SOURCE_DIR}/replay/player/main.c)
target_link_libraries(hangar-player PRIVATE hangar_mpi_host)
set_target_properties(hangar-player PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR} BUILD_RPATH_USE_ORIGIN ON)
