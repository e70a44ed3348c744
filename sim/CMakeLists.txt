# SimGrid sits behind a module of its own, which the simulator finds beside the preloaded library.
add_library(hangar_simgrid MODULE net/bridge.cpp)
target_link_libraries(hangar_simgrid PRIVATE PkgConfig::SIMGRID)
set_target_properties(hangar_simgrid PROPERTIES
    OUTPUT_NAME hangar-simgrid
    LIBRARY_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR}/sim)

# Linked with a driver (see sim.h) into a shared library, this makes a preloadable simulator.
add_library(hangar_sim OBJECT launch.c start.c)
foreach(part core io ipc net posix rdmacm verbs)
    add_subdirectory(${part})
endforeach()
add_dependencies(hangar_sim hangar_simgrid)
set_target_properties(hangar_sim PROPERTIES C_VISIBILITY_PRESET hidden)
target_compile_definitions(hangar_sim PRIVATE
    SIM_BRIDGE_FILE="$<TARGET_FILE_NAME:hangar_simgrid>")
# The simulator defines libc's functions, so their fortified inline forms must stay out of the way.
target_compile_options(hangar_sim PRIVATE -U_FORTIFY_SOURCE -fno-semantic-interposition)
set_source_files_properties(posix/once.c PROPERTIES COMPILE_OPTIONS -fexceptions)
target_link_libraries(hangar_sim PUBLIC Boost::context ${CMAKE_DL_LIBS})
# initfirst: see every library's globals before its constructors do.
# Bsymbolic-functions: calls from here to a libc name defined here skip other interposers.
target_link_options(hangar_sim INTERFACE
    LINKER:-z,initfirst LINKER:-z,now LINKER:-Bsymbolic-functions)
