# What both ends of the port speak.
add_library(hangar_guest_link STATIC message.c request.c relay.c switchboard.c)
target_link_libraries(hangar_guest_link PUBLIC hangar_base PkgConfig::LIBEVENT)

target_sources(hangar_cli PRIVATE
    client.c command.c delegate.c device.c image.c machine.c server.c spec.c)
target_link_libraries(hangar_cli PUBLIC hangar_guest_link)

add_executable(hangar-attendant attendant.c session.c)
target_link_libraries(hangar-attendant PRIVATE hangar_guest_link)
set_target_properties(hangar-attendant PROPERTIES
    OUTPUT_NAME attendant RUNTIME_OUTPUT_DIRECTORY ${HANGAR_LIB_DIR}/guest)
add_dependencies(hangar_cli hangar-attendant)

configure_file(make-image ${HANGAR_LIB_DIR}/guest/make-image COPYONLY)
configure_file(set-up ${HANGAR_LIB_DIR}/guest/set-up COPYONLY)
