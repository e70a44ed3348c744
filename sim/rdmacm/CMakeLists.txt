target_sources(hangar_sim PRIVATE binding.c connection.c endpoint.c event.c id.c protocol.c)
