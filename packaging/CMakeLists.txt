# An installation has the layout of the build tree, and names no absolute path, so it can be moved.

function(set_run_path target place)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    if(hangar_mpi_host IN_LIST libraries)
        file(RELATIVE_PATH host /${place} /lib/hangar/host)
        set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${host})
    endif()
endfunction()

# Installs each target of `folder`, and of those below it, that is built into bin/ or lib/.
function(install_targets_of folder)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
        foreach(kind RUNTIME LIBRARY)
            get_target_property(place ${target} ${kind}_OUTPUT_DIRECTORY)
            if(place MATCHES "/(bin|lib/hangar.*)$")
                cmake_path(RELATIVE_PATH place BASE_DIRECTORY ${PROJECT_BINARY_DIR})
                install(TARGETS ${target} DESTINATION ${place})
                set_run_path(${target} ${place})
            endif()
        endforeach()
    endforeach()
    get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
    list(REMOVE_ITEM children ${PROJECT_SOURCE_DIR}/tests)
    foreach(child ${children})
        install_targets_of(${child})
    endforeach()
endfunction()

install_targets_of(${PROJECT_SOURCE_DIR})

# What is copied there rather than compiled, and the other names of the rank's library.
install(DIRECTORY ${HANGAR_LIB_DIR}/ DESTINATION lib/hangar USE_SOURCE_PERMISSIONS FILES_MATCHING
    REGEX "/(make-image|set-up|lib(mpi|mpicxx|mpichcxx)\\.so\\.12)$|\\.(conf|py)$")
install(FILES ${HANGAR_INCLUDE_DIR}/mpi.h DESTINATION include/hangar)

install(DIRECTORY ../analysis ../scenarios DESTINATION share/hangar
    PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/hangar)
install(FILES ../README.md DESTINATION share/doc/hangar)

configure_file(hangar.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/hangar.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/hangar.pc DESTINATION lib/pkgconfig)
foreach(command hangar hangar-mpirun)
    install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME ${command})
endforeach()

# Each command's page refers to hangar.1, which is then written from the built program's help.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/reference.1 ".so man1/hangar.1\n")
foreach(command hangar hangar-mpirun hangar-mpicc hangar-mpicxx)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/reference.1 DESTINATION share/man/man1
        RENAME ${command}.1)
endforeach()
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND \"${CMAKE_CURRENT_SOURCE_DIR}/man-page\" \"${HANGAR_BIN_DIR}/hangar\"
    OUTPUT_FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/man/man1/hangar.1\")")

# The files are not stripped: a diagnosis names lines of the engine too.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Hangar project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "records, replays and explains MPI and RDMA hangs")
set(CPACK_PACKAGE_DESCRIPTION "Hangar runs an unmodified MPI program on a real kernel, on Soft-RoCE
or under SimGrid, says why it hung, and predicts its cost on other networks.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What is loaded or run, rather than linked.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfabric1, gcc | c-compiler, libc6-dev, python3, python3-numpy, \
python3-scipy, python3-matplotlib, python3-jinja2")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "g++, gdb, libpmix2, qemu-system-x86, busybox-static, kmod, cpio, iproute2, ibverbs-providers")
include(CPack)
