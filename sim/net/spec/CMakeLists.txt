# The launcher reads a platform to place ranks on it, and the simulator to build it.
add_library(hangar_platform_spec STATIC
    address.c document.c hosts.c network.c parameters.c presets.c section.c spec.c units.c)
set_target_properties(hangar_platform_spec PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(hangar_platform_spec PUBLIC hangar_base PRIVATE PkgConfig::YAML m)
