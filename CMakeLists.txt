cmake_minimum_required(VERSION 3.25)
project(hangar VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(engine/base)
add_subdirectory(sim)

if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
