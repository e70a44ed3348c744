# It needs a device, so tests/e2e/test_verbs_differential.py runs it and ctest does not.
add_executable(verbs_differential cm_test.cpp fixture.cpp objects_test.cpp transfers_test.cpp)
target_link_libraries(verbs_differential PRIVATE
    GTest::gtest_main PkgConfig::RDMACM PkgConfig::VERBS)
target_compile_options(verbs_differential PRIVATE -O0 -g1) # Quicker to compile.
