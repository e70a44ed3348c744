# A link, so that a new folder needs no build and `hangar check --rerecord` writes into the sources.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/hangar)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/hangar/scenarios SYMBOLIC)
