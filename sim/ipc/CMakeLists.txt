target_sources(hangar_sim PRIVATE copy.c doorbell.c library.c)
