# Notes a feature whose optional library is missing, here and for `hangar info`.
function(hangar_leave_out feature)
    message(STATUS "Left out: ${feature}")
    set_property(GLOBAL APPEND_STRING PROPERTY HANGAR_LEFT_OUT "\"${feature}\",")
endfunction()

# `./dev` names the Debian packages that provide these.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
# Only two assembly routines are used. The shared library would bring libstdc++ into every fork.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS context)

pkg_check_modules(LIBEVENT REQUIRED IMPORTED_TARGET libevent_core libevent_pthreads)
pkg_check_modules(SIMGRID REQUIRED IMPORTED_TARGET simgrid)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(VERBS REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
pkg_check_modules(LIBFABRIC REQUIRED IMPORTED_TARGET libfabric)
