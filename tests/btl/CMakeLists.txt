# The suite judges the very libraries that jobs load, so in a build with tests they carry its rig.
foreach(world host sim)
    target_sources(hangar_mpi_${world} PRIVATE rig.c)
endforeach()

# It runs as a job, so tests/e2e/test_btl_contract.py starts it and ctest does not.
add_executable(btl_contract contract_test.cpp station.cpp)
target_link_libraries(btl_contract PRIVATE hangar_mpi_host GTest::gtest PkgConfig::RDMACM)
target_compile_options(btl_contract PRIVATE -O1 -g1) # Quicker to compile.
