set(capture_folder ${HANGAR_LIB_DIR}/capture)

add_library(hangar-capture SHARED chooser.c sanitizer.c)
target_link_libraries(hangar-capture PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(hangar-capture PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${capture_folder})
configure_file(forward.conf ${capture_folder}/forward.conf COPYONLY)

# One source, built against each MPI that pkg-config knows.
function(hangar_capture_library name package)
    pkg_check_modules(CAPTURE_${name} QUIET IMPORTED_TARGET ${package})
    if(NOT CAPTURE_${name}_FOUND)
        hangar_leave_out("capturing ${name} jobs, which needs ${package} in pkg-config")
        return()
    endif()
    set(target hangar-capture-${name})
    add_library(${target} SHARED
        by_name.c collectives.c communicators.c completion.c environment.c handles.c log.c
        messages.c onward.c order.c recorder.c sanitizer.c)
    target_compile_definitions(${target} PRIVATE CAPTURE_LIBRARY="${name}")
    target_link_libraries(${target} PRIVATE
        hangar_base PkgConfig::CAPTURE_${name} PkgConfig::ZSTD ${CMAKE_DL_LIBS})
    target_link_options(${target} PRIVATE
        LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${capture_folder})
endfunction()

hangar_capture_library(openmpi ompi-c)
hangar_capture_library(mpich mpich)
