# The library hides all but MPI, so the tests take its objects.
hangar_gtest(engine_test SOURCES base_test.cpp detector_test.cpp protocol_test.cpp
    $<TARGET_OBJECTS:hangar_mpi_host>
    LIBRARIES hangar_diagnosis hangar_runtime_server
    $<TARGET_PROPERTY:hangar_mpi_host,LINK_LIBRARIES>)
