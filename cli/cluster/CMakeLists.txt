# libpmix is loaded only when a PMIx launcher has started the command, so the build needs just its
# headers, and the cluster's own library is the one that talks to the cluster's launcher.
option(HANGAR_WITH_PMIX "Start jobs on real nodes under a PMIx launcher" ON)
if(HANGAR_WITH_PMIX)
    pkg_check_modules(PMIX QUIET pmix)
endif()
if(HANGAR_WITH_PMIX AND PMIX_FOUND)
    target_sources(hangar_cli PRIVATE exchange_pmix.c)
    target_include_directories(hangar_cli SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
else()
    message(STATUS "Left out: starting jobs under srun or mpirun, which needs libpmix-dev")
    target_sources(hangar_cli PRIVATE exchange_absent.c)
endif()

target_sources(hangar_cli PRIVATE cluster.c head.c meeting.c mirror.c relay.c roster.c tie.c)
