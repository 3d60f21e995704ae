pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.31)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(sonde_history STATIC ${sources})
target_link_libraries(sonde_history PUBLIC sonde_exec sonde_plot sonde_internal PkgConfig::SQLITE)
