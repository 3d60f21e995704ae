file(GLOB sources CONFIGURE_DEPENDS *.c)

add_library(sonde_sweep STATIC ${sources})
target_link_libraries(sonde_sweep PUBLIC sonde_plot sonde_internal)
