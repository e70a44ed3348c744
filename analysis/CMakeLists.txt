# A link, so that a change needs no build.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/hangar)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/hangar/analysis SYMBOLIC)
