pkg_check_modules(PASSIVE_DEPS REQUIRED IMPORTED_TARGET libpcap>=1.10 zlib)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sonde_passive STATIC ${sources})
target_link_libraries(sonde_passive PUBLIC sonde_cli sonde_internal PkgConfig::PASSIVE_DEPS)
