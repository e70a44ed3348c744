# Only the `fuzz` preset's compiler has libFuzzer. The others compile the targets for the linters.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(hangar_fuzz EXCLUDE_FROM_ALL ${sources}
    ${PROJECT_SOURCE_DIR}/engine/pml/headers.c
    ${PROJECT_SOURCE_DIR}/transports/tcp/format.c
    ${PROJECT_SOURCE_DIR}/transports/tcp/wire_input.c)
target_link_libraries(hangar_fuzz PRIVATE hangar_cli)
target_link_options(hangar_fuzz PRIVATE -fsanitize=fuzzer)
