add_subdirectory(spec)

target_sources(hangar_sim PRIVATE
    channel.c flow.c host.c maxmin.c passage.c platform.c segment.c stream.c tcp.c tcp_connect.c
    tcp_host.c tcp_nagle.c tcp_port.c traffic.c)
target_link_libraries(hangar_sim PUBLIC hangar_platform_spec)
