# Builds everything under the sanitizers that HANGAR_SANITIZERS names. See docs/testing.md.
set(HANGAR_SANITIZERS "" CACHE STRING "address,undefined or thread")
if(NOT HANGAR_SANITIZERS)
    return()
endif()

# Line tables are all that a report needs, and are quicker to make.
add_compile_options(-fsanitize=${HANGAR_SANITIZERS} -fno-sanitize-recover=all -g1)
add_link_options(-fsanitize=${HANGAR_SANITIZERS})
