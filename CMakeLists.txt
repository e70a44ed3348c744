cmake_minimum_required(VERSION 3.25)
project(hangar VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Engine.cmake)

add_subdirectory(engine)
add_subdirectory(transports)
add_subdirectory(sim)
add_subdirectory(traces)
add_subdirectory(replay)
add_subdirectory(worlds)
add_subdirectory(cli)
add_subdirectory(scenarios)

if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
