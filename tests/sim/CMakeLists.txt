find_package(OpenMP REQUIRED COMPONENTS C)

# The simulator looks for its SimGrid module beside the library that holds it.
add_library(sim_test_driver MODULE driver.c)
target_link_libraries(sim_test_driver PRIVATE hangar_sim)
set_target_properties(sim_test_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR}/sim)

add_library(sim_test_cases OBJECT programs/cases.c)
add_library(sim_test_library SHARED programs/library.cpp)

add_executable(sim_tests
    network_test.cpp posix_test.cpp process_test.cpp simulation.cpp timing_test.cpp)
target_link_libraries(sim_tests PRIVATE GTest::gtest_main)
target_compile_definitions(sim_tests PRIVATE
    DRIVER_LIBRARY="$<TARGET_FILE:sim_test_driver>"
    PROGRAM_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(sim_tests sim_test_driver)
add_test(NAME sim COMMAND sim_tests)

function(add_sim_cases name)
    add_executable(sim_${name}_cases ${ARGN})
    target_link_libraries(sim_${name}_cases PRIVATE sim_test_cases)
    add_dependencies(sim_tests sim_${name}_cases)
endfunction()

add_sim_cases(signals programs/signals.c)
add_sim_cases(timing programs/timing.c)

add_sim_cases(network programs/network.c programs/network_model.c)
target_link_libraries(sim_network_cases PRIVATE PkgConfig::LIBEVENT)

add_sim_cases(posix programs/posix_cxx.cpp programs/posix_descriptors.c programs/posix_sockets.c
    programs/posix_threads.c)
target_compile_options(sim_posix_cases PRIVATE -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)

add_sim_cases(process programs/process.c)
target_compile_definitions(sim_process_cases PRIVATE ARRAY_BYTES=10000)
target_link_libraries(sim_process_cases PRIVATE sim_test_library OpenMP::OpenMP_C)

add_sim_cases(large_process programs/process.c)
target_compile_definitions(sim_large_process_cases PRIVATE ARRAY_BYTES=2000000)
target_link_libraries(sim_large_process_cases PRIVATE sim_test_library OpenMP::OpenMP_C -no-pie)
