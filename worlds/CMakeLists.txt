# The library that a rank runs: the same sources, compiled once for each world.
get_property(engine_sources GLOBAL PROPERTY HANGAR_ENGINE_SOURCES)
get_property(engine_libraries GLOBAL PROPERTY HANGAR_ENGINE_LIBRARIES)

foreach(world host sim)
    set(library hangar_mpi_${world})
    add_library(${library} SHARED ${engine_sources} btls.c ${world}.c ${world}_node.c)
    target_link_libraries(${library} PRIVATE
        hangar_base hangar_trace_block PkgConfig::LIBEVENT ${engine_libraries})
    target_link_options(${library} PRIVATE LINKER:-z,now LINKER:-z,relro)
    set_target_properties(${library} PROPERTIES
        OUTPUT_NAME mpich SOVERSION 12 C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR}/${world})

    # The other names under which programs built for MPICH ask for it.
    file(MAKE_DIRECTORY ${HANGAR_LIB_DIR}/${world})
    foreach(alias libmpi.so.12 libmpicxx.so.12 libmpichcxx.so.12)
        file(CREATE_LINK libmpich.so.12 ${HANGAR_LIB_DIR}/${world}/${alias} SYMBOLIC)
    endforeach()
endforeach()

add_executable(hangar-player ${PROJECT_SOURCE_DIR}/replay/player/main.c)
target_link_libraries(hangar-player PRIVATE hangar_mpi_host)
set_target_properties(hangar-player PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR} BUILD_RPATH_USE_ORIGIN ON)

add_subdirectory(${PROJECT_SOURCE_DIR}/sim/ipc ${PROJECT_BINARY_DIR}/sim/ipc)
