add_library(sim_test_driver MODULE driver.c)
target_link_libraries(sim_test_driver PRIVATE hangar_sim)
set_target_properties(sim_test_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR}/sim)

add_library(sim_test_cases OBJECT programs/cases.c)

add_executable(sim_network_cases programs/network.c)
target_link_libraries(sim_network_cases PRIVATE sim_test_cases PkgConfig::LIBEVENT)
