# The sources that the checked library has in instrumented form, and the checker that they call.
get_property(sources GLOBAL PROPERTY HANGAR_ENGINE_SOURCES)

# These parts of engine/ and transports/ are left as they are.
set(unchecked
    # Wire halves. In a replay other threads run them, under locks that the gate does not see.
    "transports/[a-z]+/wire[a-z_]*"
    "transports/ofi/fabric"
    "transports/openib/(completions|connection|datagrams|port|rdmacm|ring|udcm)"
    "transports/tcp/(format|listener)"
    "transports/vader/(fifo|loans)"
    "engine/runtime/(channel|protocol|reactor)"
    # The gate calls this, but only when it records.
    "engine/device/device"
    # free() calls this from anywhere, so no thread may be preempted while it holds the lock.
    "engine/base/usage"
    # These describe a rank to the watcher, and take no lock on purpose.
    "engine/(base/notes|pml/describe)"
    "transports/openib/inspect")
list(JOIN unchecked "|" unchecked)

foreach(source ${sources})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    if(name MATCHES "^(engine|transports)/" AND NOT name MATCHES "^(${unchecked})\\.c$")
        list(APPEND HANGAR_CHECKED_SOURCES ${source})
    endif()
endforeach()
set(HANGAR_CHECKED_SOURCES ${HANGAR_CHECKED_SOURCES} PARENT_SCOPE)

# The gate uses maps too, so the instrumented ones go by other names. For the rest see renamed.c.
set(renamed
    map_clear map_get map_next map_put map_remove
    inbox_post memcpy memmove memset memory_alloc memory_copy memory_resize memory_zeroed free)
list(TRANSFORM renamed REPLACE ".+" "\\0=checked_\\0")

hangar_engine_objects(hangar_engine_instrumented
    ${HANGAR_CHECKED_SOURCES} ${PROJECT_SOURCE_DIR}/engine/base/map.c)
target_compile_definitions(hangar_engine_instrumented PRIVATE ${renamed})
# -O1 is quicker to compile, and moves fewer accesses from where the source has them.
target_compile_options(hangar_engine_instrumented PRIVATE
    -O1 -U_FORTIFY_SOURCE -fno-sanitize=all -fsanitize=thread)
# Its trial of free() needs a block that the checker does not hold back.
set_source_files_properties(${PROJECT_SOURCE_DIR}/engine/rcache/index.c PROPERTIES
    COMPILE_OPTIONS -Umemory_alloc)

hangar_engine_objects(hangar_races
    blocks.c checker.c compiler.c edges.c frames.c renamed.c report.c shadow.c vector.c
    wrapped.c)
# Under any sanitizer, gcc has prototypes of its own for what this file defines.
set_source_files_properties(compiler.c PROPERTIES COMPILE_OPTIONS -fno-builtin)
foreach(wrapped free reallocarray rcache_forget rcache_is_watching)
    target_link_options(hangar_races INTERFACE LINKER:--wrap=${wrapped})
endforeach()
