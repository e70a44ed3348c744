# A link, so that a change needs no build.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/hangar)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/hangar/analysis SYMBOLIC)

# What `calibrate` measures, and simulates.
add_executable(hangar-pair programs/pair.c)
target_include_directories(hangar-pair PRIVATE ${HANGAR_INCLUDE_DIR})
target_link_libraries(hangar-pair PRIVATE hangar_mpi_host)
set_target_properties(hangar-pair PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR} BUILD_RPATH_USE_ORIGIN ON)
