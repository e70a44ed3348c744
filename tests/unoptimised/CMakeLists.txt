# The rank's library for sim once more, unoptimised and counting its steps, for test_message_path.py.
get_property(sources GLOBAL PROPERTY HANGAR_ENGINE_SOURCES)
foreach(source worlds/btls.c worlds/sim.c worlds/sim_node.c engine/base/map.c)
    list(APPEND sources ${PROJECT_SOURCE_DIR}/${source})
endforeach()
hangar_engine_objects(hangar_engine_unoptimised ${sources})
target_compile_options(hangar_engine_unoptimised PRIVATE -O0 -g0 -fsanitize-coverage=trace-pc)
set_target_properties(hangar_engine_unoptimised PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(hangar_mpi_unoptimised SHARED steps.c)
target_link_libraries(hangar_mpi_unoptimised PRIVATE hangar_engine_unoptimised)
target_link_options(hangar_mpi_unoptimised PRIVATE LINKER:-z,now LINKER:-z,relro)
set_target_properties(hangar_mpi_unoptimised PROPERTIES OUTPUT_NAME mpich SOVERSION 12)
