# Builds everything under the sanitizers that HANGAR_SANITIZERS names. See docs/testing.md.
set(HANGAR_SANITIZERS "" CACHE STRING "address,undefined or thread")
if(NOT HANGAR_SANITIZERS)
    return()
endif()

# The bridge to SimGrid is loaded with a libc of its own, and would bring a second runtime.
set(left_plain hangar_simgrid)
# This counts the steps of the plain code.
list(APPEND left_plain hangar_engine_unoptimised)
# The simulator's test programs fault and are cancelled on purpose.
list(APPEND left_plain sim_test_cases sim_test_library)
foreach(name signals timing network posix process large_process)
    list(APPEND left_plain sim_${name}_cases)
endforeach()
set(sanitize
    "$<$<NOT:$<IN_LIST:$<TARGET_PROPERTY:NAME>,${left_plain}>>:-fsanitize=${HANGAR_SANITIZERS}>")

# Line tables are all that a report needs, and are quicker to make.
add_compile_options("${sanitize}" -fno-sanitize-recover=all -g1)
add_link_options("${sanitize}")

# add_to_source(folder source property value), once that folder has made the source's target.
function(add_to_source folder source property value)
    set_property(SOURCE ${source} DIRECTORY ${folder} APPEND PROPERTY ${property} ${value})
endfunction()

# gdb's commands read this file's types.
cmake_language(DEFER CALL add_to_source cli cli/launch/sim_driver_debug.c COMPILE_OPTIONS -g2)

# A sanitizer calls these hooks before it has started.
cmake_language(DEFER CALL add_to_source worlds replay/interpose/memory.c
    COMPILE_OPTIONS -fno-sanitize=address,thread)

if(HANGAR_SANITIZERS STREQUAL thread)
    cmake_language(DEFER CALL add_to_source worlds replay/interpose/memory.c
        COMPILE_DEFINITIONS HANGAR_THREAD_SANITIZER)
    # This reads requests without the lock, which a deadlock may hold, and again when they change.
    cmake_language(DEFER CALL add_to_source worlds engine/pml/describe.c
        COMPILE_OPTIONS -fno-sanitize=thread)
endif()
