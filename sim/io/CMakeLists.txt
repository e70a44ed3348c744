target_sources(hangar_sim PRIVATE
    control.c descriptor.c epoll.c eventfd.c file.c interfaces.c netdb.c pipe.c poll.c read_write.c
    real_file.c socket.c stdio.c tcp_socket.c timerfd.c udp_socket.c)
