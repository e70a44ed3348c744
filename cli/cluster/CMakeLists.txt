# libpmix is loaded only when a PMIx launcher has started the command, so the build needs just its
# headers, and the cluster's own library is the one that talks to the cluster's launcher.
option(HANGAR_WITH_PMIX "Start jobs on real nodes under a PMIx launcher" ON)
if(HANGAR_WITH_PMIX)
    pkg_check_modules(PMIX QUIET pmix)
endif()
if(HANGAR_WITH_PMIX AND PMIX_FOUND)
    add_library(hangar_exchange OBJECT exchange_pmix.c)
    target_include_directories(hangar_exchange SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
else()
    hangar_leave_out("starting jobs under srun or mpirun, which needs libpmix-dev")
    add_library(hangar_exchange OBJECT exchange_absent.c)
endif()
target_link_libraries(hangar_exchange PRIVATE hangar_base)
target_link_libraries(hangar_cli PRIVATE hangar_exchange)

target_sources(hangar_cli PRIVATE cluster.c head.c meeting.c mirror.c relay.c roster.c tie.c)
