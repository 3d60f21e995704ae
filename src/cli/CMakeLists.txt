file(GLOB sources CONFIGURE_DEPENDS *.c)

# It sees the public header alone, and leaves the choice of library to the tool.
add_library(sonde_cli STATIC ${sources})
target_include_directories(sonde_cli PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
