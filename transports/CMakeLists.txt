add_subdirectory(datagram)
add_subdirectory(self)
add_subdirectory(tcp)
add_subdirectory(vader)
