add_subdirectory(self)
add_subdirectory(tcp)
