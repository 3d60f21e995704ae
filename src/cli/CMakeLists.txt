file(GLOB sources CONFIGURE_DEPENDS *.c)

# It reaches libsonde through the public header alone, and leaves the choice of library to the tool.
# These helpers hold no state, so it has its own copy.
set(helpers base/failure.c base/option.c base/text.c base/units.c net/address.c net/thread.c)
list(TRANSFORM helpers PREPEND ${PROJECT_SOURCE_DIR}/src/lib/)

add_library(sonde_cli STATIC ${sources} ${helpers})
target_include_directories(sonde_cli PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
                           ${PROJECT_SOURCE_DIR}/src/lib)
target_link_libraries(sonde_cli PUBLIC Threads::Threads m)

# sonde-exec as a function. It builds records, so it takes the library's internals.
file(GLOB sources CONFIGURE_DEPENDS exec/*.c)
add_library(sonde_exec STATIC ${sources})
target_link_libraries(sonde_exec PUBLIC sonde_cli sonde_internal)
