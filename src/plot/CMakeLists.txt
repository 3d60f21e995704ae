file(GLOB sources CONFIGURE_DEPENDS *.c)

# The probe tools draw too, and they link the shared library, which hides these three pure helpers.
set(base ${PROJECT_SOURCE_DIR}/src/lib/base)
add_library(sonde_plot STATIC ${sources} ${base}/failure.c ${base}/text.c ${base}/units.c)
target_include_directories(sonde_plot PUBLIC ${PROJECT_SOURCE_DIR}/src/lib)
target_link_libraries(sonde_plot PUBLIC sonde_cli m)
