target_sources(hangar_sim PRIVATE
    address.c cq.c datagram.c device.c events.c explain.c lane.c memory.c qp.c qp_state.c query.c
    receive.c requester.c responder.c ring.c send.c table.c unsupported.c)
