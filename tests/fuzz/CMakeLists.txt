# Only the `fuzz` preset's compiler has libFuzzer. The others compile the targets for the linters.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(hangar_fuzz EXCLUDE_FROM_ALL ${sources}
    ${PROJECT_SOURCE_DIR}/engine/base/usage.c
    ${PROJECT_SOURCE_DIR}/engine/pml/headers.c
    ${PROJECT_SOURCE_DIR}/transports/datagram/wire.c
    ${PROJECT_SOURCE_DIR}/transports/ofi/wire_input.c
    ${PROJECT_SOURCE_DIR}/transports/openib/completions.c
    ${PROJECT_SOURCE_DIR}/transports/openib/rdmacm.c
    ${PROJECT_SOURCE_DIR}/transports/openib/udcm.c
    ${PROJECT_SOURCE_DIR}/transports/tcp/format.c
    ${PROJECT_SOURCE_DIR}/transports/tcp/wire_input.c)
pkg_check_modules(LIBPYTHON python3-embed)
target_include_directories(hangar_fuzz SYSTEM PRIVATE ${LIBPYTHON_INCLUDE_DIRS})
target_compile_definitions(hangar_fuzz PRIVATE ANALYSIS_FOLDER="${PROJECT_SOURCE_DIR}/analysis")
target_link_libraries(hangar_fuzz PRIVATE hangar_cli PkgConfig::VERBS PkgConfig::RDMACM
    ${LIBPYTHON_LINK_LIBRARIES})
target_link_options(hangar_fuzz PRIVATE -fsanitize=fuzzer)
