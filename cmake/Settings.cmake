# Language levels, warnings and the shape of the build tree.
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Assertions guard the protocols, so optimised builds keep them.
foreach(language C CXX)
    set(CMAKE_${language}_FLAGS_RELEASE "-O2")
    set(CMAKE_${language}_FLAGS_RELWITHDEBINFO "-O2 -g")
endforeach()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wundef
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
include_directories(${PROJECT_SOURCE_DIR})

# The build tree has the layout of an installation: `hangar` finds the rest from its own path.
set(HANGAR_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(HANGAR_LIB_DIR ${PROJECT_BINARY_DIR}/lib/hangar)
set(HANGAR_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include/hangar)

option(BUILD_TESTING "Build the tests" ON)
enable_testing()
