pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

# Runs in the launcher on a real kernel, and inside the simulation in sim.
add_library(hangar_supervisor STATIC launch/orders.c launch/supervisor.c)
set_target_properties(hangar_supervisor PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(hangar_supervisor PUBLIC
    hangar_watcher hangar_runtime_server hangar_base PkgConfig::LIBEVENT)

file(GLOB driver_sources CONFIGURE_DEPENDS launch/sim_driver*.c)
add_library(hangar-sim SHARED ${driver_sources})
target_link_libraries(hangar-sim PRIVATE hangar_sim hangar_supervisor)
target_link_options(hangar-sim PRIVATE LINKER:--no-undefined)
add_dependencies(hangar-sim hangar_simgrid)
set_target_properties(hangar-sim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR}/sim)

configure_file(launch/gdb_commands.py ${HANGAR_LIB_DIR}/gdb_commands.py COPYONLY)

add_executable(hangar-platform-hosts job/platform_hosts.cpp)
target_link_libraries(hangar-platform-hosts PRIVATE PkgConfig::SIMGRID)
set_target_properties(hangar-platform-hosts PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR})

file(GLOB cli_sources CONFIGURE_DEPENDS *.c */*.c ../replay/search/explore/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/(cluster|guest)/[^/]*$")
list(FILTER cli_sources EXCLUDE REGEX "/(main|mpirun|wrapper|orders|supervisor|sim_driver.*)\\.c$")
add_library(hangar_cli STATIC ${cli_sources})
target_compile_definitions(hangar_cli PRIVATE HANGAR_VERSION="${PROJECT_VERSION}")
target_link_libraries(hangar_cli PUBLIC
    hangar_supervisor hangar_diagnosis hangar_platform_spec hangar_trace PkgConfig::LIBELF PkgConfig::YAML
    ${CMAKE_DL_LIBS})
target_link_libraries(hangar_cli PUBLIC hangar_export hangar_ledger hangar_search)
add_subdirectory(cluster)
add_subdirectory(guest)

add_executable(hangar main.c)
target_link_libraries(hangar PRIVATE hangar_cli)
add_executable(hangar-mpirun mpirun.c)
target_link_libraries(hangar-mpirun PRIVATE hangar_cli)

function(hangar_wrapper name variable compiler)
    add_executable(${name} wrapper.c support/layout.c)
    target_link_libraries(${name} PRIVATE hangar_base)
    target_compile_definitions(${name} PRIVATE HANGAR_VERSION="${PROJECT_VERSION}"
        WRAPPER_NAME="${name}" WRAPPER_VARIABLE="${variable}" WRAPPER_COMPILER="${compiler}")
endfunction()

hangar_wrapper(hangar-mpicc HANGAR_CC cc)
hangar_wrapper(hangar-mpicxx HANGAR_CXX c++)

set_target_properties(hangar hangar-mpirun hangar-mpicc hangar-mpicxx PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${HANGAR_BIN_DIR})

get_property(left_out GLOBAL PROPERTY HANGAR_LEFT_OUT)
set_source_files_properties(info.c PROPERTIES COMPILE_DEFINITIONS "HANGAR_LEFT_OUT=${left_out}")
