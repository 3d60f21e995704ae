file(GLOB sources CONFIGURE_DEPENDS *.c)

# Like sonde_cli, it reaches libsonde through the public header alone, so the probe tools can draw.
add_library(sonde_plot STATIC ${sources})
target_link_libraries(sonde_plot PUBLIC sonde_cli)
