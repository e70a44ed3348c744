# SimGrid sits behind a module of its own, which the simulator finds beside the preloaded library.
add_library(hangar_simgrid MODULE net/bridge.cpp)
target_link_libraries(hangar_simgrid PRIVATE PkgConfig::SIMGRID)
set_target_properties(hangar_simgrid PROPERTIES
    OUTPUT_NAME hangar-simgrid
    LIBRARY_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR}/sim)

# Linked with a driver (see sim.h) into a shared library, this makes a preloadable simulator.
add_library(hangar_sim OBJECT
    core/address_wait.c
    core/base.c
    core/buffer.c
    core/fault.c
    core/glibc.c
    core/image.c
    core/module.c
    core/pacing.c
    core/process.c
    core/random.c
    core/scheduler.c
    core/stack.c
    core/thread.c
    core/timer.c
    core/watchdog.c
    io/control.c
    io/descriptor.c
    io/epoll.c
    io/eventfd.c
    io/file.c
    io/netdb.c
    io/pipe.c
    io/poll.c
    io/read_write.c
    io/real_file.c
    io/socket.c
    io/stdio.c
    io/tcp_socket.c
    io/timerfd.c
    launch.c
    net/channel.c
    net/flow.c
    net/host.c
    net/platform.c
    net/segment.c
    net/tcp.c
    net/tcp_connect.c
    net/tcp_port.c
    posix/entropy.c
    posix/environment.c
    posix/exit.c
    posix/getopt.c
    posix/identity.c
    posix/key.c
    posix/mutex.c
    posix/once.c
    posix/pthread.c
    posix/rand.c
    posix/rwlock.c
    posix/semaphore.c
    posix/signal.c
    posix/syscall.c
    posix/time.c
    posix/unsupported.c
    start.c)
add_dependencies(hangar_sim hangar_simgrid)
set_target_properties(hangar_sim PROPERTIES C_VISIBILITY_PRESET hidden)
target_compile_definitions(hangar_sim PRIVATE
    SIM_BRIDGE_FILE="$<TARGET_FILE_NAME:hangar_simgrid>")
# The simulator defines libc's functions, so their fortified inline forms must stay out of the way.
target_compile_options(hangar_sim PRIVATE -U_FORTIFY_SOURCE -fno-semantic-interposition)
set_source_files_properties(posix/once.c PROPERTIES COMPILE_OPTIONS -fexceptions)
target_link_libraries(hangar_sim PUBLIC Boost::context ${CMAKE_DL_LIBS})
# initfirst: see every library's globals before its constructors do.
# Bsymbolic-functions: calls from here to a libc name defined here skip other interposers.
target_link_options(hangar_sim INTERFACE
    LINKER:-z,initfirst LINKER:-z,now LINKER:-Bsymbolic-functions)
